#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void through_upcall(Lab& lab) {
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.belay({"start", "-e", "cpu", "-i", "4ms"});
  jvm.call("Upcall.run", 200);
  const Profile profile = jvm.stop();
  profile.require_samples("Upcall.calledBack", 20);
  const Profile called_back = profile.under("Upcall.calledBack");
  for (const char* older : {"Upcall.run", "Stage.main"})
    require_near(text("percent under ", older), called_back.percent(older), 100, 0);
}

const Scenario kUpcalls{"upcalls",
                        "A stack goes on through a foreign function that calls back into Java.",
                        {{"callers", through_upcall, Jdks::kEvery, 22}}};

}  // namespace
}  // namespace belay::stress
