#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void naps(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "-e", "wall", "-i", "5ms"});
  const double measured = number(jvm.call("Idle.alternate", 12));
  const Profile napping = jvm.stop().under("Idle.nap");
  napping.require_samples("Idle.nap", 200);
  lab.note(text(napping.percent("Idle.first"), "% for ", measured, "%"));
  require_near("percent of the wall time in Idle.first", napping.percent("Idle.first"), measured, 8);
}

void pauses(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.call("Pauses.fillHeap");
  jvm.belay({"start", "-e", "wall", "-i", "2ms"});
  const Words millis = split(jvm.call("Pauses.collectBesideWork", 1200), ' ');
  const double paused = number(millis[0]);
  const double lived = number(millis[1]);
  const Profile profile = jvm.stop({"--total", "-t"});
  const Profile working = profile.under("[working tid=");
  lab.note(text(working.count("[safepoint]") / 1e6, " of ", paused, " ms"));
  require_near("milliseconds of the working thread", working.total() / 1e6, lived, lived / 20);
  for (const Profile& thread : {working, profile.under("[main tid=")}) {
    // On a busy machine the worker misses ticks, and says so.
    const double held = thread.count("[safepoint]") / 1e6;
    require_at_most("milliseconds at safepoints", held, 1.05 * paused);
    require_at_least("those with the unsampled ones", held + (thread.count("[unsampled]") / 1e6),
                     0.95 * paused);
    require_at_least("milliseconds at safepoints", held, paused / 2);
  }
  require_near("those of a sleeper", profile.under("[sleeping tid=").count("[safepoint]"), 0, 0);
  const Profile held = working.under("Pauses.keepWorking").under("[safepoint] ");
  require_at_least("percent that name the collection",
                   held.percent("CollectFull") + held.percent("SystemGC") + held.percent("ParallelGCCollect"),
                   95);
  require_mention("the summary", jvm.belay({"dump", "-I", "*keepWorking"}), "[safepoint] ");
}

// Ticks that a thread did not live to take are still its own.
void brief_sleepers(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.call("HiddenWork.spinOnNewThreads", 0, 0, 0);
  jvm.belay({"start", "-e", "wall", "-i", "1ms"});
  const double began = now();
  jvm.call("HiddenWork.spinOnNewThreads", 100, 1, 10'000);
  const double most = (now() - began) * 1e3;
  const double millis = jvm.stop({"--total", "-t"}).count("[brief native tid=") / 1e6;
  lab.note(text(millis, " of 1000 to ", most, " ms"));
  require_at_least("milliseconds of the threads", millis, 950);
  require_at_most("milliseconds of the threads", millis, 1.05 * most);
}

const Scenario kWallSplit{
    "wall-split",
    "Wall time goes where the program measures it: to each of two sleeps, to pauses, and to brief threads.",
    {{"naps", naps, Jdks::kEvery}, {"pauses", pauses, Jdks::kEvery}, {"brief-threads", brief_sleepers}}};

}  // namespace
}  // namespace belay::stress
