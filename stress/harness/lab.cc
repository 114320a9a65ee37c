#include "stress/harness/lab.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>

#include "stress/harness/files.h"
#include "stress/harness/strings.h"

namespace belay::stress {
namespace {

// The JDK's tools run for a moment only, so they start faster without C2 and a parallel collector.
Words quick_tool(const std::string& home, std::string_view name) {
  return {text(home, "/bin/", name), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-J-XX:-UsePerfData"};
}

}  // namespace

Lab::Lab(Settings settings, Jdk jdk, std::string directory)
    : settings_(std::move(settings)),
      jdk_(std::move(jdk)),
      directory_(std::move(directory)),
      random_state_(settings_.seed + jdk_.version) {}

double Lab::duration(double brief, double full) const {
  if (settings_.duration > 0) return settings_.duration;
  return settings_.full ? full : brief;
}

uint64_t Lab::random(uint64_t below) {
  random_state_ = std::mt19937_64(random_state_)();
  return random_state_ % below;
}

const std::string& Lab::command() const {
  if (!has_command()) skip("needs the profiler's command, and this is a bare library");
  return settings_.distribution.command;
}

std::string Lab::library_variant(std::string_view name) const {
  only_for_belay();
  std::string variant = text(library().substr(0, library().rfind('/')), "/libbelay-", name, ".so");
  if (!exists(variant)) skip(text("needs ", variant));
  return variant;
}

Distribution Lab::install(std::string_view folder, const std::string& from_library) const {
  return {.command = copy_path(command(), text(path(folder), "/bin/", file_name(command()))),
          .library = copy_path(from_library, text(path(folder), "/lib/", file_name(library()))),
          .is_belay = is_belay()};
}

void Lab::only_for_belay() const {
  if (!is_belay()) skip("tests a feature of Belay's own");
}

void Lab::skip_under_sanitizer(std::string_view because) const {
  if (sanitized()) skip(text("not under a sanitizer: ", because));
}

Words Lab::instrumentation(const Launch& launch) const {
  Words environment;
  if (!settings_.faults.empty()) {
    environment.push_back(text("BELAY_FAULTS=seed:", std::to_string(settings_.seed), ",", settings_.faults));
  }
  if (!sanitized()) return environment;
  if (!launch.prefix.empty() || contains(join(launch.environment, " "), "LD_PRELOAD=")) {
    skip_under_sanitizer("its runtime must be the JVM's only preload");
  }
  if (contains(join(launch.flags, " "), "UseZGC")) skip_under_sanitizer("ZGC needs the same addresses");
  const std::string log = text("log_path=\"", path("sanitizer"), "\"");
  // The JVM frees little at exit, and its own faults must reach its own handler.
  return environment +
         Words{"LD_PRELOAD=" + settings_.sanitizer_runtime, "UBSAN_OPTIONS=print_stacktrace=1:" + log,
               "ASAN_OPTIONS=detect_leaks=0:handle_segv=0:" + log,
               text("TSAN_OPTIONS=halt_on_error=1:suppressions=\"", asset("tsan.supp"), "\":", log)};
}

Jvm& Lab::launch(const Launch& launch) {
  const Words environment = instrumentation(launch) + launch.environment;
  Words recorder;
  if (settings_.rr) {
    if (!launch.await_main) skip("not under rr: only a JVM that has started can tell its pid");
    recorder = {"rr", "record", "--chaos", "--output-trace-dir", path(text("rr-", spawned_ + 1))};
  }
  std::array<int, 2> channel{};
  require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel.data()) == 0,
          "cannot make a socket pair");
  Words java{launch.java.empty() ? jdk_.home + "/bin/java" : launch.java,
             "-XX:ErrorFile=" + path("hs_err_%p.log"), "-Dlab.assets=" + settings_.assets};
  const std::string class_path =
      asset("workloads.jar") + (launch.class_path.empty() ? "" : ":" + launch.class_path);
  if (!launch.default_heap) java.emplace_back("-Xmx256m");
  Process& process =
      spawn({.words = recorder + launch.prefix + java + launch.flags + Words{"-cp", class_path, "Stage"},
             .environment = environment,
             .input_descriptor = channel[1],
             .prepare = launch.prepare});
  close(channel[1]);
  Jvm& jvm = jvms_.emplace_back(*this, process, channel[0]);
  if (launch.await_main) jvm.call("Stage.ping");
  if (settings_.rr) jvm.learn_pid();
  return jvm;
}

