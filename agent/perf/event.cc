#include "agent/perf/event.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <cstring>

#include "agent/perf/kernel_files.h"
#include "agent/perf/numbers.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"

namespace belay::perf {

bool traps_wait_for_user_code() {
  utsname system{};
  uname(&system);
  std::string_view release = system.release;
  const uint64_t major = to_number(take_until(release, ".")).value_or(0);
  const uint64_t minor = to_number(release.substr(0, release.find_first_not_of("0123456789"))).value_or(0);
  return major > 6 || (major == 6 && minor >= 11);
}

Event Event::cpu_clock(int cpu) {
  return {.type = PERF_TYPE_SOFTWARE, .configs = {PERF_COUNT_SW_CPU_CLOCK}, .cpu = cpu};
}

Result<Event> Event::of(const EventName& name, int cpu, const KernelFolders& folders) {
  using enum EventName::Kind;
  Event event{.name = name, .type = name.type, .configs = {name.config}, .cpu = cpu};
  Status found = Ok{};
  if (name.kind == kTracepoint && !name.subject.empty()) {
    found = read_tracepoint(folders, name.subject, event);
  } else if (name.kind == kPmu) {
    found = read_pmu(folders, name.subject, name.terms, event);
  } else if (name.is_probe()) {
    found = read_pmu(folders, name.kind == kKprobe ? "kprobe" : "uprobe", name.on_return ? "retprobe" : "",
                     event);
  }
  if (!found) return Error{formatted("Event {} is not available: {}", name.text, found.error().message)};
  return event;
}

Descriptor Event::open(const Opening& opening) const {
  perf_event_attr attributes{};
  attributes.type = type;
  attributes.config = configs[0];
  attributes.config1 = configs[1];
  attributes.config2 = configs[2];
  if (name.kind == EventName::Kind::kBreakpoint) {
    attributes.bp_type = name.access;
    attributes.bp_addr = (name.subject.empty() ? 0 : opening.address) + name.offset;
    attributes.bp_len = name.length;
  } else if (name.is_probe()) {
    attributes.config1 = reinterpret_cast<uintptr_t>(name.subject.c_str());
    attributes.config2 = name.offset;
  }
  // Without the kernel's part, no breakpoint can be set in the kernel either.
  const bool with_kernel = opening.with_kernel && !name.traps();
  attributes.sample_period = opening.period;
  attributes.sample_type = with_kernel ? PERF_SAMPLE_CALLCHAIN : 0;
  attributes.disabled = 1;
  attributes.exclude_kernel = with_kernel ? 0 : 1;
  attributes.exclude_callchain_user = 1;
  attributes.wakeup_events = 1;

  // By position, since the oldest headers that the library is built with lack these fields.
  constexpr size_t kFlagsWord = 5;
  constexpr uint64_t kSigtrapAndRemoveOnExec = uint64_t{3} << 36;
  std::array<uint64_t, 16> words{};
  attributes.size = sizeof words;
  std::memcpy(words.data(), &attributes, PERF_ATTR_SIZE_VER3);
  if (opening.by_trap) {
    words[kFlagsWord] |= kSigtrapAndRemoveOnExec;
    words.back() = kTrapCookie;
  }
  return Descriptor(static_cast<int>(
      syscall(SYS_perf_event_open, words.data(), opening.thread, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

}  // namespace belay::perf
