#include <csignal>

#include "stress/scenarios/events/burn.h"

namespace belay::stress {
namespace {

Words between_edges() { return {"-i", "1ms", "--begin", "batch_opens", "--end", "batch_closes"}; }

Jvm& launch_with_edges(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = !lab.sanitized()});
  jvm.call("Windows.load", lab.asset("window_edges.so"));
  return jvm;
}

Profile read_windows_file(Lab& lab, const std::string& file, const std::string& event,
                          const std::string& counter) {
  return Profile(lab.belay({"convert", "-e", event, counter, "-o", "collapsed", file}));
}

void require_between(std::string_view what, double actual, double least, double most) {
  require_at_least(what, actual, least);
  require_at_most(what, actual, most);
}

// The session begins between two readings of the JVM's counters, and ends between two more.
void time_to_safepoint(Lab& lab) {
  lab.skip_under_sanitizer("it needs a large heap");
  const std::string file = lab.path("ttsp.jfr");
  Jvm& jvm = launch_with_edges(lab);
  std::vector<Words> readings;
  const auto read_counters = [&] { readings.push_back(split(jvm.call("Windows.counters"), ' ')); };
  read_counters();
  jvm.belay({"start", "--ttsp", "-i", "1ms", "-f", file});
  read_counters();
  jvm.call("Cpu.burn", 100);
  jvm.call("Windows.holdUpSafepoints", 16);
  read_counters();
  jvm.belay({"stop"});
  read_counters();
  jvm.audit();

  const auto inner = [&](size_t counter) {
    return number(readings[2][counter]) - number(readings[1][counter]);
  };
  const auto outer = [&](size_t counter) {
    return number(readings[3][counter]) - number(readings[0][counter]);
  };
  const double nanos = read_windows_file(lab, file, "window", "--total").total();
  lab.note(text(nanos / 1e6, " of ", inner(1) / 1e6, " ms"));
  require_between("nanoseconds to reach safepoints", nanos, inner(1) * 0.95, outer(1) * 1.05);
  require_between("windows", read_windows_file(lab, file, "window", "--samples").total(), inner(0) - 1,
                  outer(0) + 1);
  const Profile cpu = read_windows_file(lab, file, "cpu", "--samples");
  cpu.require_samples("Windows.shift", 10);
  require_at_most("samples of the 100 ms that held nothing up", cpu.count("Cpu.burn"), 20);
  const std::string summary = lab.belay({"convert", "-o", "summary", file});
  require_mention("the summary's windows", line_with(summary, "[copier tid="), "Windows.shift");
  require(!contains(summary, "CPU time sampled"), "the audit speaks of what was left out: ", summary);
}

void between_functions(Lab& lab) {
  const std::string box = make_directory(lab.path("box"));
  const std::string beside = lab.path("beside.jfr");
  Jvm& jvm = launch_with_edges(lab);
  jvm.belay(Words{"start", "--blackbox", box} + between_edges());
  Process& client = lab.spawn({.words = {lab.command(), "-d", "3600", "-i", "1ms", "-f", beside, jvm.pid()}});
  wait_until("collect to begin",
             [&] { return contains(client.so_far().err, "Profiling for") || !client.running(); });
  const Burn burn(lab);
  const Words bounds = split(jvm.call("Windows.batch", burn.millis), ' ');
  client.signal(SIGINT);
  require(client.wait().status == 0, "the second session failed");
  const Profile whole = read_windows_file(lab, beside, "cpu", "--samples");
  burn.require_sampled("samples outside the window, in a second session", whole.count("Windows.outside"));
  require_mention("another pair", jvm.try_belay({"-d", "1", "--ttsp"}).err, "only one kind at a time");

  require_between("nanoseconds in the window", jvm.dump({"-e", "window", "--total"}).total(),
                  number(bounds[0]), number(bounds[1]));
  const Profile kept = jvm.dump();
  jvm.kill();
  for (const Profile& cpu : {kept, Profile(lab.belay({"recover", "-e", "cpu", "-o", "collapsed", box}))}) {
    burn.require_sampled("samples inside the window", cpu.count("Windows.inside"));
    require_near("the same, against the second session", cpu.count("Windows.inside"),
                 whole.count("Windows.inside"), 0);
    require_near("samples outside it", cpu.count("Windows.outside"), 0, 0);
  }
}

void nostop_and_floods(Lab& lab) {
  constexpr int kFlood = 200'000;
  Jvm& jvm = launch_with_edges(lab);
  jvm.belay(Words{"start", "--nostop"} + between_edges());
  jvm.call("Windows.batch", 100);
  jvm.call("Windows.flicker", 1000);
  jvm.stop().require_samples("Windows.outside", 1);
  require_near("windows", jvm.dump({"-e", "window"}).total(), 1001, 0);

  jvm.expect_losses();
  jvm.belay(Words{"start", "-e", "window"} + between_edges() + Words{"-i", "0"});
  jvm.call("Windows.flicker", kFlood);
  jvm.belay({"stop"});
  require_near("windows of a flood, recorded or lost", jvm.audit().attempted, kFlood, 0);
}

void bad_functions(Lab& lab) {
  Jvm& jvm = launch_with_edges(lab);
  const auto refusal = [&](const std::string& begin) {
    return jvm.try_belay({"start", "--begin", begin, "--end", "batch_closes"}).err;
  };
  require_mention("a slip", refusal("batch_opnes"), "Did you mean batch_opens?");
  require_mention("a slip in C++", refusal("SafepointSynchronize::begn"), "SafepointSynchronize::begin");
  require_mention("the C library", refusal("getppid"), "which the hook itself calls");
  require_mention("a wide prefix", refusal("JVM_*"), "more than 4 functions");
  require_mention("one function", refusal("batch_closes"), "a window needs two");
  jvm.require_cpu_profile();
}

const Scenario kWindows{
    "windows",
    "Times to safepoint agree with the JVM's counter within 5%, and show what held them up. "
    "A session keeps the samples inside its windows, and narrows no other.",
    {{"ttsp", time_to_safepoint, Jdks::kEvery},
     {"between-functions", between_functions},
     {"nostop", nostop_and_floods},
     {"bad-functions", bad_functions}}};

}  // namespace
}  // namespace belay::stress
