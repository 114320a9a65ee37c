#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kLimitMb = 16;

void memory_limit(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.flags = fixed_heap() + small_tlabs() + Words{"-XX:TieredStopAtLevel=1"}});
  jvm.call("Bits.allocateEverywhere", 1000);
  jvm.belay({"status"});
  const Usage before = jvm.usage();
  jvm.belay({"start", "-e", "alloc", "--alloc", "1k", "--memlimit", text(kLimitMb, "m")});
  // Slowly enough for the rings, so that it is the limit that runs out.
  wait_until("a loss to the memory limit", [&] {
    jvm.call("Bits.allocateEverywhere", 1000);
    return contains(jvm.belay({"status"}), "memory_limit");
  });
  jvm.call("Bits.allocateEverywhere", 20'000);
  lab.note(require_flat(before, jvm.usage(), {.memory_kb = kLimitMb * 1024, .mappings = 200}));

  jvm.expect_losses();
  const Profile profile(jvm.belay({"stop", "-o", "collapsed"}));
  const Accounts accounts = jvm.audit();
  profile.require_samples("Bits.spell", 1000);
  require_at_least("samples lost", accounts.lost, 1);
  require_near("samples in the profile", profile.total(), accounts.recorded, 0);
  jvm.require_cpu_profile();
}

const Scenario kMemoryLimit{
    "memory-limit",
    "With endless distinct stacks, memory stays under `memlimit` and every loss is counted.",
    {{"exhausted", memory_limit}}};

}  // namespace
}  // namespace belay::stress
