#include <cmath>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void only_in_full_run(const Lab& lab) {
  if (lab.size(0, 1) == 0) skip("it runs only with --full");
}

// With a temporary folder of its own, and no collection but those that it is asked for.
Jvm& launch_for_jfrsync(Lab& lab, const Words& flags = {}) {
  lab.only_for_belay();
  const Words own = {"-Djava.io.tmpdir=" + make_directory(lab.path("tmp")), "-XX:+UseSerialGC", "-Xms256m",
                     "-Xmn192m"};
  return lab.launch({.flags = own + flags, .prepare = drop_privileges});
}

std::string printed_events(Lab& lab, const std::string& file, const std::string& types) {
  return lab.output_of(lab.jfr_tool() + Words{"print", "--events", types, file});
}

double lines_with(const std::string& whole, std::string_view part) {
  double count = 0;
  for (const std::string& line : split(whole, '\n')) count += contains(line, part) ? 1 : 0;
  return count;
}

// As the JDK's own events tell them.
double asked_collections(Lab& lab, const std::string& file) {
  return lines_with(printed_events(lab, file, "jdk.GarbageCollection"), "cause = \"System.gc()\"");
}

// The JDK keeps its repository's folder until it exits.
void require_no_temporary_files(Lab& lab) {
  for (const std::string& entry : files_in(lab.path("tmp"))) {
    require(!contains(file_name(entry), "belay"), entry, " is left");
    require(files_in(entry).empty(), entry, " still holds chunks");
  }
}

// Of the last event of the type, within its minute.
double second_of_last(const std::string& printed, const std::string& type) {
  const size_t at = printed.rfind(type + " {");
  require(at != std::string::npos, "the file has no ", type);
  return number(split(split(line_with(printed.substr(at), "startTime"), ':').at(2), ' ').at(0));
}

void as_intellij_launches(Lab& lab) {
  const std::string file = lab.path("idea.jfr");
  Jvm& jvm = launch_for_jfrsync(
      lab, {lab.agentpath(text("start,jfr,event=wall,interval=10ms,jfrsync=profile,cstack=no,file=", file,
                               ",log=", lab.path("idea.log"), ",logLevel=DEBUG"))});
  jvm.call("Collector.collect", 3);
  jvm.call("Split.run", 3);
  jvm.exit();
  require_no_temporary_files(lab);
  require(!contains(read_file(lab.path("idea.log")), "jfrsync"), "the log has ",
          read_file(lab.path("idea.log")));
  const std::string printed = printed_events(
      lab, file, "jdk.GarbageCollection,belay.GCPauses,jdk.ExecutionSample,jdk.NativeMethodSample");
  require_near("the JDK's collections", lines_with(printed, "cause = \"System.gc()\""), 3, 0);
  require_near("the JDK's own samples", lines_with(printed, "Sample {"), 0, 0);
  const double apart = std::remainder(
      second_of_last(printed, "jdk.GarbageCollection") - second_of_last(printed, "belay.GCPauses"), 60);
  lab.note(text("the two recorders are ", apart * 1e3, " ms apart"));
  require_near("seconds between the two recorders' times for a pause", apart, 0, 0.25);
  Profile(lab.belay({"convert", "-o", "collapsed", file})).require_samples("Split.sixty", 1);
  require_near("pauses that Belay reads",
               number_after(lab.belay({"convert", "-o", "json", file}), "\"gc_pauses\":{\"count\":"),
               lines_with(printed, "belay.GCPauses {"), 0);
}

// The other recording has the JDK take the samples that ours replace.
void dumps_beside_a_recording(Lab& lab) {
  only_in_full_run(lab);
  const std::string file = lab.path("own.jfr");
  const std::string other = lab.path("other.jfr");
  Jvm& jvm = launch_for_jfrsync(lab);
  jvm.jcmd({"JFR.start", "name=theirs", "settings=profile"});
  jvm.belay({"start", "-e", "cpu", "--jfrsync", "default", "-f", file});
  jvm.call("Collector.collect", 2);
  jvm.call("Split.run", 5);
  jvm.belay({"dump"});
  require_near("collections in the growing file", asked_collections(lab, file), 2, 0);
  jvm.call("Collector.collect", 1);
  jvm.belay({"dump", "-f", other});
  require_near("collections in a dump", asked_collections(lab, other), 3, 0);
  jvm.call("Collector.collect", 1);
  jvm.belay({"stop"});
  require_near("collections in the file", asked_collections(lab, file), 4, 0);
  const double taken = Profile(jvm.belay({"dump", "-o", "collapsed"})).total();
  require_near("samples that jfr counts", jfr_events(lab.jfr_summary(file), {"jdk.ExecutionSample"}), taken,
               0);
  require_near("samples that Belay reads", Profile(lab.belay({"convert", "-o", "collapsed", file})).total(),
               taken, 0);
  const std::string recordings = jvm.jcmd({"JFR.check"});
  require(contains(recordings, "theirs") && !contains(recordings, "Belay"), "the JVM has ", recordings);
}

