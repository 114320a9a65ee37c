#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// Beyond what the kernel takes for any signal.
constexpr double kSpareBytes = 512;

Jvm& sample(Lab& lab, bool at_launch) {
  lab.skip_under_sanitizer("its frames are larger");
  Jvm& jvm = lab.launch(
      {.flags = at_launch ? Words{lab.agentpath("start,event=cpu,interval=1ms,wall=10ms")} : Words{},
       .prepare = drop_privileges});
  if (!at_launch) jvm.belay({"start", "-e", "cpu", "-i", "1ms", "--wall", "10ms"});
  return jvm;
}

void little_left(Lab& lab, bool at_launch) {
  Jvm& jvm = sample(lab, at_launch);
  const double least = number(jvm.call("TightStacks.signalFrameBytes")) + kSpareBytes;
  for (const double bytes : {least + 3000, least}) jvm.call("TightStacks.spinWithStackLeft", bytes, 300);
  lab.note(text("with ", least, " bytes left"));
  // 1,200 ms in all, of which 600 were spent near the guard.
  jvm.stop().require_samples("spin_near_the_guard", 700);
}

void alternate(Lab& lab, bool at_launch) {
  Jvm& jvm = sample(lab, at_launch);
  const double least = number(jvm.call("TightStacks.signalFrameBytes")) + kSpareBytes;
  for (const double bytes : {least, least + 4096}) {
    require_near(text("bytes overwritten below an alternate stack of ", bytes),
                 number(jvm.call("TightStacks.spinWithAlternateStack", bytes, 300)), 0, 0);
  }
  jvm.stop().require_samples("spin_with_alternate_stack", 700);
}

const Scenario kSmallStacks{
    "small-stacks",
    "A thread whose stack, or alternate stack, barely holds the kernel's signal frame is sampled unharmed.",
    {{"little-left", [](Lab& lab) { little_left(lab, false); }},
     {"little-left-at-launch", [](Lab& lab) { little_left(lab, true); }},
     {"alternate", [](Lab& lab) { alternate(lab, false); }},
     {"alternate-at-launch", [](Lab& lab) { alternate(lab, true); }}}};

}  // namespace
}  // namespace belay::stress
