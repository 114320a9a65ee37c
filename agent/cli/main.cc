#include <csignal>
#include <new>

#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/help.h"
#include "agent/cli/command_line.h"
#include "agent/cli/target/debuginfod.h"
#include "agent/profile/symbols/symbols.h"
#include "safety/standalone_fault_handler.h"

namespace belay::cli {
namespace {

Outcome<> run(std::vector<std::string> words, Console& console) {
  if (words.size() <= 1) {
    return Failure{
        "No target was given",
        "Try 'belay -d 10 -f cpu.html PID'. 'belay ps' lists the JVMs, and 'belay --help' the options."};
  }
  const Outcome<Invocation> call = parse_command_line(std::move(words));
  if (!call) return call.error();
  if (call->action == "help") return print(help_text());
  console = Console(call->options);
  console.log_each(options::LogLevel::kWarn, call->options.warnings);
  return find_action(call->action)->run(*call, console);
}

Outcome<> run_within_memory(std::vector<std::string> words, Console& console) {
  try {
    return run(std::move(words), console);
  } catch (const std::bad_alloc&) {
    return command_failed("Ran out of memory", "Raise the limit on memory, or read fewer or smaller files.");
  }
}

// If a standard stream is closed, the next file opened would take its number and its text.
void occupy_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

}  // namespace
}  // namespace belay::cli

int main(int argc, char** argv) {
  belay::cli::occupy_standard_descriptors();
  signal(SIGXFSZ, SIG_IGN);  // A file size limit then fails the write, which names the file.
  // Symbols are read from mapped files, which others can cut short.
  belay::install_standalone_fault_handler();
  belay::profile::set_last_resort(belay::cli::fetch_debug_file);
  belay::cli::Console console;
  const belay::cli::Outcome<> outcome = belay::cli::run_within_memory({argv, argv + argc}, console);
  if (outcome) return 0;
  console.report(outcome.error());
  return outcome.error().exit_status;
}
