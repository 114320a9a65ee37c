// The part of the lock-holder source that runs in a signal handler.

#include "agent/hotspot/thread.h"
#include "agent/resident/clock.h"
#include "agent/sources/lock/holders.h"
#include "agent/sources/tasks.h"

namespace belay::sources {

capture::Sample Holders::sample_of(std::string_view class_name, uint32_t count) {
  return {.event = record::Event::kHolder,
          .time = resident::now(),
          .weight = count * kInterval,
          .count = count,
          .class_name = class_name};
}

void Holders::on_signal(const Pin& /*pin*/, const siginfo_t& info, const ucontext_t& context) {
  const Request& signalled = *static_cast<const Request*>(info.si_value.sival_ptr);
  const pid_t thread = current_task();
  if ((signalled.owed.load() & kSampleBits) == 0 || signalled.thread.load() != thread) return;

  const hotspot::Layout& layout = host_.vm.layout();
  const Address self = hotspot::current_thread(layout);
  if (!self || !host_.resident.faults_guarded() || !host_.stacks.in_use_by_caller()) return;
  // During a rest the samples stay owed. The signals for the thread's other locks come straight after this
  // one, in the rest that it begins, so they are answered now.
  pacer_.sample(thread, 0, [&](uint32_t) {
    for (Request& request : requests_) answer(request, thread, self, context);
  });
}

void Holders::answer(Request& request, pid_t thread, Address self, const ucontext_t& context) const {
  uint64_t owed = request.owed.load();
  const Address lock = request.lock.load();
  if ((owed & kSampleBits) == 0 || request.thread.load() != thread) return;

  const hotspot::Layout& layout = host_.vm.layout();
  waiters_.load()->for_each([&](const Wait& wait) {
    if (wait.lock.identity(layout) != lock) return true;
    const bool holds = hotspot::LockOwner::of(layout, wait.lock).is(layout, self);
    if (holds && request.owed.compare_exchange_strong(owed, owed & ~kSampleBits)) {
      host_.record_in_handler(sample_of(wait.class_name(), static_cast<uint32_t>(owed)), context,
                              wait.strand);
    }
    return false;
  });
}

}  // namespace belay::sources
