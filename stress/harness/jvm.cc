#include "stress/harness/jvm.h"

#include <linux/securebits.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <utility>

#include "stress/harness/files.h"
#include "stress/harness/lab.h"
#include "stress/harness/strings.h"

namespace belay::stress {
namespace {

double count_lines(const std::string& path, std::string_view part) {
  double count = 0;
  for (const std::string& line : split(read_if_present(path), '\n')) count += contains(line, part) ? 1 : 0;
  return count;
}

std::string tail(const std::string& output) {
  constexpr size_t kLength = 1500;
  return output.size() > kLength ? output.substr(output.size() - kLength) : output;
}

}  // namespace

// A compiler thread that starts late brings half a megabyte of code cache. JDK 8 has no such threads or flag.
Words fixed_heap() {
  return {"-Xms96m", "-Xmx96m", "-XX:+AlwaysPreTouch", "-XX:+IgnoreUnrecognizedVMOptions",
          "-XX:-UseDynamicNumberOfCompilerThreads",
          // Left alone, JDK 17 and later let megabytes of idle monitors pile up for a minute.
          "-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedAsyncDeflationInterval=500"};
}

Words compile_only(const Words& classes) {
  Words flags{"-XX:CompileCommand=quiet"};
  for (const std::string& name : classes)
    flags.push_back(text("-XX:CompileCommand=compileonly,", name, ".*"));
  return flags;
}

Words small_tlabs() { return {"-XX:+UseG1GC", "-XX:TLABSize=32k", "-XX:-ResizeTLAB"}; }

void drop_privileges() { prctl(PR_SET_SECUREBITS, SECBIT_NOROOT); }

Jvm::Jvm(Lab& lab, Process& process, int channel) : lab_(lab), process_(process), channel_(channel) {}

Jvm::~Jvm() { close(channel_); }

void Jvm::send_words(const Words& words) {
  awaited_ = join(words, " ");
  lab_.log(text("JVM ", pid(), ": ", awaited_));
  const std::string line = join(words, "\t") + "\n";
  // If the JVM has gone, `receive` says how.
  ::send(channel_, line.data(), line.size(), MSG_NOSIGNAL);
}

std::string Jvm::receive() {
  std::string reply;
  while (reply.empty() || reply.back() != '\0') {
    pollfd readable{.fd = channel_, .events = POLLIN};
    if (poll(&readable, 1, static_cast<int>(kPatience * 1000)) == 0) hang(awaited_);
    std::array<char, 4096> buffer{};
    const ssize_t size = read(channel_, buffer.data(), buffer.size());
    if (size <= 0) {
      process_.wait();
      require_alive();
      fail(text("no reply to ", awaited_));
    }
    reply.append(buffer.data(), size);
  }
  std::string result = reply.substr(1, reply.size() - 2);
  lab_.log(result.substr(0, 2000));
  require(reply.front() == '+', awaited_, " threw ", result);
  return result;
}

Words Jvm::command_line(const Words& words) const {
  return Words{command_.empty() ? lab_.command() : command_} + words + Words{pid()};
}

Outcome Jvm::try_belay(const Words& words) { return lab_.run(command_line(words)); }

std::string Jvm::belay(const Words& words) { return lab_.output_of(command_line(words)); }

void Jvm::start_all_events(const Words& words) {
  lab_.only_for_belay();
  belay(Words{"start", "-e", "cpu", "-i", "1ms", "--wall", "10ms", "--alloc", "64k", "--lock", "0",
              "--holders", "--nativemem", "64k", "--nativelock", "0"} +
        words);
}

double Jvm::park(double millis) { return number(call("Locks.countParksFor", millis)); }

void Jvm::require_cpu_profile(const Words& start_words) {
  belay(Words{"start", "-i", "4ms"} + start_words);
  call("Cpu.burn", 200);
  stop().require_samples("Cpu.burn", 20);
}

std::string Jvm::jcmd(const Words& words) { return lab_.jdk_tool("jcmd", Words{pid()} + words); }

Profile Jvm::stop(const Words& words) {
  Profile profile(belay(Words{"stop", "-o", "collapsed"} + words));
  audit();
  return profile;
}

Profile Jvm::dump(const Words& words) { return Profile(belay(Words{"dump", "-o", "collapsed"} + words)); }

std::string Jvm::ask_profiler(const std::string& action) {
  if (lab_.has_command()) return belay({action});
  call("Natives.load", lab_.library());
  return call("Natives.execute", action);
}

bool Jvm::profiling() { return contains(ask_profiler("status"), "Profiling is running"); }

Accounts Jvm::audit() { return lab_.is_belay() ? audit(ask_profiler("metrics")) : Accounts{}; }

Accounts Jvm::audit(const std::string& metrics) {
  const Accounts accounts{.attempted = number_after(metrics, "samples_attempted_total "),
                          .recorded = number_after(metrics, "samples_recorded_total "),
                          .lost = number_after(metrics, "samples_lost_total "),
                          .faults = number_after(metrics, "contained_faults_total ")};
  if (accounts.faults != 0 && !faults_expected_) fail("the profiler faulted: " + ask_profiler("status"));
  require(accounts.attempted == accounts.recorded + accounts.lost,
          "samples unaccounted for: ", accounts.attempted, " attempted, ", accounts.recorded, " recorded, ",
          accounts.lost, " lost");
  const Accounts before = std::exchange(audited_, accounts);
  const Accounts recent{accounts.attempted - before.attempted, accounts.recorded - before.recorded,
                        accounts.lost - before.lost, accounts.faults - before.faults};
  constexpr double kMostLostShare = 0.1;
  constexpr double kFewSamples = 50;
  require(losses_expected_ || recent.lost <= kFewSamples + (kMostLostShare * recent.attempted), recent.lost,
          " of ", recent.attempted, " samples were lost:\n", metrics);
  return recent;
}

double Jvm::metric(std::string_view name) {
  return number_after(ask_profiler("metrics"), text("\n", name, " "));
}

void Jvm::warm_up_symbols() {
  call("Natives.load", lab_.library());
  call("Natives.execute", "start,event=cpu,interval=200us");
  call("ThreadChurn.run", 20);
  call("Natives.execute", "stop,collapsed");
}

double Jvm::resident_kb() const {
  const std::string status = read_file(proc("status"));
  return number_after(status, "RssAnon:") + number_after(status, "RssShmem:");
}

std::string Jvm::worker_task() const {
  for (const std::string& task : files_in(proc("task"))) {
    if (read_if_present(task + "/comm") == "Belay\n") return task;
  }
  return "";
}

double Jvm::cpu_seconds() {
  clockid_t clock = 0;
  timespec time{};
  require(clock_getcpuclockid(process().pid(), &clock) == 0 && clock_gettime(clock, &time) == 0,
          "cannot read the JVM's CPU clock");
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) / 1e9);
}

