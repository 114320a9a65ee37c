#include <csignal>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

Jvm& launch_traced(Lab& lab, Words flags = {}) {
  lab.only_for_belay();
  if (lab.jdk().version > 8) flags.emplace_back("--add-opens=java.base/java.lang=ALL-UNNAMED");
  Jvm& jvm = lab.launch({.flags = flags, .prepare = drop_privileges, .default_heap = !lab.sanitized()});
  jvm.call("Traced.load");
  return jvm;
}

double calls_of(const Profile& profile, std::string_view leaf) {
  double calls = 0;
  for (const Stack& stack : profile.stacks()) calls += stack.frames.back() == leaf ? stack.count : 0;
  return calls;
}

// The program's clocks inside the calls and around them bound the truth, however loaded the machine is.
void require_between_clocks(std::string_view what, double actual, const std::string& clocks,
                            double slack = 0) {
  const Words bounds = split(clocks, ' ');
  require_at_least(what, actual, number(bounds.at(0)) * (1 - slack));
  require_at_most(what, actual, number(bounds.at(1)) * (1 + slack));
}

void require_redefinitions(Jvm& jvm, std::string_view name, int times) {
  require_near(text("retransformations of ", name), number(jvm.call("Traced.redefinitions", name)), times, 0);
}

void known_calls(Lab& lab) {
  constexpr int kRounds = 20;
  Jvm& jvm = launch_traced(lab);
  jvm.belay({"start", "--trace", "Traced$Target.*", "--trace", "*$Late.run", "--trace",
             "java.util.Properties.getProperty(Ljava/lang/String;)"});
  jvm.call("Traced.spins", 100);
  const std::string spun = jvm.call("Traced.total");
  const std::string json = jvm.belay({"dump", "-o", "json"});
  for (const int percent : {50, 90, 99}) {
    require_between_clocks(text("p", percent), number_after(json, text("\"p", percent, "_ns\":")),
                           jvm.call("Traced.percentile", percent), 0.01);
  }
  require_between_clocks("the longest call", number_after(json, "\"max_ns\":"),
                         jvm.call("Traced.percentile", 100));
  require_near("the traced code's result", number(jvm.call("Traced.shapes", kRounds)), kRounds * 122.5, 0);
  if (lab.jdk().version >= 21) jvm.call("Traced.virtualSleeps", 50);

  const Profile nanos = jvm.stop({"--total"});
  const double spinning = calls_of(nanos.under("Traced.spins"), "Traced$Target.spin");
  lab.note(text(spinning / 1e6, " of ", number(split(spun, ' ').at(0)) / 1e6, " ms"));
  require_between_clocks("nanoseconds in spin", spinning, spun);
  if (lab.jdk().version >= 21)
    require_between_clocks("nanoseconds asleep", calls_of(nanos, "Traced$Target.sleep"),
                           jvm.call("Traced.total"));
  const Profile calls = jvm.dump().under("Traced.shapes");
  for (const auto& [leaf, each] : {std::pair{"Traced$Target.<init>", 4},
                                   {"Traced$Target.branch", 4},
                                   {"Traced$Target.compareTo", 1},
                                   {"Traced$Late.run", 1}}) {
    require_near(text("calls of ", leaf), calls_of(calls, leaf), each * kRounds, 0);
  }
  require_near("calls of getProperty",
               calls_of(calls.under("Traced.property"), "java/util/Properties.getProperty"), kRounds, 0);
  require_mention("the summary", line_with(jvm.belay({"dump", "-o", "summary"}), "Target.spin"), " 100 ");
  require(!contains(jvm.output(), "native method"), "the JVM warned of our binding: ", jvm.output());
}

