#include <fcntl.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "agent/cli/actions/actions.h"
#include "agent/cli/target/debuginfod.h"
#include "agent/cli/terminal/help.h"
#include "agent/profile/symbols/symbols.h"

namespace belay::cli {
namespace {

Outcome<> help(const Invocation& /*call*/, Console& /*console*/) { return print(help_text()); }

Outcome<> version(const Invocation& call, Console& console) {
  if (!call.operands.empty()) return ask_profiler(call, console);
  // Scripts look for the first words of asprof's line.
  return print(call.as_asprof ? "Async-profiler 4.5 built on Belay " BELAY_VERSION
                                " (a compatible interface)\n"
                              : "Belay " BELAY_VERSION "\n");
}

Outcome<> completions(const Invocation& call, Console& /*console*/) {
  const Outcome<std::string> script =
      completion_script(call.operands.size() == 1 ? call.operands.front() : "");
  if (!script) return script.error();
  return print(*script);
}

struct Handler {
  std::string_view action;
  Outcome<> (*run)(const Invocation& call, Console& console);
};
constexpr auto kHandlers = std::to_array<Handler>({
    {"collect", collect},
    {"start", start_session},
    {"resume", start_session},
    {"top", top},
    {"ps", list_jvms},
    {"doctor", doctor},
    {"convert", convert},
    {"diff", diff},
    {"recover", recover},
    {"completions", completions},
    {"version", version},
    {"help", help},
});

Outcome<> run(std::vector<std::string> words, Console& console) {
  if (words.size() <= 1) {
    return Failure{
        "No target was given",
        "Try 'belay -d 10 -f cpu.html PID'. 'belay ps' lists the JVMs, and 'belay --help' the options."};
  }
  const Outcome<Invocation> call = parse_command_line(std::move(words));
  if (!call) return call.error();
  console = Console(call->options);
  for (const std::string& warning : call->options.warnings) console.log(options::LogLevel::kWarn, warning);
  const auto* handler = std::ranges::find(kHandlers, call->action, &Handler::action);
  if (handler != kHandlers.end()) return handler->run(*call, console);
  return passes_through(call->action) ? pass_through(*call, console) : ask_profiler(*call, console);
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
  belay::profile::set_last_resort(belay::cli::fetch_debug_file);
  belay::cli::Console console;
  const belay::cli::Outcome<> outcome = belay::cli::run({argv, argv + argc}, console);
  if (outcome) return 0;
  console.report(outcome.error());
  return outcome.error().exit_status;
}
