#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <string_view>

#include "stress/harness/check.h"
#include "stress/harness/jvm.h"
#include "stress/harness/process.h"

namespace belay::stress {

struct Jdk {
  int version = 0;
  std::string home;  // Empty for a JDK that was wanted and not found.
};

// The profiler under test.
struct Distribution {
  std::string command;  // Empty for a bare library.
  std::string library;
  bool is_belay = true;
};

struct Settings {
  Distribution distribution;
  std::string assets;             // The lab's compiled workloads and shims.
  std::string tool_jdk;           // A JDK that has the `jfr` tool, if any does.
  std::string sanitizer;          // "tsan", "asan" or empty.
  std::string sanitizer_runtime;  // To preload into each JVM.
  std::string faults;             // For BELAY_FAULTS.
  bool rr = false;
  uint64_t seed = 0;
  double duration = 0;  // Zero leaves it to each scenario.
  bool full = false;
};

// What one case of a scenario works with. It owns the processes that the case starts, and ends them.
class Lab {
 public:
  Lab(Settings settings, Jdk jdk, std::string directory);

  const Jdk& jdk() const { return jdk_; }
  int size(int brief, int full) const { return settings_.full ? full : brief; }
  double duration(double brief, double full) const;  // In seconds, unless --duration says otherwise.
  uint64_t random(uint64_t below);
  std::string path(std::string_view name) const { return text(directory_, "/", name); }

  // Those that may be missing skip the scenario.
  bool has_command() const { return !settings_.distribution.command.empty(); }
  const std::string& command() const;
  const std::string& library() const { return settings_.distribution.library; }
  std::string library_variant(std::string_view name) const;  // libbelay-NAME.so, beside the library.
  std::string asset(std::string_view name) const { return text(settings_.assets, "/", name); }
  std::string agentpath(std::string_view options) const {
    return text("-agentpath:", library(), "=", options);
  }
  // Copies the command and a library into a folder of this case, over what is there.
  Distribution install(std::string_view folder, const std::string& from_library) const;
  bool is_belay() const { return settings_.distribution.is_belay; }
  std::string_view holders_option() const { return is_belay() ? "holders," : ""; }
  std::string_view window_options() const {
    return is_belay() ? "ttsp,nostop,proc=1,features=comptask+vtable," : "";
  }
  void only_for_belay() const;
  bool sanitized() const { return !settings_.sanitizer.empty(); }
  void skip_under_sanitizer(std::string_view because) const;

  Jvm& launch(const Launch& launch = {});
  Process& spawn(const Command& command);
  Outcome run(const Words& words);
  Outcome run_command(const Command& command);

  // These must exit with 0, and give stdout.
  std::string output_of(const Words& words);
  std::string belay(const Words& words);
  std::string jdk_tool(std::string_view name, const Words& words);
  Words jfr_tool() const;
  std::string jfr_summary(const std::string& file);

  void log(std::string_view line) const;  // To the case's journal.
  void note(std::string_view figure);     // To the report.
  const Words& notes() const { return notes_; }

  // For the runner: the checks that end every case, and what a failure leaves behind.
  void finish();
  Failure investigate(Failure failure);

 private:
  Words instrumentation(const Launch& launch) const;
  void require_no_crash_log() const;

  Settings settings_;
  Jdk jdk_;
  std::string directory_;
  uint64_t random_state_;
  double started_ = now();
  int spawned_ = 0;
  Words notes_;
  std::list<Process> processes_;
  std::list<Jvm> jvms_;
};

}  // namespace belay::stress