// The first has a threshold and a loop. The second wants every tenth call of the same method, and another.
void two_sessions(Lab& lab) {
  Jvm& jvm = launch_traced(lab);
  const std::string loop = make_directory(lab.path("loop"));
  const std::string second = lab.path("second.jfr");
  jvm.belay({"start", "--trace", "Traced$Target.spin:2ms", "--loop", "1s", "-f", loop + "/%n.jfr"});
  Process& client = lab.spawn({.words = {lab.command(), "-d", "3600", "-e", "Traced$Target.spin", "-e",
                                         "Traced.property", "-i", "10", "-f", second, jvm.pid()}});
  wait_until("the second session",
             [&] { return contains(client.so_far().err, "Profiling for") || !client.running(); });
  jvm.call("Traced.spins", 100);
  jvm.call("Traced.shapes", 30);
  client.signal(SIGINT);
  require(client.wait().status == 0, "the second session failed: ", client.so_far().err);
  wait_until("the loop's next period", [&] { return files_in(loop).size() > 1; });
  require_redefinitions(jvm, "Traced$Target", 1);
  require_redefinitions(jvm, "Traced", 2);
  jvm.belay({"stop"});
  require_redefinitions(jvm, "Traced$Target", 2);

  const Profile slow(lab.belay(Words{"convert", "-o", "collapsed"} + files_in(loop)));
  require_between_clocks("calls of 2 ms or more", slow.total(), jvm.call("Traced.atLeast", 2'000'000));
  const Profile tenths(lab.belay({"convert", "-o", "collapsed", second}));
  require_near("calls of spin", calls_of(tenths, "Traced$Target.spin"), 100, 0);
  require_near("calls of property", calls_of(tenths, "Traced.property"), 30, 0);
  require_mention("the JSON", lab.belay({"convert", "-o", "json", second}), "p99_ns");
  const std::string sums = lab.path("second.pb.gz");
  lab.belay({"convert", "-f", sums, second});
  require(!contains(lab.belay({"convert", "-o", "json", sums}), "p99_ns"), "percentiles were made of sums");
  require_near("events", jfr_events(lab.jfr_summary(second), {"jdk.MethodTrace"}), 13, 0);
}

void hot_method(Lab& lab) {
  Jvm& jvm = launch_traced(lab);
  jvm.belay({"start", "-e", "Traced$Target.tiny"});
  const double calls = number(jvm.call("Traced.hot", 2000));
  const Profile profile = jvm.stop();
  lab.note(text(100 * profile.total() / calls, "% of ", calls / 1e6, " million calls"));
  require_near("calls", profile.total(), calls, calls / 20);
  require_near("percent from one of two callers", profile.percent("Traced.fromOdd"), 50, 5);
  require_mention("the summary", jvm.belay({"dump", "-o", "summary"}), "Traced$Target.tiny was throttled");
}

void bad_methods(Lab& lab) {
  Jvm& jvm = launch_traced(lab);
  for (const auto& [method, cause] :
       {std::pair{"java.util.Properties.getProprety", "Did you mean java.util.Properties.getProperty"},
        {"java.util.LinkedHashMap.put", "Did you mean java.util.HashMap.put"},
        {"Traced$Target.spin(long)", "Did you mean Traced$Target.spin(J)J?"},
        {"java.lang.System.nanoTime", "native or abstract"},
        {"java.lang.BelayProbe.enter", "cannot be traced"},
        {"java.*.*", "would stall the JVM"}}) {
    const Outcome refused = jvm.try_belay({"start", "--trace", method});
    require(refused.status != 0, method, " was accepted");
    require_mention(method, refused.err, cause);
  }
  const Outcome started =
      jvm.try_belay({"start", "--trace", "java.util.Propreties.getProperty", "--trace", "Target.spin"});
  require(started.status == 0, "a class that may load later was refused: ", started.err);
  require_mention("the start", started.err, "Did you mean java.util.Properties.getProperty?");
  require_mention("the summary", jvm.belay({"stop", "-o", "summary"}), "Did you mean Traced$Target.spin?");
}

void verified_jdk(Lab& lab) {
  Jvm& jvm = launch_traced(lab, {"-Xverify:all"});
  jvm.expect_losses();
  jvm.call("Natives.load", lab.library());
  double changed = 0;
  const auto verify = [&](std::string_view prefix, int nth) {
    const double batches = number(jvm.call("TracedJdk.choose", prefix, nth));
    for (int batch = 0; batch < batches; ++batch) changed += number(jvm.call("TracedJdk.verify", batch));
  };
  verify("java.util.", lab.size(9, 1));
  if (lab.size(0, 1) == 1) {
    for (const char* prefix : {"java.lang.", "java.io.", "java.n", "java.t"}) verify(prefix, 1);
    for (const char* prefix : {"javax.", "sun.", "jdk."}) verify(prefix, 5);
  }
  // JDK 21 has an event class that its own JFR cannot instrument, and that no agent can retransform.
  const Words refused = split(jvm.call("TracedJdk.refused"), ' ');
  for (const std::string& name : refused) {
    require(launch_traced(lab, {"-Xverify:all"}).call("Traced.bareRefusal", name) != "0",
            "the JVM refused the traced ", name, ", and takes it from an agent that changes nothing");
  }
  lab.note(text(changed, " classes; ", refused.size(), " that the JVM refuses to any agent"));
  require_at_least("classes that were rewritten and verified", changed, lab.size(80, 2000));
}

