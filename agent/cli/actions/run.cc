// Profiles each JVM that a command starts, or each program.

#include <elf.h>

#include <algorithm>
#include <cstdlib>

#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/profiler_request.h"
#include "agent/cli/attach/library.h"
#include "agent/cli/launch/child.h"
#include "agent/cli/launch/run_folder.h"
#include "agent/cli/terminal/waiting.h"
#include "agent/options/table.h"
#include "agent/plumbing/text.h"
#include "agent/profile/views/selection.h"
#include "agent/profile/writers/output.h"
#include "agent/wire/launch.h"

namespace belay::cli {
namespace {

constexpr std::chrono::seconds kTimeToExit{1};

// Those that decide what a JVM records. The rest are for the output, which this command writes.
std::vector<options::Item> items_for_jvms(std::vector<options::Item> items) {
  const std::vector<std::string_view> also =
      pieces("memlimit chunksize chunktime loglevel threads slowerthan", ' ');
  std::erase_if(items, [&](const options::Item& item) {
    const options::Row* row = options::find_key(item.key);
    return row == nullptr ||
           (row->group != options::Group::kEvents && std::ranges::count(also, row->key) == 0);
  });
  return items;
}

void put_first(const char* variable, std::string word) {
  if (const char* own = getenv(variable)) word.append(" ").append(own);
  setenv(variable, word.c_str(), 1);
}

Outcome<> ask_programs_to_record(const Invocation& call, const RunFolder& folder) {
  const Outcome<std::string> library = call.libpath.empty() ? installed_path() : absolute(call.libpath);
  if (!library) return library.error();
  // No JVM would start.
  const std::string header = Descriptor(*library, O_RDONLY).read_at(0, sizeof(Elf64_Ehdr));
  if (!header.starts_with(ELFMAG)) return Failure{*library + " is not a shared library that can be read"};
  if (Outcome<> fits =
          check_processor(*library, header, Descriptor("/proc/self/exe", O_RDONLY), "this command");
      !fits)
    return fits;
  if (const size_t at = library->find_first_of(call.native ? "= :" : "="); at != kNowhere) {
    return command_failed(formatted("{} has '{}' in its path, which {} cannot take", *library, (*library)[at],
                                    (*library)[at] == '=' ? "-agentpath" : "LD_PRELOAD"),
                          "Name a copy with --libpath.");
  }
  const std::string options = folder.option_string(items_for_jvms(call.items));
  put_first(wire::kJvmVariable, wire::agent_word(*library, options));
  if (call.native) {
    put_first("LD_PRELOAD", *library);
    setenv(wire::kPreloadVariable, options.c_str(), 1);
  }
  return Ok{};
}

// A daemon would otherwise record for good. It is left running.
void stop_outliving_sessions(const Invocation& call, const RunFolder& folder, Console& console) {
  // A build's last JVMs often end a moment after it.
  const Deadline deadline = after(kTimeToExit);
  while (!folder.writers().empty() && pause_before(deadline) == WaitResult::kReadable) {
  }
  for (const pid_t pid : folder.writers()) {
    const Invocation stop{.action = "stop",
                          .operands = {std::to_string(pid)},
                          .attach_timeout = call.attach_timeout,
                          .libpath = call.libpath};
    const Outcome<ProfilerRequest> request = ProfilerRequest::prepare(stop, console);
    const Outcome<Answer> answer =
        request ? request->with_agent([&](AgentConnection& agent) { return request->ask(agent, "stop"); })
                : request.error();
    if (answer) {
      console.log(options::LogLevel::kInfo,
                  formatted("The JVM with pid {} outlives the command. Its profiling is stopped.", pid));
    } else if (std::ranges::count(folder.writers(), pid) > 0) {
      console.log(options::LogLevel::kWarn,
                  formatted("The JVM with pid {} outlives the command, and goes on profiling: {}", pid,
                            answer.error().cause));
    }
  }
}

Outcome<> save_run(const Invocation& call, const RunFolder& folder, Destination& destination,
                   Console& console) {
  Outcome<profile::Profile> merged = folder.merge();
  if (!merged) return merged.error();
  if (!call.options.service.empty()) merged->info().service = call.options.service;
  const OutputSettings& output = call.options.output;
  profile::StringSink sink;
  const Result<profile::Notes> notes = write_profile(
      slow_or_whole(*std::move(merged), call.options.selection.slower_than_ns, output.format), output, sink);
  if (!notes) return command_failed(notes.error().message);
  console.log_each(options::LogLevel::kInfo, *notes);
  return destination.write(sink.take(), console);
}

}  // namespace

Outcome<> run_command(const Invocation& call, Console& console) {
  if (call.operands.empty())
    return Failure{"run needs a command", "Usage: belay run [-e EVENT] [-f OUTPUT] -- COMMAND [ARGUMENTS]"};
  const Outcome<std::string> path = call.output_path(getpid());
  if (!path) return path.error();
  Outcome<Destination> destination = Destination::open(*path);
  if (!destination) return destination.error();
  if (Outcome<> accepted = destination->accept(call.options.output.format); !accepted) return accepted;
  const ChildCommand child;
  const Outcome<RunFolder> folder = RunFolder::create();
  if (!folder) return folder.error();
  if (Outcome<> asked = ask_programs_to_record(call, *folder); !asked) return asked;

  const Outcome<int> status = child.run(call.operands);
  if (!status) return status.error();
  stop_outliving_sessions(call, *folder, console);
  Outcome<> saved = save_run(call, *folder, *destination, console);
  if (*status == 0) return saved;
  Failure failure = saved ? Failure{} : saved.error();
  failure.exit_status = *status;
  return failure;
}

}  // namespace belay::cli
