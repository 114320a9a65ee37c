#pragma once

#include "agent/sources/alloc/alloc.h"
#include "agent/sources/counter/counter.h"
#include "agent/sources/cpu/cpu.h"
#include "agent/sources/cpu/cpu_audit.h"
#include "agent/sources/jvm/jvm_watch.h"
#include "agent/sources/lock/holders.h"
#include "agent/sources/lock/locks.h"
#include "agent/sources/native/native_locks.h"
#include "agent/sources/native/native_memory.h"
#include "agent/sources/proc/processes.h"
#include "agent/sources/sources.h"
#include "agent/sources/span/spans.h"
#include "agent/sources/trace/trace.h"
#include "agent/sources/virtual/pinned.h"
#include "agent/sources/virtual/unmounted.h"
#include "agent/sources/wall/wall.h"
#include "agent/sources/window/windows.h"

namespace belay::sources {

// Every source that there is. A new one gets a member, and a place in `each`.
class SourceList final : public Sources {
 public:
  explicit SourceList(Host& host) : Sources(host) {
    each([&](auto&... source) { (add(source), ...); });
  }

  // Signal-safe, and it needs next to no stack. False when the signal is no source's.
  bool on_signal(const siginfo_t& info, const ucontext_t& context);

  Safepoints safepoints{host_};
  VirtualThreads virtual_threads{host_};
  Alloc alloc{host_};
  Counter counter{host_};
  Cpu cpu{host_};
  Wall wall{host_, safepoints};
  Holders holders{host_, virtual_threads};
  Locks locks{host_, holders, virtual_threads, safepoints};
  Unmounted unmounted{host_, virtual_threads, locks, holders, safepoints};
  Pinned pinned{host_, virtual_threads, safepoints};
  CpuAudit cpu_audit{host_};
  Spans spans{host_, safepoints};
  NativeMemory native_memory{host_};
  NativeLocks native_locks{host_};
  JvmWatch jvm_watch{host_};
  Trace trace{host_, safepoints};
  Windows windows{host_};
  Processes processes{host_};

 private:
  // They start and tick in this order, and begin and stop in reverse. So the pause in which allocation begins
  // is seen by the rest, and the holders know who waits.
  void each(auto use) {
    use(trace, alloc, counter, cpu, wall, locks, holders, unmounted, pinned, cpu_audit, spans, native_memory,
        native_locks, jvm_watch, windows, processes);
  }

  bool offer(const siginfo_t& info, const ucontext_t& context);
};

}  // namespace belay::sources
