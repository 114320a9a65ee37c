#include <functional>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

Jvm& launch_as_in_production(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.call("HiddenWork.spinOnNewThreads", 0, 0, 0);
  return jvm;
}

double millis_in(const Profile& profile, std::string_view part) { return profile.count(part) / 1e6; }

// As the kernel tells it to another process.
double millis_without_worker(Jvm& jvm) {
  const std::string worker = jvm.worker_task();
  const double millis = jvm.cpu_seconds() * 1e3;
  return worker.empty() ? millis
                        : millis - (number(split(read_file(worker + "/schedstat"), ' ').front()) / 1e6);
}

// The compilers go on while the commands run, so the truth is bounded from both sides.
// Each thread that is alive at the end may be up to an interval ahead or behind.
Profile require_kernels_total(Lab& lab, Jvm& jvm, const Words& start, const std::function<void(Jvm&)>& work) {
  constexpr double kMillisOfChance = 40;
  const double before_start = millis_without_worker(jvm);
  jvm.belay(Words{"start"} + start);
  const double after_start = millis_without_worker(jvm);
  work(jvm);
  const double least = millis_without_worker(jvm) - after_start;
  Profile profile = jvm.stop({"--total", "-t"});
  const double most = millis_without_worker(jvm) - before_start;
  lab.note(text(profile.total() / 1e6, " of ", least, " to ", most, " ms, ", profile.percent("[unsampled]"),
                "% unsampled"));
  require_at_least("milliseconds in the profile", profile.total() / 1e6, (0.99 * least) - kMillisOfChance);
  require_at_most("milliseconds in the profile", profile.total() / 1e6, (1.01 * most) + kMillisOfChance);
  require_near("percent sampled, by status", number_after(jvm.belay({"status"}), "CPU time sampled: "),
               100 - profile.percent("[unsampled]"), 2);
  return profile;
}

void kernel_time(Lab& lab) {
  Jvm& jvm = launch_as_in_production(lab);
  jvm.belay({"start"});
  const double truth = number(jvm.call("HiddenWork.callKernel", 1000));
  require_near("milliseconds in long system calls", millis_in(jvm.stop({"--total"}), "HiddenWork.callKernel"),
               truth, truth / 20);
}

void blocked_signals(Lab& lab) {
  const std::string file = lab.path("masked.jfr");
  Jvm& jvm = launch_as_in_production(lab);
  jvm.belay({"start", "-f", file});
  jvm.call("HiddenWork.spinWithSignalsBlocked", 1500);
  const Profile live = jvm.stop({"--total", "-t"});
  for (const Profile& profile :
       {live, Profile(lab.belay({"convert", "--total", "-t", "-o", "collapsed", file}))}) {
    require_near("milliseconds of the thread", millis_in(profile, "[masked tid="), 1500, 75);
    require_at_most("milliseconds charged to the stack that came next", millis_in(profile, "unblock_signals"),
                    30);
  }
  require_mention("the summary", lab.belay({"convert", file}), "[unsampled]");
}

Profile require_brief_threads(Lab& lab, const std::function<void(Jvm&)>& work, std::string_view thread,
                              std::string_view frame, double millis) {
  Profile profile = require_kernels_total(lab, launch_as_in_production(lab), {"-t"}, work);
  require_near("milliseconds with the threads' name and stack", millis_in(profile.under(thread), frame),
               millis, millis / 20);
  return profile;
}

void require_few_unsampled(const Profile& profile) {
  require_at_most("percent unsampled", profile.percent("[unsampled]"), 2);
}

void short_native_threads(Lab& lab) {
  require_few_unsampled(require_brief_threads(
      lab, [](Jvm& jvm) { jvm.call("HiddenWork.spinOnNewThreads", 200, 1, 10'000); },
      "[brief native tid=", "live_briefly", 2000));
}

// These are shorter than the kernel's tick. On busy cores a run of them can fall between ticks, unsampled.
void native_churn(Lab& lab) {
  require_brief_threads(
      lab, [](Jvm& jvm) { jvm.call("HiddenWork.spinOnNewThreads", 250, 4, 3000); },
      "[brief native tid=", "live_briefly", 3000);
}

// The worker looks for new libraries ten times a second, and after each command if that is due.
void later_library(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.belay({"start"});
  jvm.call("HiddenWork.spinOnNewThreads", 0, 0, 0);
  sleep_for(0.1);
  for (int i = 0; i < 2; ++i) jvm.belay({"dump"});
  jvm.call("HiddenWork.spinOnNewThreads", 100, 1, 10'000);
  require_near("milliseconds with the threads' stack", millis_in(jvm.stop({"--total"}), "live_briefly"), 1000,
               50);
}

void java_churn(Lab& lab) {
  require_few_unsampled(require_brief_threads(
      lab, [](Jvm& jvm) { jvm.call("HiddenWork.burnOnNewThreads", 75, 4, 10); },
      "[a brief thread with a long name tid=", "Cpu.burn", 3000));
}

// On a shared core, each of the three busy threads may be some tens of milliseconds behind at the end.
void javac_total(Lab& lab) {
  const int millis = lab.size(2500, 20'000);
  const Profile profile = require_kernels_total(lab, launch_as_in_production(lab), {},
                                                [&](Jvm& jvm) { jvm.call("Javac.run", millis); });
  require_at_most("milliseconds unsampled", millis_in(profile, "[unsampled]"),
                  (0.02 * profile.total() / 1e6) + 150);
}

// A signal that is lost, as itimer's are, leaves no count at all.
void other_engines(Lab& lab) {
  Jvm& jvm = launch_as_in_production(lab);
  for (const std::string& event : {std::string("itimer"), finest_cpu_event()}) {
    require_kernels_total(lab, jvm, {"-e", event, "-i", "1ms"}, [](Jvm& busy) {
      busy.call("HiddenWork.callKernel", 500);
      busy.call("Cpu.burn", 500);
    });
  }
}

const Scenario kCpuTotals{"cpu-totals",
                          "With no flags and no privileges, a profile adds up to the kernel's CPU time, and "
                          "shows what sampling missed.",
                          {{"kernel-time", kernel_time},
                           {"blocked-signals", blocked_signals},
                           {"short-native-threads", short_native_threads},
                           {"native-churn", native_churn},
                           {"later-library", later_library},
                           {"java-churn", java_churn},
                           {"javac", javac_total},
                           {"other-engines", other_engines}}};

}  // namespace
}  // namespace belay::stress
