#include <algorithm>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kCollections = 4;
constexpr int kThreadDumps = 20;

// What the JVM's beans and its log of safepoints have said so far.
struct JvmAccount {
  explicit JvmAccount(Jvm& jvm) {
    const Words beans = split(jvm.call("Collector.account"), ' ');
    pauses = number(beans[0]);
    paused_ns = number(beans[1]) * 1e6;
    used = number(beans[2]);
    committed = number(beans[3]);
    const std::string lines = jvm.output();
    for (const std::string& line : split(lines.substr(0, lines.rfind('\n') + 1), '\n')) {
      if (!contains(line, "Total")) continue;
      ++safepoints;
      stopped_ns +=
          contains(line, "Total: ") ? number_after(line, "Total: ") : number_after(line, "stopped: ") * 1e9;
    }
  }

  double pauses = 0;
  double paused_ns = 0;
  double used = 0;
  double committed = 0;
  double safepoints = 0;
  double stopped_ns = 0;
};

double json_member(const std::string& json, std::string_view object, std::string_view name) {
  const size_t at = json.find(text('"' + std::string(object), "\":{"));
  require(at != std::string::npos, "the JSON has no ", object);
  return number_after(json.substr(at), text('"' + std::string(name), "\":"));
}

void require_bounded(std::string_view what, double actual, double least, double most) {
  require_at_least(what, actual, least);
  require_at_most(what, actual, most);
}

// The JVM's account is taken on both sides of the start and of the stop, which bounds each figure on a loaded
// machine too.
void under_collector(Lab& lab, const std::string& collector) {
  const int jdk = lab.jdk().version;
  const bool concurrent = collector == "Z" || collector == "Shenandoah";
  const std::string recording = lab.path(collector + ".jfr");
  Jvm& jvm = lab.launch(
      {.flags = Words{"-XX:+UnlockExperimentalVMOptions", text("-XX:+Use", collector, "GC"), "-Xms256m"} +
                (jdk == 8 ? Words{"-XX:+PrintGCApplicationStoppedTime"} : Words{"-Xlog:safepoint"}),
       .prepare = drop_privileges});
  jvm.call("Collector.keep", 60);
  jvm.call("Collector.collect", 1);
  const JvmAccount first(jvm);
  const double began = now();
  jvm.belay({"start", "-f", recording});
  const JvmAccount second(jvm);
  // What is allocated last shows in no pause. A concurrent collector would still be copying it at the stop.
  if (concurrent) jvm.call("Collector.keep", 20);
  jvm.call("Collector.collect", kCollections);
  jvm.call("Collector.dumpThreads", kThreadDumps);
  if (!concurrent) jvm.call("Collector.keep", 20);
  const JvmAccount third(jvm);
  jvm.belay({"stop"});
  const double session_ns = (now() - began) * 1e9;
  const JvmAccount last(jvm);

  const std::string json = lab.belay({"convert", "-o", "json", recording});
  const std::string from_memory = jvm.belay({"dump", "-o", "json"});
  for (const char* object : {"gc_pauses", "safepoints"}) {
    for (const char* name : {"count", "total_ns", "longest_ns"})
      require_near(text(object, " in the file: ", name), json_member(json, object, name),
                   json_member(from_memory, object, name), 0);
  }
  const double pauses = json_member(json, "gc_pauses", "count");
  const double paused_ns = json_member(json, "gc_pauses", "total_ns");
  const double stopped_ns = json_member(json, "safepoints", "total_ns");
  const double used = json_member(json, "heap", "last_used_bytes");
  lab.note(text(collector, ": ", pauses, " pauses, ", paused_ns / 1e6, " of ",
                (third.paused_ns - second.paused_ns) / 1e6, " ms; safepoints ", stopped_ns / 1e6, " of ",
                (last.stopped_ns - first.stopped_ns) / 1e6, " ms; heap ", used / 1e6, " of ",
                third.used / 1e6, " MB"));

  // A bean counts two collections for a pause that has both. JDK 11's ZGC has no bean for its pauses.
  if (last.pauses > 0) {
    require_bounded("pauses", pauses, concurrent ? third.pauses - second.pauses : kCollections,
                    last.pauses - first.pauses + (concurrent ? 1 : 0));
  }
  require_at_least("pauses", pauses, kCollections);
  constexpr double kBeansRounding = 3e6;
  require_bounded("time in pauses", paused_ns, third.paused_ns - second.paused_ns - kBeansRounding,
                  stopped_ns);
  // A line is written just after its safepoint. Before JDK 13 the JVM counts the time for writing it too.
  require_bounded("safepoints", json_member(json, "safepoints", "count"),
                  pauses + kThreadDumps - (concurrent ? 1 : 0), last.safepoints - first.safepoints + 1);
  require_bounded("time in safepoints", stopped_ns, (third.stopped_ns - second.stopped_ns) * 0.95,
                  jdk < 13 ? session_ns : (last.stopped_ns - first.stopped_ns) * 1.05);
  require_bounded("bytes in use", used, std::min(third.used, last.used) * 0.95,
                  std::max(third.used, last.used) * 1.05);
  if (collector != "Z" || jdk > 11)
    require_bounded("bytes committed", json_member(json, "heap", "most_committed_bytes"),
                    third.committed * 0.95, (256 << 20) * 1.01);
  if (!concurrent && lab.size(0, 1) == 1) {
    const std::string summary = lab.jfr_summary(recording);
    require_near("the JDK's events for pauses", jfr_events(summary, {"jdk.GCPhasePause"}), pauses, 0);
    require_near("heap summaries", jfr_events(summary, {"jdk.GCHeapSummary"}), 2 * pauses, 0);
  }
  jvm.finish();
}

