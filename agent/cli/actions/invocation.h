#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "agent/cli/base/failure.h"
#include "agent/cli/push/flags.h"
#include "agent/cli/target/process.h"
#include "agent/options/options.h"
#include "agent/profile/views/diff/scaling.h"

namespace belay::cli {

// A checked command line.
struct Invocation {
  std::string action;                 // A word of kActions, or "help".
  std::vector<std::string> operands;  // The target and what is passed through to it, files, or a command.
  std::vector<options::Item> items;   // The flags that the library knows, without an action.
  options::Options options;           // The same, parsed.

  std::chrono::nanoseconds duration = std::chrono::seconds(60);
  bool timed = false;  // The duration was given.
  std::chrono::nanoseconds attach_timeout = std::chrono::seconds(10);
  std::string libpath;
  bool stacks = false;
  bool native = false;
  std::optional<Moment> baseline;
  std::optional<profile::Scaling> scaling;
  std::optional<double> fail_above;  // Percent.
  PushFlags push;
  bool as_asprof = false;  // The command was run under one of async-profiler's names.

  // For an action whose only operand is its target.
  Outcome<Process> sole_target() const;
  // The value of -f, with its %p, %t and the like replaced.
  Outcome<std::string> output_path(pid_t pid) const;
};

}  // namespace belay::cli
