#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kBits = 16;

// The number that the frames of Bits spell, or zero if they are not all there.
int spelled_number(const Stack& stack) {
  int value = 0;
  int bits = 0;
  for (const std::string& frame : stack.frames) {
    if (frame == "Bits.one") value |= 1 << bits;
    if (frame == "Bits.one" || frame == "Bits.zero") ++bits;
  }
  return bits == kBits ? value : 0;
}

void require_own_names(Lab& lab, const Profile& profile) {
  double checked = 0;
  for (const Stack& stack : profile.stacks()) {
    const int expected = spelled_number(stack);
    if (expected == 0 || !stack.has("Cpu.burnMicros")) continue;
    const std::string frames = join(stack.frames, ";");
    require(contains(frames, ";Shape"), "class ", expected, " lost its name: ", frames);
    require(number_after(frames, ";Shape") == expected, "class ", expected, " has another's name: ", frames);
    checked += stack.count;
  }
  profile.require_samples("Cpu.burnMicros", 200);
  require_at_least("samples with a whole stack", checked, 0.98 * profile.count("Cpu.burnMicros"));
  lab.note(text(checked, " names right"));
}

// What the JVM holds from malloc, in the categories where method ids and their caches go.
double tracked_kb(Jvm& jvm) {
  const std::string summary = jvm.jcmd({"VM.native_memory", "summary", "scale=KB"});
  double total = 0;
  for (const char* category : {" Class (reserved", " Internal (reserved"}) {
    const size_t at = summary.find(category);
    require(at != std::string::npos, "no", category, " in: ", summary);
    total += number_after(summary.substr(at), "(malloc=");
  }
  return total;
}

void class_churn(Lab& lab) {
  const int classes = lab.size(3000, 30'000);
  Jvm& jvm = lab.launch({.flags = {"-XX:NativeMemoryTracking=summary", "-XX:+UseSerialGC"}});
  jvm.belay({"start", "-e", "cpu", "-i", "1ms"});
  jvm.call("ClassChurn.run", 1, 1000, kBits);
  const double before = tracked_kb(jvm);
  const double unloaded = number(jvm.call("ClassChurn.run", 1001, classes, kBits));
  require_at_least("classes unloaded", unloaded, classes);
  const double kept = (tracked_kb(jvm) - before) * 1024 / classes;
  require_own_names(lab, jvm.stop());
  lab.note(text(kept, " B kept per class"));
  // A method id alone costs the JVM several times this.
  require_at_most("bytes that the JVM keeps per class", kept, 24);
}

const Scenario kClassChurn{
    "class-churn",
    "Frames of unloaded classes keep their own names, and the JVM keeps nothing per class.",
    {{"names", class_churn, Jdks::kEvery}}};

}  // namespace
}  // namespace belay::stress