void loop_of_a_list(Lab& lab) {
  const std::string folder = make_directory(lab.path("loop"));
  Jvm& jvm = launch_for_jfrsync(lab);
  jvm.belay({"start", "--jfrsync", "+jdk.GarbageCollection", "--loop", "1s", "-f", folder + "/%n.jfr"});
  double asked = 0;
  wait_until("another file", [&] {
    jvm.call("Collector.collect", 1);
    ++asked;
    return exists(text(folder, "/", lab.size(1, 3), ".jfr"));
  });
  jvm.belay({"stop"});
  require_no_temporary_files(lab);
  wait_until("the temporary files' closing",
             [&] { return !contains(lab.run({"ls", "-l", jvm.proc("fd")}).out, "belay-jfrsync"); });
  const std::string joined = lab.path("joined.jfr");
  for (const std::string& file : files_in(folder)) {
    if (file.ends_with(".jfr")) append_to_file(joined, read_file(file));
  }
  require_near("collections in the loop's files", asked_collections(lab, joined), asked, 0);
}

void collect_with_a_file(Lab& lab) {
  only_in_full_run(lab);
  const std::string file = lab.path("collected.jfr");
  Jvm& jvm = launch_for_jfrsync(lab);
  const auto refusal = [&](const std::string& config) {
    const Outcome outcome = jvm.try_belay({"start", "--jfrsync", config, "-f", file});
    require(outcome.status != 0 && !jvm.profiling(), "it started with ", config);
    return outcome.err;
  };
  require_mention("the refusal", refusal("profle"), "Did you mean 'profile'");
  require_mention("the refusal", refusal(lab.path("absent.jfc")), "No such file");
  write_file(lab.path("cut.jfc"), "<configuration version=\"2.0\"><event");
  require_mention("the refusal", refusal(lab.path("cut.jfc")), "ParseException");
  write_file(lab.path("own.jfc"),
             R"(<configuration version="2.0"><event name="jdk.OSInformation"><setting name="enabled">true)"
             R"(</setting><setting name="period">beginChunk</setting></event></configuration>)");
  jvm.belay({"-d", "1", "--jfrsync", lab.path("own.jfc"), "-f", file});
  require_at_least("the file's events", jfr_events(lab.jfr_summary(file), {"jdk.OSInformation"}), 1);
  const Outcome slip = jvm.try_belay({"-d", "1", "--jfrsync", "+jdk.GarbageColection", "-f", file});
  require_mention("the warning", slip.all() + jvm.output(), "Did you mean 'jdk.GarbageCollection'");
  require_no_temporary_files(lab);
}

void stopped_and_killed(Lab& lab) {
  only_in_full_run(lab);
  const std::string file = lab.path("killed.jfr");
  Jvm& jvm = launch_for_jfrsync(lab);
  jvm.belay({"start", "--jfrsync", "default", "-f", file});
  jvm.call("Collector.collect", 2);
  jvm.jcmd({"JFR.stop", "name=Belay"});
  jvm.call("Split.run", 3);
  jvm.belay({"dump"});
  require_mention("the status", jvm.belay({"status"}), "stopped from outside");
  jvm.kill();
  require_near("collections", asked_collections(lab, file), 2, 0);
  Profile(lab.belay({"convert", "-o", "collapsed", file})).require_samples("Split.sixty", 1);
}

void without_a_recorder(Lab& lab) {
  Jvm& jvm = launch_for_jfrsync(lab, {"--limit-modules=java.base,java.management"});
  const Outcome refused = jvm.try_belay({"start", "--jfrsync", "default", "-f", lab.path("none.jfr")});
  require(refused.status != 0 && !jvm.profiling() && !exists(lab.path("none.jfr")), "it started");
  require_mention("the refusal", refused.err, "has no Flight Recorder");
}

const Scenario kJfrSync{"jfrsync",
                        "One file has the JDK's events and ours, each once, and nothing is left behind.",
                        {{"intellij", as_intellij_launches},
                         {"loop", loop_of_a_list},
                         {"dumps", dumps_beside_a_recording},
                         {"collect", collect_with_a_file},
                         {"stopped-and-killed", stopped_and_killed},
                         {"no-recorder", without_a_recorder, Jdks::kOne, 11}}};

}  // namespace
}  // namespace belay::stress
