// Which events this process can have, and why not the others.

#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cerrno>

#include "agent/perf/event.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/words.h"

namespace belay::perf {
namespace {

bool has_seccomp_filter() { return prctl(PR_GET_SECCOMP) > 0; }

std::string missing_right(const EventName& name) {
  const std::string setting = read_file_at(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid").value_or("");
  const int level = to_integer<int>(trimmed(setting)).value_or(0);
  const int most = name.only_in_kernel ? 1 : 2;
  constexpr std::string_view kByHelper = "run the command as root with --fdtransfer";
  if (name.is_probe()) return formatted("a probe needs CAP_SYS_ADMIN; {}", kByHelper);
  if (level > most) {
    return formatted("{}kernel.perf_event_paranoid is {}. Set it to {}, or {}",
                     name.only_in_kernel ? "it happens in the kernel, and " : "", level, most, kByHelper);
  }
  return formatted("{} forbids it. Allow perf_event_open there, or {}",
                   has_seccomp_filter() ? "a seccomp filter, such as a container's," : "a security policy",
                   kByHelper);
}

std::string obstacle_to(const EventName& name, int error) {
  using enum EventName::Kind;
  if (error == EACCES || error == EPERM) return missing_right(name);
  if (error == ENOSYS) return "this kernel or sandbox has no perf events";
  const bool unknown = error == ENOENT || error == ENODEV;
  const bool refused = error == EINVAL || error == EOPNOTSUPP;
  if (name.kind == kHardware && (unknown || refused))
    return "this machine has no such hardware counter. A virtual machine has them only if its host passes "
           "them on";
  if (name.kind == kPmu && refused) return "its PMU does not know it, or cannot sample it for one thread";
  if (name.kind == kTracepoint && (unknown || refused))
    return "the kernel has no such tracepoint that can be sampled";
  if (name.kind == kBreakpoint && error == ENOSPC)
    return "a debugger or another profiler has all the breakpoints";
  if (name.kind == kBreakpoint && refused) {
    return "the processor cannot watch that. The address must be the process's and a multiple of the length, "
           "and some processors watch reads only with writes, as rw";
  }
  if (name.is_probe() && unknown)
    return name.kind == kKprobe ? "the kernel has no such function" : "there is no such file";
  return "perf_event_open failed: " + error_text(error);
}

}  // namespace

Error refusal(const EventName& name, int error) {
  return {formatted("Event {} is not available: {}", name.text, obstacle_to(name, error))};
}

std::string openable_events() {
  // Some filters end the process for the attempt, and nothing tells them from those that refuse it.
  if (has_seccomp_filter()) return "Perf events: not tried, because this process has a seccomp filter\n";
  const auto opens = [](const Event& event) {
    return static_cast<bool>(event.open({.thread = static_cast<int32_t>(syscall(SYS_gettid)),
                                         .period = UINT32_MAX,
                                         .address = reinterpret_cast<uintptr_t>(&openable_events),
                                         .with_kernel = event.name.only_in_kernel}));
  };
  const auto is_available = [&](std::string_view text) {
    const Result<Event> event = Event::of(*parse_event_name(text), -1);
    return event && opens(*event);
  };
  if (!opens(Event::cpu_clock(-1)))
    return formatted("Perf events: none, because {}\n", obstacle_to({}, errno));
  std::string text = "Perf events:\n  cpu-clock\n";
  for (const std::string_view name : common_event_names()) {
    if (is_available(name)) text += formatted("  {}\n", name);
  }
  if (is_available("cycles")) text += "  rNNN\n  pmu/event-descriptor/\n";
  if (is_available("function")) text += "  mem:breakpoint\n  native_function\n";
  if (is_available("raw_syscalls:sys_exit")) text += "  group:tracepoint\n  trace:id\n";
  // Opening a real probe would patch code. The kernel checks the rights before it looks for the place.
  for (const std::string_view probe : {"kprobe", "uprobe"}) {
    const Result<Event> event = Event::of(*parse_event_name(formatted("{}:/belay/nowhere+0", probe)), -1);
    if (event && !opens(*event) && (errno == ENOENT || errno == EINVAL))
      text += formatted("  {}:{}\n", probe, probe == "kprobe" ? "function" : "path+offset");
  }
  return text;
}

}  // namespace belay::perf
