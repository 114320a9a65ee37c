#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// With 4,000 samples or more, 4 points are six standard deviations.
void bytes(Lab& lab) {
  constexpr int kMegabytes = 2000;
  // JDK 8 gives at most one sample a TLAB, so it needs small ones. JDK 11 to 24 under-sample objects that
  // miss their TLAB, so they get the regions, and with them the TLABs, of a heap of some gigabytes.
  const Words large_tlabs = {"-Xms512m", "-Xmx512m", "-XX:+UseG1GC", "-XX:G1HeapRegionSize=4m"};
  Jvm& jvm = lab.launch({.flags = lab.jdk().version == 8 ? fixed_heap() : large_tlabs});
  jvm.belay({"start", "-e", "alloc", "--alloc", "256k"});
  jvm.call("Allocate.split", kMegabytes);
  jvm.stop().require_samples("Allocate.split", 1500);
  const Profile split = jvm.dump({"--total"}).under("Allocate.split");
  const double megabytes = split.total() / (1 << 20);
  lab.note(text(split.percent("Allocate.small"), "% small, ", megabytes, " of ", kMegabytes, " MB"));
  require_near("small arrays' share", split.percent("Allocate.small"), 75, lab.jdk().version == 11 ? 8 : 4);
  require_near("megabytes allocated", megabytes, kMegabytes, kMegabytes * 0.1);
  require_at_least("percent of bytes in byte[]", split.percent("byte[]"), 99);
}

// The threads are older than each session, and keep the gaps that they drew before it. Each tolerance is four
// standard deviations.
void pool(Lab& lab) {
  constexpr int kThreads = 800;
  if (lab.jdk().version == 11)
    skip("a known fault: on JDK 11 the first session reads about 80% of these bytes");
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.call("Allocate.startPool", kThreads);
  for (const auto& [interval, percent] : {std::pair("16k", 8), std::pair("4m", 28)}) {
    jvm.belay({"start", "--alloc", interval});
    jvm.call("Allocate.runPool");
    const double megabytes = jvm.stop({"--total"}).count("Allocate.oneMegabyte") / (1 << 20);
    lab.note(text(megabytes, " of ", kThreads, " MB at ", interval));
    require_near(text("megabytes at ", interval), megabytes, kThreads, kThreads * percent / 100.0);
  }
}

void live(Lab& lab) {
  lab.only_for_belay();
  constexpr int kMegabytes = 100;
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "--alloc", "256k", "--live"});
  jvm.call("Allocate.keepHalf", kMegabytes);
  const Profile survivors = jvm.stop({"-e", "live", "--total"});
  require(survivors.count("Allocate.dropped") == 0, "objects that were collected are reported as live");
  require_near("live megabytes", survivors.under("long[]").count("Allocate.kept") / (1 << 20), kMegabytes,
               30);
  jvm.dump({"-e", "alloc"}).require_samples("Allocate.dropped", 200);

  jvm.belay({"resume", "--alloc", "256k", "--live"});
  require_near("live bytes after a resume",
               jvm.stop({"-e", "live", "--total"}).under("long[]").count("Allocate.kept"),
               survivors.under("long[]").count("Allocate.kept"), 0);
}

void rival_agent(Lab& lab) {
  Jvm& jvm = lab.launch({.flags = {"-agentpath:" + lab.asset("rival_sampler.so")}});
  const Outcome refused = jvm.try_belay({"start", "-e", "alloc"});
  require(refused.status != 0, "alloc started although another agent holds the sampler");
  require_mention("the refusal", refused.err, "another agent");
  jvm.require_cpu_profile();
}

const Scenario kAllocSplit{
    "alloc-split",
    "Bytes split 3:1 between small and large arrays read so; `live` holds only what survives.",
    {{"bytes", bytes, Jdks::kEvery},
     {"pool", pool, Jdks::kEvery, 11},
     {"live", live, Jdks::kOne, 11},
     {"rival-agent", rival_agent, Jdks::kOne, 11}}};

}  // namespace
}  // namespace belay::stress
