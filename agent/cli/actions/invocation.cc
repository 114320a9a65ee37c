#include "agent/cli/actions/invocation.h"

#include "agent/cli/target/targets.h"

namespace belay::cli {

Outcome<Process> Invocation::sole_target() const {
  if (operands.size() == 1) return find_target(operands.front());
  if (!operands.empty())
    return Failure{formatted("{} takes one target, and got '{}' and '{}'", action, operands[0], operands[1])};
  std::string cause = "No target was given";
  // "--alloc 1234" reads as a size, where the user meant a pid.
  if (!items.empty() && !numbers_in(items.back().value.value_or("")).empty())
    cause += formatted(": {} was read as the value of {}", *items.back().value, items.back().key);
  return Failure{cause, "End the command with a JVM's pid or name; 'belay ps' lists them."};
}

Outcome<std::string> Invocation::output_path(pid_t pid) const {
  const Result<std::string> path = options::expand_file_pattern(
      options.file, pid, options::next_sequence(options.file, pid), time(nullptr));
  if (!path) return bad_options(path.error().message);
  return *path;
}

}  // namespace belay::cli