// A brief run has one collector on each JDK, and so each collector once.
void every_collector(Lab& lab) {
  lab.only_for_belay();
  const int jdk = lab.jdk().version;
  const std::string briefly = jdk < 11   ? "Parallel"
                              : jdk < 17 ? "Serial"
                              : jdk < 21 ? "Shenandoah"
                              : jdk < 25 ? "G1"
                                         : "Z";
  for (const std::string collector : {"Serial", "Parallel", "G1", "Z", "Shenandoah"}) {
    if (lab.size(0, 1) == 0 && collector != briefly) continue;
    const Outcome offered = lab.run({lab.jdk().home + "/bin/java", "-XX:+UnlockExperimentalVMOptions",
                                     text("-XX:+Use", collector, "GC"), "-Xmx64m", "-version"});
    if (offered.status == 0 && !(collector == "Z" && lab.sanitized())) {
      under_collector(lab, collector);
    } else {
      lab.note(text(collector, ": skipped, as it does not run here"));
    }
  }
}

void pauses_after_a_kill(Lab& lab) {
  lab.only_for_belay();
  const std::string recording = lab.path("killed.jfr");
  const std::string box = make_directory(lab.path("box"));
  Jvm& jvm = lab.launch({.flags = {"-XX:+UseSerialGC"}});
  jvm.belay({"start", "-f", recording, "--blackbox", box});
  jvm.call("Collector.collect", kCollections);
  wait_until("the pauses in the file", [&] {
    const std::string json = lab.belay({"convert", "-o", "json", recording});
    return contains(json, "gc_pauses") && json_member(json, "gc_pauses", "count") == kCollections;
  });
  jvm.kill();
  const std::string streamed = lab.belay({"convert", "-o", "json", recording});
  const std::string recovered = lab.belay({"recover", "-o", "json", box});
  for (const char* name : {"count", "total_ns"})
    require_near(text("recovered pauses: ", name), json_member(recovered, "gc_pauses", name),
                 json_member(streamed, "gc_pauses", name), 0);
  require_at_least("recovered heap use", json_member(recovered, "heap", "most_used_bytes"), 1);
}

// Whether a session that most likely ends within a collection counts the safepoints that came before it.
bool counts_to_the_end(Lab& lab, const std::string& recording) {
  Jvm& jvm = lab.launch({.flags = {"-XX:+UseSerialGC"}, .prepare = drop_privileges, .default_heap = true});
  jvm.call("Collector.keep", 200);
  jvm.belay({"start", "--timeout", "1s", "-f", recording});
  jvm.call("Collector.alternate", kThreadDumps);
  wait_until("the timeout", [&] { return !jvm.profiling(); });
  jvm.exit();
  const std::string json = lab.belay({"convert", "-o", "json", recording});
  const double pauses = json_member(json, "gc_pauses", "count");
  const double safepoints = json_member(json, "safepoints", "count");
  lab.note(text(safepoints, " safepoints with ", pauses, " pauses"));
  return safepoints >= pauses * (kThreadDumps + 1);
}

// A session is rightly one short if the JVM's thread gets no processor between a pause's end and its
// safepoint's.
void ends_in_a_pause(Lab& lab) {
  lab.only_for_belay();
  int whole = 0;
  for (int run = 0; run < 3; ++run) whole += counts_to_the_end(lab, lab.path(text(run, ".jfr"))) ? 1 : 0;
  require_at_least("sessions of three with every safepoint", whole, 2);
}

const Scenario kJvmEvents{"jvm-events",
                          "GC pauses, safepoints and heap use agree with the JVM's beans and its log.",
                          {{"collectors", every_collector, Jdks::kEvery},
                           {"killed", pauses_after_a_kill},
                           {"ends-in-a-pause", ends_in_a_pause}}};

}  // namespace
}  // namespace belay::stress
