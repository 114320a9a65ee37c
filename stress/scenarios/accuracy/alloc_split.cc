#include <algorithm>
#include <cmath>
#include <set>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr double kMegabyte = 1 << 20;

Jvm& launch_with_defaults(Lab& lab, const Words& flags = {}) {
  return lab.launch({.flags = flags, .prepare = drop_privileges, .default_heap = true});
}

// Of an estimate of so many bytes: 4.5 standard deviations.
double chance_in(double bytes, double interval) { return 4.5 * std::sqrt(bytes * interval); }

// With 24,000 samples, 3% is 4.6 standard deviations.
void require_split(Lab& lab, Jvm& jvm) {
  const int kilobytes = lab.size(64, 512);
  const int megabytes = 24 * kilobytes;
  jvm.belay({"start", "--alloc", text(kilobytes, "k")});
  jvm.call("Allocate.split", megabytes);
  const Profile split = jvm.stop({"--total"}).under("Allocate.split");
  lab.note(text(jvm.call("Allocate.collectors"), ": ", split.percent("Allocate.small"), "% small, ",
                split.total() / kMegabyte, " of ", megabytes, " MB"));
  require_near("small arrays' share", split.percent("Allocate.small"), 75, 4);
  require_near("megabytes allocated", split.total() / kMegabyte, megabytes, megabytes * 0.03);
  require_at_least("percent of bytes in byte[]", split.percent("byte[]"), 99);
}

void bytes(Lab& lab) { require_split(lab, launch_with_defaults(lab)); }

// What the JVM chooses by itself in a container with one processor and a gigabyte. JDK 8 would not.
void small_container(Lab& lab) {
  Jvm& jvm =
      launch_with_defaults(lab, {"-XX:+UseSerialGC", "-Xms16m", "-Xmx256m", "-XX:ActiveProcessorCount=1"});
  require_split(lab, jvm);
}

// As a method is before C2 gets to it. With 26,000 samples, 3% is 4.8 standard deviations.
void c1_code(Lab& lab) {
  constexpr int kRounds = 12'000'000;
  Jvm& jvm = launch_with_defaults(lab, {"-XX:TieredStopAtLevel=1"});
  jvm.call("Allocate.everyKind", kRounds / 10);
  const double before = number(jvm.call("Allocate.soFar"));
  jvm.belay({"start", "--alloc", "32k"});
  jvm.call("Allocate.everyKind", kRounds);
  const Profile all = jvm.stop({"--total"});
  const double truth = number(jvm.call("Allocate.soFar")) - before;
  const Profile profile = all.under("Allocate.everyKind");
  lab.note(text(profile.total() / kMegabyte, " of ", truth / kMegabyte, " MB"));
  require_near("bytes allocated", profile.total(), truth, truth * 0.03);
  const double instances = number(jvm.call("Allocate.shareOfInstances"));
  require_near("the share of AtomicLong", profile.percent("AtomicLong"), instances, 4);
  for (const char* kind : {"long[]", "Object[]"})
    require_near(text("the share of ", kind), profile.percent(kind), (100 - instances) / 2, 4);
}

// Orders.price boxes so many numbers, and makes nothing else. What JDK 8's interpreter hides must be shown as
// unsampled, and not go to the arrays that come next.
void from_launch(Lab& lab) {
  lab.only_for_belay();
  for (const auto& [mode, batches] : {std::pair("-XX:TieredStopAtLevel=1", 1000), {"-Xint", 100}}) {
    const std::string file = lab.path("orders.jfr");
    lab.output_of({lab.jdk().home + "/bin/java", mode, lab.agentpath("start,alloc=32k,file=" + file), "-cp",
                   lab.asset("workloads.jar"), "Orders", text(batches), "-50"});
    const Profile profile(lab.belay({"convert", "--total", "-o", "collapsed", file}));
    const double boxes = batches * 5000 * 0.872 * 16;
    const double arrays = batches * 4016.0;
    const double hidden = profile.count("[unsampled]");
    lab.note(text(mode, ": ", profile.count("Orders.price") / boxes, " of the boxes, ", hidden / kMegabyte,
                  " MB unsampled"));
    const double chance = chance_in(boxes, 32 << 10);
    require_at_most("bytes of boxes", profile.count("Orders.price"), boxes + chance);
    require_at_least("bytes of boxes, or unsampled", profile.count("Orders.price") + hidden, boxes - chance);
    require_at_most("bytes of arrays", profile.under("Orders.choose").count("int[]"), 3 * arrays);
    require_at_most("bytes of Thread objects", profile.count("java.lang.Thread_"), 8 * (32 << 10));
    if (batches == 1000) require_at_most("bytes unsampled", hidden, profile.total() / 20);
  }
}

