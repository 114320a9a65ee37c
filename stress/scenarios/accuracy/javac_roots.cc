#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void javac_roots(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "-e", "cpu", "-i", "1ms", "-t"});
  jvm.call("Javac.run", lab.size(2500, 20'000));
  const Profile compiling = jvm.stop({"-t"}).under("[compiling tid=");
  compiling.require_samples("[compiling tid=", 500);
  const double percent = compiling.percent("java/lang/Thread.run");
  lab.note(text(percent, "% of ", compiling.total()));
  require_at_least("percent of samples that reach the root", percent, 98);
}

const Scenario kJavacRoots{"javac-roots",
                           "On javac at 1 ms, 98% of the compiling thread's samples reach its root.",
                           {{"attach", javac_roots, Jdks::kEvery}}};

}  // namespace
}  // namespace belay::stress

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
