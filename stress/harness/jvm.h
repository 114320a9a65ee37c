#pragma once

#include <string>
#include <string_view>

#include "stress/harness/check.h"
#include "stress/harness/process.h"
#include "stress/harness/profile.h"
#include "stress/harness/usage.h"

namespace belay::stress {

class Lab;

struct Launch {
  Words flags;
  Words environment;
  Words prefix;      // Words before `java`, such as a loader or `unshare`.
  std::string java;  // In place of the JDK's own.
  void (*prepare)() = nullptr;
  bool await_main = true;
  std::string class_path;     // After the workloads.
  bool default_heap = false;  // In place of one of 256 MB.
};

// Flags under which the Java heap, the compilers and idle monitors do not count as growth.
Words fixed_heap();

// Flags under which only these classes are compiled. Over hundreds of calls the lab's own Java code warms up,
// and looks like growth of the code cache.
Words compile_only(const Words& classes);

// Flags under which each allocation of 64 KB is sampled, even on a new thread. JDK 8 takes at most one
// sample a TLAB.
Words small_tlabs();

// For Launch::prepare: as an ordinary user's JVM, even if the lab is root. It keeps the lab's uid and files.
void drop_privileges();

// The profiler's own counts, from `metrics`.
struct Accounts {
  double attempted = 0;
  double recorded = 0;
  double lost = 0;
  double faults = 0;
};

// A JVM that runs workloads/support/Stage.java: it idles until it is told to call a workload's method.
class Jvm {
 public:
  Jvm(Lab& lab, Process& process, int channel);
  Jvm(const Jvm&) = delete;
  Jvm& operator=(const Jvm&) = delete;
  ~Jvm();

  Process& process() { return process_; }
  const std::string& pid() const { return pid_; }
  void learn_pid() { pid_ = call("Stage.pid"); }  // For a JVM that is a child of the process.
  std::string output() const { return process_.so_far().all(); }
  std::string proc(std::string_view entry) const { return text("/proc/", pid(), "/", entry); }
  std::string worker_task() const;  // The folder in /proc of Belay's worker, or empty while there is none.

  // Calls a public static method, as in call("Split.run", 15), and gives its result. An exception fails.
  template <typename... Arguments>
  std::string call(std::string_view method, const Arguments&... arguments) {
    send(method, arguments...);
    return receive();
  }
  template <typename... Arguments>
  void send(std::string_view method, const Arguments&... arguments) {
    send_words({std::string(method), text(arguments)...});
  }
  std::string receive();

  // Runs the profiler's command with these words and this JVM's pid. The first must succeed, and gives
  // stdout.
  std::string belay(const Words& words);
  Outcome try_belay(const Words& words);
  std::string jcmd(const Words& words);
  void use_command(std::string command) { command_ = std::move(command); }  // Another installation's.

  // Starts cpu, wall, alloc, lock and holders, all at high rates.
  void start_all_events(const Words& words = {});
  // Parks again and again for so long, and gives the JVM's count. With --lock 0 each park is one sample.
  double park(double millis);
  // Takes one short profile, whose samples must be in the method that ran.
  void require_cpu_profile(const Words& start_words = {"-e", "cpu"});

  // These give collapsed stacks. `stop` also checks the accounts.
  Profile stop(const Words& words = {});
  Profile dump(const Words& words = {});
  bool profiling();

  // Checks that attempted = recorded + lost, which is exact once stopped, that few were lost, and that
  // nothing has ever faulted. Gives the counts since the last audit.
  Accounts audit();
  Accounts audit(const std::string& metrics);
  void expect_contained_faults() { faults_expected_ = losses_expected_ = true; }
  void expect_losses() { losses_expected_ = true; }
  double metric(std::string_view name);

  // Has the profiler read the symbols of the kernel and the JVM, which it does once, at its first sample in
  // each.
  void warm_up_symbols();
  Usage usage();
  double cpu_seconds();        // Of all its threads, by the kernel's exact clock.
  double resident_kb() const;  // As in Usage, but with no call that the JVM would come to compile.

  // Stops any session and audits it, then exits. The lab does this for each JVM that a scenario leaves.
  void finish();
  // Lets main return, and requires a clean exit. For a JVM that cannot be attached to, or must not be
  // stopped.
  Outcome exit();
  Outcome kill();
  // For a JVM that was told to die.
  Outcome await_death();

  // Fails if the JVM has died, unless `exit` or `kill` ended it.
  void require_alive();

 private:
  void send_words(const Words& words);
  Words command_line(const Words& words) const;
  std::string ask_profiler(const std::string& action);

  Lab& lab_;
  Process& process_;
  int channel_;
  std::string pid_ = text(process_.pid());
  std::string command_;
  std::string awaited_;
  bool ended_ = false;
  bool faults_expected_ = false;
  bool losses_expected_ = false;
  Accounts audited_;
};

}  // namespace belay::stress