Usage Jvm::usage() {
  const double code_cache = number(call("Stage.codeCacheKb"));
  const std::string status = read_file(proc("status"));
  // A sanitizer's quarantine and shadow grow by design.
  const double judged = lab_.sanitized() ? 0 : 1;
  return {.memory_kb = judged * resident_kb(),
          .descriptors = static_cast<double>(files_in(proc("fd")).size()),
          .mappings = judged * count_lines(proc("maps"), "-"),
          .timers = count_lines(proc("timers"), "signal:"),
          .threads = number_after(status, "Threads:"),
          .code_cache_kb = code_cache};
}

void Jvm::finish() {
  if (ended_) return;
  call("Stage.ping");
  if (contains(read_if_present(proc("maps")), "libbelay")) {
    if (profiling()) ask_profiler("stop");
    audit();
  }
  exit();
}

Outcome Jvm::exit() {
  shutdown(channel_, SHUT_WR);
  Outcome outcome = process_.wait();
  if (outcome.status != 0) require_alive();
  ended_ = true;
  return outcome;
}

Outcome Jvm::kill() {
  require_alive();
  ended_ = true;
  return process_.kill();
}

Outcome Jvm::await_death() {
  ended_ = true;
  return process_.wait();
}

void Jvm::require_alive() {
  if (ended_ || process_.running()) return;
  const Outcome outcome = process_.so_far();
  fail(text("crash: the JVM ended with status ", outcome.status, "\n", tail(outcome.all())));
}

}  // namespace belay::stress
