#include "agent/cli/target/native_stacks.h"

#include <cxxabi.h>

#include <algorithm>
#include <csignal>
#include <memory>

#include "agent/cli/base/bridge.h"

namespace belay::cli {
namespace {

constexpr size_t kDeepestStack = 128;

std::string demangled(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name, nullptr, nullptr, nullptr),
                                                    free);
  return text ? text.get() : name;
}

std::string describe_stack(const bridge::Fields& answer, const std::vector<FileMapping>& files) {
  if (!answer.front().empty()) return formatted("  {}\n", answer.front());
  std::string text;
  for (size_t depth = 0; depth < answer.size() / 3; ++depth) {
    const std::span frame = std::span(answer).subspan(1 + (3 * depth), 3);
    const uint64_t pc = to_integer<uint64_t>(frame[0]).value_or(0);
    text += formatted("  #{:<3} 0x{:016x} ", depth, pc);
    const auto file = std::ranges::find_if(files, [&](auto& one) { return one.range.contains(Address(pc)); });
    if (file == files.end()) return text + "[Java or other generated code]\n";
    const std::string name = frame[1].empty() ? "?" : demangled(frame[1].c_str()) + "+" + frame[2];
    text += formatted("{} ({})\n", name, base_name(file->path));
  }
  return answer.size() / 3 < kDeepestStack ? text : text + "  ...\n";
}

std::string stacks_through(std::unique_ptr<Bridge> tracer, const Process& process,
                           std::chrono::nanoseconds patience) {
  const std::vector<FileMapping> files = process.mapped_files();
  bridge::Fields request{"", std::to_string(kDeepestStack)};
  for (const FileMapping& file : files) {
    for (const Address bound : {file.range.begin, file.range.end})
      request.push_back(std::to_string(bound.value()));
  }
  std::string text;
  for (const Thread& thread : process.threads()) {
    if (process.has_exited()) break;
    request.front() = std::to_string(thread.id);
    const std::optional<bridge::Fields> answer = tracer->ask(request, after(patience));
    if (!answer) return text + "The tracer failed or ran out of time; the other threads are missing.\n";
    text += formatted("Thread {} \"{}\"\n{}\n", thread.id, thread.name, describe_stack(*answer, files));
  }
  return text;
}

Outcome<> check_traceable(const Process& process) {
  if (const std::string tracer = process.status("TracerPid"); !tracer.empty() && tracer != "0") {
    return Failure{formatted("Process {} is already traced by process {}", process.pid(), tracer)};
  }
  // Opening its memory takes the same permission.
  if (process.open_entry("mem", O_RDONLY)) return Ok{};
  return Failure{formatted("Process {} cannot be traced: {}", process.pid(), last_error()),
                 "Run belay as root. kernel.yama.ptrace_scope, or a container without CAP_SYS_PTRACE, can "
                 "forbid tracing."};
}

}  // namespace

Outcome<std::string> native_stacks(const Process& process, std::chrono::nanoseconds patience) {
  if (const Outcome<> traceable = check_traceable(process); !traceable) return traceable.error();
  Outcome<std::unique_ptr<Bridge>> tracer = Bridge::open(bridge::kStack, "Install libunwind8 or libunwind.");
  if (!tracer) return Failure{"Native stacks need libunwind: " + tracer.error().cause, tracer.error().fix};
  // A thread that was slow to stop is let go only when its tracer ends, which Ctrl-Z would put off.
  const auto on_suspend = signal(SIGTSTP, SIG_IGN);
  std::string text = stacks_through(std::move(*tracer), process, patience);
  signal(SIGTSTP, on_suspend);
  return text;
}

}  // namespace belay::cli
