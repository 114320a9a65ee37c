#include "stress/harness/scenario.h"

// With no threshold each park is one sample, so the JVM's own count of waits is the truth.

namespace belay::stress {
namespace {

// The JVM's other threads contend for a monitor now and then.
void require_total(Jvm& jvm, std::string_view name, double parks) {
  constexpr double kOtherWaits = 10;
  require_near(name, jvm.metric(name), parks + (kOtherWaits / 2), kOtherWaits / 2);
}

void while_running(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.prepare = drop_privileges});
  jvm.belay({"start", "--lock", "0"});
  const double parks = jvm.park(700);
  require_total(jvm, "samples_attempted_total", parks);
  jvm.audit();  // Nothing is on its way now, so this is exact though the session runs.
}

void for_life(Lab& lab) {
  lab.skip_under_sanitizer("there is only one such build");
  const Distribution other = lab.install("other", lab.library_variant("lab"));
  Jvm& jvm = lab.launch({.prepare = drop_privileges});
  double parks = 0;
  for (const Words& flags : {Words{}, Words{"--loop", "1s", "-f", lab.path("%n.jfr")}, Words{}}) {
    jvm.belay(Words{"start", "--lock", "0"} + flags);
    parks += jvm.park(flags.empty() ? 200 : 1500);
    for (const char* name : {"samples_attempted_total", "samples_recorded_total"})
      require_total(jvm, name, parks);
    jvm.belay({"stop"});
    if (!flags.empty()) jvm.use_command(other.command);
  }
}

const Scenario kAccounts{
    "accounts",
    "The counters of `metrics` match the JVM's, during a session and across starts, loops and upgrades.",
    {{"while-running", while_running}, {"for-life", for_life}}};

}  // namespace
}  // namespace belay::stress
