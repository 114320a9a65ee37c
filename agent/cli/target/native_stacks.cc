#include "agent/cli/target/native_stacks.h"

#include <cxxabi.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <memory>

#include "agent/cli/target/loaded_libunwind.h"
#include "agent/cli/terminal/waiting.h"

namespace belay::cli {
namespace {

constexpr int kDeepestStack = 128;
constexpr std::chrono::milliseconds kTimeToStop{500};

std::string demangled(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name, nullptr, nullptr, nullptr),
                                                    free);
  return text ? text.get() : name;
}

// Holds one thread still. PTRACE_SEIZE sends no SIGSTOP, so a tracer that dies leaves nothing behind.
class HeldThread {
 public:
  explicit HeldThread(pid_t id) : id_(id) {
    if (ptrace(PTRACE_SEIZE, id, nullptr, nullptr) != 0 ||
        ptrace(PTRACE_INTERRUPT, id, nullptr, nullptr) != 0) {
      problem_ = "cannot be traced: " + last_error();
      return;
    }
    const Deadline deadline = after(kTimeToStop);
    int status = 0;
    while (waitpid(id, &status, __WALL | WNOHANG) == 0 && Clock::now() < deadline) usleep(100);
    if (!WIFSTOPPED(status)) problem_ = "did not stop: it has exited, or cannot be interrupted in the kernel";
    // If a signal stopped it first, the thread must still get that signal.
    if (WIFSTOPPED(status) && (status >> 16) == 0) signal_ = WSTOPSIG(status);
  }
  HeldThread(const HeldThread&) = delete;
  HeldThread& operator=(const HeldThread&) = delete;
  ~HeldThread() { ptrace(PTRACE_DETACH, id_, nullptr, signal_); }

  const std::string& problem() const { return problem_; }

 private:
  pid_t id_;
  intptr_t signal_ = 0;
  std::string problem_;
};

class Unwinder {
 public:
  Unwinder(const Libunwind& api, const Process& process) : api_(api), files_(process.mapped_files()) {
    api_.set_caching(space_.get(), UNW_CACHE_GLOBAL);
  }

  std::string stack_of(pid_t thread) {
    const HeldThread held(thread);
    if (!held.problem().empty()) return formatted("  {}\n", held.problem());
    const std::unique_ptr<void, void (*)(void*)> context(api_.create_context(thread), api_.destroy_context);
    unw_cursor_t cursor;
    if (api_.begin(&cursor, space_.get(), context.get()) != 0) return "  has no readable registers\n";
    std::string text;
    for (int depth = 0; depth < kDeepestStack; ++depth) {
      unw_word_t pc = 0;
      api_.get_register(&cursor, UNW_REG_IP, &pc);
      text += formatted("  #{:<3} 0x{:016x} ", depth, pc);
      const auto file =
          std::ranges::find_if(files_, [&](auto& one) { return one.range.contains(Address(pc)); });
      // Generated code has no unwind tables, and a guess would read as a fact.
      if (file == files_.end()) return text + "[Java or other generated code]\n";
      text += formatted("{} ({})\n", name_at(cursor, pc), base_name(file->path));
      if (api_.step(&cursor) <= 0) return text;
    }
    return text + "  ...\n";
  }

 private:
  // libunwind reads a whole symbol table for each name. In a stripped file it gives the nearest export.
  const std::string& name_at(unw_cursor_t& cursor, uint64_t pc) {
    const auto [entry, is_new] = names_.try_emplace(pc, "?");
    std::array<char, 1024> name{};
    unw_word_t offset = 0;
    unw_proc_info_t function{};
    if (is_new && api_.get_name(&cursor, name.data(), name.size(), &offset) == 0 &&
        api_.get_function(&cursor, &function) == 0 && pc - offset >= function.start_ip) {
      entry->second = formatted("{}+{}", demangled(name.data()), offset);
    }
    return entry->second;
  }

  const Libunwind& api_;
  std::unique_ptr<unw_addr_space, void (*)(unw_addr_space_t)> space_{
      api_.create_space(api_.ptrace_accessors, 0), api_.destroy_space};
  std::vector<FileMapping> files_;
  std::map<uint64_t, std::string> names_;
};

// The kernel lets go of a tracer's threads when it ends, so the tracer is a child that is sure to end: it
// dies with the command, and job control cannot suspend it.
[[noreturn]] void trace(const Libunwind& api, const Process& process, int out) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setsid();
  Unwinder unwinder(api, process);
  for (const Thread& thread : process.threads()) {
    if (process.has_exited()) break;
    const std::string stack = unwinder.stack_of(thread.id);
    write_all(out, formatted("Thread {} \"{}\"\n{}\n", thread.id, thread.name, stack));
  }
  _exit(0);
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
  const Libunwind api;
  if (!api.loaded)
    return Failure{formatted("Native stacks need libunwind: {}", dlerror()),
                   "Install the package libunwind8."};
  std::array<int, 2> ends{-1, -1};
  const pid_t tracer = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (tracer < 0) return Failure{"Could not start a tracer: " + last_error()};
  const Descriptor from_tracer(ends[0]);
  Descriptor to_parent(ends[1]);
  if (tracer == 0) trace(api, process, to_parent.get());
  to_parent.close();

  // Ctrl-Z here would fill the pipe, and keep the tracer from ending.
  const auto on_suspend = signal(SIGTSTP, SIG_IGN);
  std::string text;
  if (read_to_end(from_tracer.get(), patience, SIZE_MAX, text) != WaitResult::kReadable)
    kill(tracer, SIGKILL);
  int status = 0;
  waitpid(tracer, &status, 0);
  signal(SIGTSTP, on_suspend);
  return status == 0 ? text : text + "The tracer failed or ran out of time; the other threads are missing.\n";
}

}  // namespace belay::cli
