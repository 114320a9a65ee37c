#pragma once

// The one table of the command's actions. The parser, --help, the reference page and the completions read it.

#include <algorithm>
#include <array>

#include "agent/cli/actions/invocation.h"
#include "agent/cli/terminal/console.h"

namespace belay::cli {

struct Action {
  using Run = Outcome<>(const Invocation& call, Console& console);
  enum class Kind : uint8_t {
    kPlain,
    kTimed,        // It starts a session that ends with the command, so it heeds -d.
    kOnFiles,      // Its operands are files.
    kPassThrough,  // The attach protocol's own: what follows the target is the JVM's, dashes and all.
    kLaunch,       // Its operands are a command, with flags of its own.
  };

  std::string_view word;
  Run* run;
  Kind kind = Kind::kPlain;
  std::string_view help;  // Empty for an action of the library's, which the option table describes.
};

Action::Run ask_profiler, collect, completions, convert, diff, doctor, dumpheap, jcmd, load, pass_through, ps,
    push, recover, run_command, start, top, version;

// clang-format off
inline constexpr auto kActions = std::to_array<Action>({
  {"collect", collect, Action::Kind::kTimed, "Profile for a while and write the result (the default)"},
  {"start", start},
  {"resume", start},
  {"stop", ask_profiler},
  {"dump", ask_profiler},
  {"status", ask_profiler},
  {"metrics", ask_profiler},
  {"list", ask_profiler},
  {"version", version},
  {"top", top, Action::Kind::kTimed, "Show what the JVM is doing, refreshed every 2 seconds"},
  {"push", push, Action::Kind::kTimed, "Keep sending profiles of a JVM, or a folder's JFR files, to a collector or Pyroscope"},
  {"run", run_command, Action::Kind::kLaunch, "Run a command, and profile each JVM that it starts from launch to exit"},
  {"ps", ps, Action::Kind::kPlain, "List the running JVMs"},
  {"doctor", doctor, Action::Kind::kPlain, "Check each thing that profiling needs, and say how to fix it"},
  {"convert", convert, Action::Kind::kOnFiles, "Merge JFR or collapsed files, or folders of them, and write them in any format"},
  {"diff", diff, Action::Kind::kOnFiles, "Compare two such inputs, or two periods of one, as a table, JSON or a differential flame graph"},
  {"recover", recover, Action::Kind::kOnFiles, "Read the black box of a JVM that died"},
  {"load", load, Action::Kind::kPassThrough, "Load any JVMTI agent into the target"},
  {"jcmd", jcmd, Action::Kind::kPassThrough, "Run a diagnostic command in the target"},
  {"threaddump", pass_through, Action::Kind::kPassThrough, "Print the target's Java stacks"},
  {"dumpheap", dumpheap, Action::Kind::kPassThrough, "Have the target write a heap dump"},
  {"inspectheap", pass_through, Action::Kind::kPassThrough, "Print the target's class histogram"},
  {"completions", completions, Action::Kind::kPlain, "Print the completion script for bash, zsh or fish"},
});
// clang-format on

inline const Action* find_action(std::string_view word) {
  const auto* found = std::ranges::find(kActions, word, &Action::word);
  return found == kActions.end() ? nullptr : found;
}

}  // namespace belay::cli
