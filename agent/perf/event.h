#pragma once

// From an event's name to its descriptor on one thread.

#include <array>
#include <cstdint>
#include <string>

#include "agent/perf/event_name.h"
#include "agent/perf/helper.h"

namespace belay::perf {

// The si_value of the SIGTRAP that an event sends if it was opened `by_trap`. Unlike any other signal, it
// waits until its thread is back in user code, and so ends no wait.
inline constexpr uintptr_t kTrapCookie = 0x62656c6179;
inline constexpr int kTrapCode = 6;  // TRAP_PERF
// Since Linux 6.11.
bool traps_wait_for_user_code();

struct KernelFolders {
  std::string pmus = "/sys/bus/event_source/devices";
  std::array<std::string, 2> tracing = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
};

// In this machine's numbers.
struct Event {
  EventName name;
  uint32_t type = 0;
  std::array<uint64_t, 3> configs{};
  int cpu = -1;  // The only one on which it counts, if it is not negative.

  static Event cpu_clock(int cpu);
  static Result<Event> of(const EventName& name, int cpu, const KernelFolders& folders = {});

  // It is not yet running. On failure errno says why. It does not allocate.
  Descriptor open(const Opening& opening) const;
};

// Why the event did not open, and what would allow it.
Error refusal(const EventName& name, int error);

// The part of `list` for the events that the calling thread can open.
std::string openable_events();

}  // namespace belay::perf
