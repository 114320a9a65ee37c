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