// The threads are older than each session, and have the buffers and the gaps that they had before it. JDK 8
// cannot see into a thread's last buffer, or one that a collection takes away.
void pool(Lab& lab) {
  constexpr int kThreads = 800;
  constexpr double kBytes = kThreads * kMegabyte;
  Jvm& jvm = launch_with_defaults(lab);
  jvm.call("Allocate.startPool", kThreads, 0);
  for (const int kilobytes : {16, 4096}) {
    jvm.belay({"start", "--alloc", text(kilobytes, "k")});
    jvm.call("Allocate.runPool");
    const Profile profile = jvm.stop({"--total", "-t"}).under("[pool-");
    const double sampled = profile.count("Allocate.oneMegabyte");
    lab.note(text(sampled / kMegabyte, " of ", kThreads, " MB at ", kilobytes, "k, and ",
                  profile.count("[unsampled]") / kMegabyte, " unsampled"));
    const double tolerance = std::max(kBytes * 0.03, chance_in(kBytes, kilobytes * 1024.0));
    require_near(text("bytes at ", kilobytes, "k"), profile.total(), kBytes, tolerance);
    require_at_most("bytes charged to what came next", profile.count("CyclicBarrier"), kBytes / 20);
    require_at_most("bytes unsampled", profile.count("[unsampled]"),
                    kBytes * (lab.jdk().version == 8 ? 0.2 : 0.01));
  }
}

// Each is a sample, so there is no chance to allow for. The main thread has a buffer before the session.
void every_object(Lab& lab) {
  constexpr int kMegabytes = 4;
  lab.only_for_belay();
  for (const bool at_launch : {true, false}) {
    Jvm& jvm = launch_with_defaults(lab, at_launch ? Words{lab.agentpath("start,alloc=0")} : Words{});
    if (!at_launch) jvm.belay({"start", "--alloc", "0"});
    jvm.call("Allocate.keep", kMegabytes);
    const Profile profile = jvm.stop({"--total"});
    require_near(at_launch ? "bytes after a launch" : "bytes after an attach",
                 profile.under("Allocate.kept").count("long[]"), kMegabytes * kMegabyte, 0);
    if (at_launch) require(profile.count("LauncherHelper") > 0, "the loading of the main class is missing");
  }
}

// Deep stacks fill the rings. Each allocates a little at the barrier as well.
void lost_samples(Lab& lab) {
  constexpr int kThreads = 16;
  lab.only_for_belay();
  Jvm& jvm = launch_with_defaults(lab);
  jvm.expect_losses();
  jvm.call("Allocate.startPool", kThreads, 400);
  jvm.belay({"start", "--alloc", "0", "--memlimit", "16m"});
  jvm.call("Allocate.runPool");
  const Profile threads = jvm.stop({"--total", "-t"}).under("[pool-");
  lab.note(text(threads.percent("[unsampled]"), "% unsampled"));
  require_near("megabytes of the threads", threads.total() / kMegabyte, kThreads + 0.1, 0.1);
}

