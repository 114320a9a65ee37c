// What it takes to convert a large recording, and how large a report comes out.

#include "stress/bench/bench.h"

namespace belay::stress {
namespace {

constexpr double kSamplesConverted = 600'000;

// Both converters read this one file. Nearly all of its samples are allocations.
std::string record_javac(Lab& lab) {
  const std::string file = lab.path("javac.jfr");
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "-e", "cpu", "-i", "1ms", "--alloc", "4k", "--memlimit", "256m", "-f", file});
  while (jvm.metric("samples_recorded_total") < kSamplesConverted) jvm.call("Javac.run", 100);
  jvm.belay({"stop"});
  jvm.kill();
  return file;
}

// The output's name gives its format.
Outcome convert_with(const Bench& bench, const Contender& profiler, const std::string& event,
                     const std::string& input, const std::string& output) {
  Lab& lab = bench.lab();
  const bool own = profiler.library == lab.library();
  if (!own && bench.jars().converter.empty()) skip("give the peer's converter with --converter");
  const Outcome outcome = lab.run(
      own ? Words{lab.command(), "convert", "-e", event, "-f", output, input}
          : Words{lab.jdk().home + "/bin/java", "-jar", bench.jars().converter, "--" + event, input, output});
  require(outcome.status == 0 && exists(output), outcome.all());
  return outcome;
}

void compare_conversions(Bench& bench) {
  const std::string recording = record_javac(bench.lab());
  bench.compare({"CPU seconds to convert 600,000 samples of javac to HTML", "peak MB for that",
                 "CPU seconds to convert them to collapsed stacks", "peak MB for that"},
                [&](const Contender& profiler) {
                  Figures figures;
                  for (const char* name : {"javac.html", "javac.collapsed"}) {
                    const std::string output = bench.lab().path(name);
                    const Outcome outcome = convert_with(bench, profiler, "alloc", recording, output);
                    figures.insert(figures.end(), {outcome.cpu_seconds, outcome.peak_kb / 1024});
                    remove_path(output);
                  }
                  return figures;
                });
}

void compare_wall_reports(Bench& bench) {
  constexpr double kSeconds = 3;
  const std::string report = bench.lab().path("wall.html");
  const std::string recording = bench.lab().path("wall.jfr");
  const auto jvms = bench.launch_each({}, [](Jvm& jvm) { jvm.call("Idle.start", 2000); });
  bench.compare({"KB of the report of 3 s of wall clock at 10 ms, with 2,000 sleeping threads",
                 "the same, converted from JFR"},
                [&](const Contender& profiler) {
                  Jvm& jvm = *jvms.at(profiler.name);
                  Figures figures;
                  for (const std::string& file : {report, recording}) {
                    jvm.call("Natives.execute", "start,event=wall,interval=10ms,file=" + file);
                    sleep_for(kSeconds);
                    jvm.call("Natives.execute", "stop,file=" + file);
                    if (file == recording) convert_with(bench, profiler, "wall", recording, report);
                    figures.push_back(static_cast<double>(read_file(report).size()) / 1024);
                    remove_path(report);
                  }
                  remove_path(recording);
                  return figures;
                });
}

}  // namespace

void convert(Bench& bench) {
  compare_conversions(bench);
  compare_wall_reports(bench);
}

}  // namespace belay::stress
