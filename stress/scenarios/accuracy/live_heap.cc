#include <algorithm>
#include <cmath>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr double kBytesPerMegabyte = 1 << 20;

Jvm& launch_for_live(Lab& lab, const Words& flags = {}) {
  lab.only_for_belay();
  return lab.launch({.flags = flags, .prepare = drop_privileges, .default_heap = true});
}

double live_megabytes(Lab& lab, const Words& files, std::string_view method) {
  const Profile live(lab.belay(Words{"convert", "-e", "live", "--total", "-o", "collapsed"} + files));
  return live.count(method) / kBytesPerMegabyte;
}

// Five standard deviations, for samples that are 64 KB apart.
void require_megabytes(std::string_view what, double actual, double expected) {
  require_near(what, actual, expected, 5 * std::sqrt(expected / 16));
}

// The objects are new in each period, so neither the sum of the files nor their union is right.
void steady(Lab& lab) {
  constexpr int kMegabytes = 50;
  const Words folders = {make_directory(lab.path("first")), make_directory(lab.path("second"))};
  std::vector<Jvm*> jvms;
  for (const std::string& folder : folders) {
    jvms.push_back(&launch_for_live(lab));
    jvms.back()->belay({"start", "--live", "--alloc", "64k", "--loop", "1s", "-f", folder + "/%n.jfr"});
  }
  for (size_t files = 2; files <= 3; ++files) {
    for (Jvm* jvm : jvms) jvm->call("Allocate.renew", kMegabytes);
    for (const std::string& folder : folders)
      wait_until("a period", [&] { return files_in(folder).size() >= files; });
  }
  for (Jvm* jvm : jvms) jvm->belay({"stop"});
  Words files = files_in(folders[0]);
  const double merged = live_megabytes(lab, files, "Allocate.renew");
  lab.note(text(merged, " of ", kMegabytes, " MB in ", files.size(), " files"));
  require_megabytes("live megabytes of one process", merged, kMegabytes);
  std::ranges::reverse(files);
  require_near("the same, newest file first", live_megabytes(lab, files, "Allocate.renew"), merged, 0);
  require_megabytes("live megabytes of two processes",
                    live_megabytes(lab, files + files_in(folders[1]), "Allocate.renew"), 2 * kMegabytes);
}

// As a heap of 25 GB would at the default interval.
void more_than_the_slots(Lab& lab) {
  constexpr int kMegabytes = 100;
  Jvm& jvm = launch_for_live(lab);
  jvm.belay({"start", "--live", "--alloc", "2k"});
  for (int part = 0; part < kMegabytes; ++part) {
    jvm.call("Allocate.keep", 1);
    sleep_for(0.01);
  }
  jvm.call("Stage.collectGarbage");
  require_megabytes("live megabytes",
                    jvm.stop({"-e", "live", "--total"}).count("Allocate.kept") / kBytesPerMegabyte,
                    kMegabytes);
}

// The heap is the default one of a machine with 256 MB.
void out_of_memory(Lab& lab) {
  const std::string file = lab.path("last.jfr");
  Jvm& jvm = launch_for_live(lab, {"-Xmx128m"});
  jvm.belay({"start", "--live", "--alloc", "64k", "-f", file});
  jvm.send("Allocate.exhaustHeap");
  const double held = number_after(jvm.await_death().out, "held ") / kBytesPerMegabyte;
  const double live = live_megabytes(lab, {file}, "Allocate.leak");
  lab.note(text(live, " of ", held, " MB"));
  require_megabytes("live megabytes", live, held);
  require_mention("the summary", lab.belay({"convert", file}), "at the last OutOfMemoryError");
}

// Dumps fall anywhere in the collector's cycles. One piece of garbage is reachable at any time, and another
// may be in the making.
void require_no_garbage(Lab& lab, const Words& flags) {
  constexpr int kMegabytes = 50;
  const Words unlocked = Words{"-XX:+UnlockExperimentalVMOptions"} + flags;
  if (lab.run(Words{lab.jdk().home + "/bin/java"} + unlocked + Words{"-version"}).status != 0)
    skip("this JDK lacks the collector");
  Jvm& jvm = launch_for_live(lab, unlocked);
  jvm.belay({"start", "--live", "--alloc", "64k"});
  jvm.call("Allocate.keepHalf", kMegabytes);
  require_megabytes("live megabytes",
                    jvm.dump({"-e", "live", "--total"}).count("Allocate.kept") / kBytesPerMegabyte,
                    kMegabytes);
  jvm.call("Allocate.churn");
  for (int dump = 0; dump < 25; ++dump)
    require_at_most("samples of garbage that count as live",
                    jvm.dump({"-e", "live"}).count("Allocate.dropped"), 2);
}

// With no garbage among the samples, nothing but the profiler's own shows that a cycle has ended.
void leak_alone(Lab& lab) {
  constexpr int kMegabytes = 50;
  Jvm& jvm = launch_for_live(lab, {"-XX:+UseZGC"});
  jvm.belay({"start", "--live", "--alloc", "64k"});
  jvm.call("Allocate.keep", kMegabytes);
  jvm.call("Stage.collectGarbage");
  require_megabytes("live megabytes",
                    jvm.stop({"-e", "live", "--total"}).count("Allocate.kept") / kBytesPerMegabyte,
                    kMegabytes);
}

const Scenario kLiveHeap{
    "live-heap",
    "`live` shows what was live: in merged loop files, at an OutOfMemoryError and under concurrent "
    "collectors.",
    {{"steady", steady, Jdks::kOne, 11},
     {"more-than-the-slots", more_than_the_slots, Jdks::kOne, 11},
     {"out-of-memory", out_of_memory, Jdks::kOne, 11},
     {"zgc", [](Lab& lab) { require_no_garbage(lab, {"-XX:+UseZGC"}); }, Jdks::kOne, 11},
     {"shenandoah", [](Lab& lab) { require_no_garbage(lab, {"-XX:+UseShenandoahGC"}); }, Jdks::kOne, 11},
     {"g1-cycles",
      [](Lab& lab) { require_no_garbage(lab, {"-XX:+UseG1GC", "-XX:+ExplicitGCInvokesConcurrent"}); },
      Jdks::kOne, 11},
     {"leak-alone", leak_alone, Jdks::kOne, 17}}};

}  // namespace
}  // namespace belay::stress
