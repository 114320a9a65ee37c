// What runs inside a hooked native function.

#include <sys/syscall.h>

#include "agent/sources/native/native_locks.h"
#include "agent/sources/native/native_memory_state.h"
#include "safety/safe_access.h"

namespace belay::sources {

bool HookedSource::wants(const resident::NativeCall& call) const {
  return admits() && !host_.breaker.tripped() && machine::thread_token() != worker_ &&
         !is_own_code(call.caller.pc) && syscall(SYS_getpid) == process_;
}

void HookedSource::record(capture::Sample sample, const resident::NativeCall& call) const {
  sample.callee = call.function;
  sample.caller = &call.caller;
  stack_t alternate{};
  syscall(SYS_sigaltstack, nullptr, &alternate);
  (alternate.ss_flags & SS_ONSTACK) != 0 ? record_from(alternate, sample) : host_.record_in_callback(sample);
}

// The caller is another library's signal handler. A guarded read's fault would land on its frames, unless we
// leave its stack as a handler of ours does.
[[gnu::noinline]] void HookedSource::record_from(const stack_t& alternate,
                                                 const capture::Sample& sample) const {
  auto work = [this, &sample] { host_.record_in_callback(sample); };
  if (!host_.stacks.run_in_handler(alternate, work)) host_.attempt_in_vain(record::Loss::kTooManyThreads, 1);
}

void NativeMemory::on_allocated(void* context, const resident::NativeMemoryWatch::Allocation* allocation) {
  const auto& self = *static_cast<const NativeMemory*>(context);
  State& state = *self.state_;
  const uint64_t due = state.sampler.weigh(*allocation->countdown, allocation->size);
  if (due == 0 || allocation->address == 0) return;
  const uint64_t time = resident::now();
  const uint64_t weight = state.sampler.limit(*allocation->countdown, due, time);
  if (weight == 0) return;
  const Pin pin = self.host_.epochs.pin();
  if (!self.wants(allocation->call)) return;
  if (weight != due) state.limited.store(true);
  self.record({.event = record::Event::kMalloc,
               .time = time,
               .weight = weight,
               .detail = allocation->size,
               .live_slot = state.follow(*allocation, time)},
              allocation->call);
}

void NativeMemory::on_freeing(void* context, uintptr_t address) {
  static_cast<NativeMemory*>(context)->state_->blocks.remove(address);
}

bool NativeMemory::on_unmapping(void* context, uintptr_t address, uint64_t size) {
  const uint64_t pages = machine::page_start(size + machine::page_size() - 1);
  return static_cast<NativeMemory*>(context)->state_->mappings.remove(address, pages);
}

// A wait can begin in one session and end in another.
void NativeLocks::on_waited(void* context, const resident::NativeCall* call, uint64_t began) {
  const auto& self = *static_cast<const NativeLocks*>(context);
  const uint64_t ended = resident::now();
  if (ended - began < self.threshold_.load()) return;
  const Pin pin = self.host_.epochs.pin();
  const uint64_t from = std::max(began, self.started_at_.load());
  if (from >= ended || !self.wants(*call)) return;
  self.record(
      {.event = record::Event::kNativeLock, .time = from, .weight = ended - from, .detail = ended - began},
      *call);
}

}  // namespace belay::sources