Process& Lab::spawn(const Command& command) {
  const std::string stem = text(++spawned_, "-", file_name(command.words.front()));
  log(text("#", spawned_, " ", shell_line(command.environment + command.words)));
  return processes_.emplace_back(command, path(stem));
}

Outcome Lab::run(const Words& words) { return run_command({.words = words}); }

Outcome Lab::run_command(const Command& command) {
  Process& process = spawn(command);
  Outcome outcome = process.wait();
  constexpr size_t kLogged = 2000;
  log(text("exit ", outcome.status, "\n", outcome.out.substr(0, kLogged), outcome.err.substr(0, kLogged)));
  if (outcome.all().size() <= kLogged) process.remove_output();
  processes_.pop_back();
  return outcome;
}

std::string Lab::output_of(const Words& words) {
  const Outcome outcome = run(words);
  require(outcome.status == 0, shell_line(words), " exited with ", outcome.status, ": ",
          (outcome.err + outcome.out).substr(0, 2000));
  return outcome.out;
}

std::string Lab::belay(const Words& words) { return output_of(Words{command()} + words); }

std::string Lab::jdk_tool(std::string_view name, const Words& words) {
  return output_of(quick_tool(jdk_.home, name) + words);
}

Words Lab::jfr_tool() const {
  if (settings_.tool_jdk.empty()) skip("no JDK here has the jfr tool");
  return quick_tool(settings_.tool_jdk, "jfr");
}

std::string Lab::jfr_summary(const std::string& file) {
  return output_of(jfr_tool() + Words{"summary", file});
}

void Lab::log(std::string_view line) const {
  if (!line.empty()) append_to_file(path("journal.log"), text("[", now() - started_, "] ", line, "\n"));
}

void Lab::note(std::string_view figure) {
  log(figure);
  notes_.emplace_back(figure);
}

void Lab::require_no_crash_log() const {
  for (const std::string& file : files_in(directory_)) {
    // A log can also hold mere warnings, as that the symbolizer is missing for a report which is suppressed.
    if (file_name(file).starts_with("sanitizer.") &&
        (contains(read_file(file), "Sanitizer") || contains(read_file(file), "runtime error"))) {
      fail(text("crash: the sanitizer reported ", file, "\n", read_file(file).substr(0, 1500)));
    }
    if (!file_name(file).starts_with("hs_err_")) continue;
    const std::string report = read_file(file);
    const size_t frame = report.find("# Problematic frame:");
    fail(text("crash: see ", file, "\n", report.substr(frame == std::string::npos ? 0 : frame, 300)));
  }
}

void Lab::finish() {
  for (Jvm& jvm : jvms_) jvm.finish();
  require_no_crash_log();
}

Failure Lab::investigate(Failure failure) {
  try {
    // A dead JVM is the cause, and whatever step failed is only its symptom.
    require_no_crash_log();
    for (Jvm& jvm : jvms_) jvm.require_alive();
    const std::string doctor = settings_.assets + "/../bin/belay";
    for (Jvm& jvm : jvms_) {
      // Any failure may be a hang, since a command gives up on a frozen JVM before the lab does.
      if (!jvm.process().running()) continue;
      write_file(path(text("descriptors-", jvm.pid(), ".txt")), run({"ls", "-l", jvm.proc("fd")}).all());
      const std::string stacks = path(text("stacks-", jvm.pid(), ".txt"));
      write_file(stacks, run({doctor, "doctor", "--stacks", jvm.pid()}).all());
      failure.message += "\nnative stacks: " + stacks;
      if (settings_.rr) {  // It completes its trace on SIGTERM.
        jvm.process().signal(SIGTERM);
        jvm.process().wait();
      }
    }
  } catch (const Failure& cause) {
    if (failure.message != cause.message) failure.message = cause.message + "\nthen: " + failure.message;
  }
  log(failure.message);
  return failure;
}

}  // namespace belay::stress