// Most of these threads end with no sample, by chance or, on JDK 8, because their first buffer lasts. Only
// the latter is [unsampled]. The total may be off by six standard deviations.
void brief_threads(Lab& lab) {
  lab.only_for_belay();
  const std::string file = lab.path("brief.jfr");
  Jvm& jvm = launch_with_defaults(lab);
  jvm.call("Allocate.onBriefThreads", 1, 0);
  jvm.belay({"start", "--alloc", "256k", "-f", file});
  const double truth = number(jvm.call("Allocate.onBriefThreads", lab.size(2000, 20'000), 128));
  const Profile all = jvm.stop({"--total", "-t"});
  const double of_threads = all.count("[brief tid=");
  const double unsampled = all.count("[unsampled]");
  lab.note(
      text(of_threads / kMegabyte, " of ", truth / kMegabyte, " MB, ", unsampled / kMegabyte, " unsampled"));
  // What is exact comes first, so that a fault is not taken for chance.
  const Profile stored(lab.belay({"convert", "--total", "-t", "-o", "collapsed", file}));
  require_near("bytes of the threads in the file", stored.count("[brief tid="), of_threads, 0);
  if (lab.jdk().version >= 11) require_at_most("bytes unsampled", unsampled, truth / 50);
  require_near("bytes of the threads", of_threads, truth, truth * lab.size(20, 6) / 100);

  // The main thread makes the threads.
  const double counted = jvm.metric("alloc_jvm_bytes");
  require_near("bytes by the JVM, in metrics", counted, truth * 1.02, truth * 0.02);
  require_near("bytes unsampled, in metrics", jvm.metric("alloc_unsampled_bytes"), unsampled, 0);
  require_near("bytes by the JVM, in JSON",
               number_after(lab.belay({"convert", "-o", "json", file}), "\"alloc_jvm_bytes\":"), counted, 0);
  require_near("percent sampled, by status", number_after(jvm.belay({"status"}), "Allocation sampled: "),
               100 - (100 * unsampled / counted), 0.1);
}

void live(Lab& lab) {
  lab.only_for_belay();
  constexpr int kMegabytes = 100;
  Jvm& jvm = launch_with_defaults(lab);
  jvm.belay({"start", "--alloc", "256k", "--live"});
  jvm.call("Allocate.keepHalf", kMegabytes);
  const Profile survivors = jvm.stop({"-e", "live", "--total"});
  require(survivors.count("Allocate.dropped") == 0, "objects that were collected are reported as live");
  require_near("live megabytes", survivors.under("long[]").count("Allocate.kept") / kMegabyte, kMegabytes,
               30);
  jvm.dump({"-e", "alloc"}).require_samples("Allocate.dropped", 200);

  jvm.belay({"resume", "--alloc", "256k", "--live"});
  require_near("live bytes after a resume",
               jvm.stop({"-e", "live", "--total"}).under("long[]").count("Allocate.kept"),
               survivors.under("long[]").count("Allocate.kept"), 0);
}

// The stacks that were taken: the events of one share its time.
double captures_in(Lab& lab, const std::string& file) {
  std::set<std::string> times;
  const Words print = {"print", "--json", "--stack-depth", "0", "--events", "ObjectAllocationInNewTLAB",
                       file};
  for (const std::string& line : split(lab.output_of(lab.jfr_tool() + print), '\n')) {
    if (contains(line, "\"startTime\"")) times.insert(line);
  }
  return static_cast<double>(times.size());
}

// After a minute at the default interval, fewer stacks are taken, and bytes and counts are as they were.
void left_on(Lab& lab) {
  constexpr double kInterval = 512 * 1024;
  constexpr int kSeconds = 8;
  lab.only_for_belay();
  Jvm& jvm = launch_with_defaults(lab);
  jvm.belay({"start", "-e", "alloc"});
  const auto take = [&](const std::string& name, const char* method) {
    const std::string file = lab.path(name);
    jvm.belay({"dump", "-I", text(method, "*"), "-f", file});
    return file;
  };
  const auto require_all_taken = [&](const char* when, const std::string& file) {
    const double samples = Profile(lab.belay({"convert", "-o", "collapsed", file})).total();
    require_at_least(text("samples ", when), samples, 500);
    require_near(text("stacks taken ", when), captures_in(lab, file), samples, samples / 50);
  };
  jvm.call("Allocate.everyKind", 10'000'000);
  require_all_taken("in the first minute", take("first.jfr", "Allocate.everyKind"));
  sleep_for(56);

  jvm.call("Allocate.dropFor", 5);
  const double began = now();
  const double bytes = number(jvm.call("Allocate.splitFor", kSeconds));
  const std::string paced = take("paced.jfr", "Allocate.splitFor");
  const double captures = captures_in(lab, paced);
  const Profile weights(lab.belay({"convert", "--total", "-o", "collapsed", paced}));
  lab.note(text(weights.total() / kMegabyte, " of ", bytes / kMegabyte, " MB in ", captures, " stacks"));
  require_at_least("samples that were due", bytes / kInterval, 300 * kSeconds);
  require_near("stacks taken", captures, 100 * kSeconds, 50 * (now() - began));
  const double chance = chance_in(bytes, bytes / captures);
  require_near("bytes", weights.total(), bytes, chance);
  require_near("bytes in small arrays", weights.count("Allocate.small"), bytes * 3 / 4, chance);
  require_near("samples", Profile(lab.belay({"convert", "-o", "collapsed", paced})).total(),
               weights.total() / kInterval, weights.total() / kInterval / 20);

  // A newcomer ends the pacing.
  const std::string beside = lab.path("beside.jfr");
  jvm.send("Allocate.dropFor", 3);
  lab.belay({"-d", "1", "-e", "alloc", "-f", beside, jvm.pid()});
  jvm.receive();
  const double samples = Profile(lab.belay({"convert", "-o", "collapsed", beside})).count("Allocate.small");
  require_at_least("samples of a session beside it", samples, 500);
  require_at_least("its stacks", captures_in(lab, beside), samples * 0.9);

  jvm.belay({"stop"});
  jvm.belay({"resume", "--alloc", "512k"});
  jvm.call("Allocate.dropFor", 1);
  jvm.call("Allocate.onBriefThreads", 1, 1 << 20);
  require_all_taken("with an interval", take("given.jfr", "Allocate.lambda$onBriefThreads"));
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
    "With no flags and no privileges, bytes add up to the JVM's count and split 3:1 between small and large "
    "arrays; `live` holds only what survives.",
    {{"bytes", bytes, Jdks::kEvery},
     {"small-container", small_container, Jdks::kEvery},
     {"c1-code", c1_code, Jdks::kEvery},
     {"from-launch", from_launch, Jdks::kEvery},
     {"pool", pool, Jdks::kEvery},
     {"every-object", every_object, Jdks::kOne, 11},
     {"lost-samples", lost_samples, Jdks::kOne, 11},
     {"brief-threads", brief_threads, Jdks::kEvery},
     {"live", live, Jdks::kOne, 11},
     {"left-on", left_on, Jdks::kOne, 11},
     {"rival-agent", rival_agent, Jdks::kOne, 11}}};

}  // namespace
}  // namespace belay::stress
