#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void code_churn(Lab& lab) {
  Jvm& jvm = lab.launch({.flags = {"-XX:ReservedCodeCacheSize=8m", "-XX:Tier3InvocationThreshold=20"}});
  jvm.call("Traps.background");
  jvm.call("ClassChurn.background");
  jvm.belay({"start", "-e", finest_cpu_event(), "-i", "250us", "-t"});
  // In steps, since the collections leave javac a tenth of the time, and one long call would look like a
  // hang.
  for (int step = 0; step < lab.size(2, 16); ++step) jvm.call("Javac.run", 1250);
  const Profile compiling = jvm.stop({"-t"}).under("[compiling tid=");
  compiling.require_samples("[compiling tid=", 500);
  // Time for which the thread rested has no stack to break.
  const double walks = compiling.total() - compiling.count("[unsampled]");
  require_at_least("stacks that were walked", walks, 0.8 * compiling.total());
  const double percent = 100 * compiling.count("java/lang/Thread.run") / walks;
  lab.note(text(percent, "% of ", walks, " reach the root"));
  require_at_least("percent of samples that reach the root", percent, 95);
}

const Scenario kCodeChurn{
    "code-churn",
    "Walks at 4 kHz survive a small code cache, deoptimisation, stack overflows and the JVM's own faults.",
    {{"small-cache", code_churn}}};

}  // namespace
}  // namespace belay::stress