struct Growth {
  int cycles;
  double metaspace_kb;
  double code_kb;

  // The JVM frees in batches, so the level wanders. Keeping a cycle's old versions takes about 4 KB.
  bool is_flat() const { return std::max(metaspace_kb, code_kb) <= 64 + (cycles / 4.0); }
  std::string shown() const {
    return text(cycles, " cycles added ", metaspace_kb, " KB of metaspace and ", code_kb, " KB of code");
  }
};

// Of two classes that are retransformed at each start and stop. The call does ten of each.
Growth growth_in_cycles(Lab& lab, const Words& flags, const auto&... call) {
  Jvm& jvm = launch_traced(lab, flags + compile_only({"Traced*", "java/lang/BelayProbe"}));
  jvm.call("Natives.load", lab.library());
  const auto used_after = [&](int cycles) {
    for (int done = 0; done < cycles; done += 10) {
      jvm.call(call...);
      jvm.call("Stage.collectGarbage");
    }
    return std::pair(number(jvm.call("Traced.metaspaceKb")), number(jvm.call("Stage.codeCacheKb")));
  };
  used_after(0);  // Asking loads 75 KB of classes.
  const int first = lab.size(20, 100);
  const int cycles = lab.size(30, 1000);
  const auto [metaspace, code] = used_after(first);
  const auto [later_metaspace, later_code] = used_after(cycles);
  require_redefinitions(jvm, "Traced$Target", 2 * (first + cycles));
  return {cycles, later_metaspace - metaspace, later_code - code};
}

Growth growth_in_sessions(Lab& lab, const Words& flags = {}) {
  return growth_in_cycles(lab, flags, "Traced.cycles", 10,
                          "trace=Traced$Target.*:1ms,trace=java.util.Properties.getProperty");
}

Growth growth_under_bare_agent(Lab& lab, const Words& flags = {}) {
  return growth_in_cycles(lab, flags, "Traced.bareCycles", 10);
}

void flat_cycles(Lab& lab) {
  const Growth traced = growth_in_sessions(lab);
  require(traced.is_flat(), traced.shown());
  lab.note(traced.shown());
}

// A class's old version stays until the code that was compiled from it is freed, which older JVMs put off
// while their code cache has room. A small one shows what they keep for good, and none of that may be ours.
// Where an agent that changes nothing makes the JVM grow, trace cannot pass.
void cycles_on_older_jdks(Lab& lab) {
  if (lab.jdk().version >= 21) skip("trace/cycles covers this JDK");
  if (lab.size(0, 1) == 0) skip("only --full has cycles enough to compare two agents");
  const Words sweeping = {"-XX:ReservedCodeCacheSize=3m"};
  const Growth kept = growth_in_sessions(lab, sweeping);
  if (!kept.is_flat()) {
    const Growth bare = growth_under_bare_agent(lab, sweeping);
    const Growth ours{kept.cycles, kept.metaspace_kb - bare.metaspace_kb, kept.code_kb - bare.code_kb};
    require(ours.is_flat(), "beyond an agent that changes nothing, ", ours.shown());
  }
  const Growth traced = growth_in_sessions(lab);
  if (traced.is_flat()) return lab.note(traced.shown());
  const Growth bare = growth_under_bare_agent(lab);
  const std::string all = text(traced.shown(), ". With a small code cache, ", kept.shown(),
                               ". Under an agent that changes nothing, ", bare.shown());
  require(!bare.is_flat(), all);
  skip("this JVM grows at any retransformation: " + all);
}

const Scenario kTrace{"trace",
                      "Traced methods have their calls and times, pass the verifier, and are restored.",
                      {{"known", known_calls, Jdks::kEvery},
                       {"two-sessions", two_sessions},
                       {"hot", hot_method},
                       {"bad-methods", bad_methods},
                       {"verified", verified_jdk},
                       {"cycles", flat_cycles, Jdks::kOne, 21},
                       {"cycles-before-21", cycles_on_older_jdks}}};

}  // namespace
}  // namespace belay::stress
