#include "agent/sources/still_reader.h"

#include "agent/resident/clock.h"
#include "agent/sources/tasks.h"

namespace belay::sources {

using record::ThreadState;

// A thread in native code may have gone on to another request, or a carrier to another virtual thread.
std::optional<ThreadState> StillReader::read(pid_t thread, Address address, uint64_t cpu_time) {
  const auto context_now = [&] {
    Context context;
    return host_.contexts().of_thread(thread, address, context) ? std::optional(context) : std::nullopt;
  };
  context_ = context_now();
  const auto state = read_stack(thread, address, cpu_time);
  return state && context_now() == context_ ? state : std::nullopt;
}

std::optional<ThreadState> StillReader::read_stack(pid_t thread, Address address, uint64_t cpu_time) {
  const auto stood_still = [&] { return resident::read_clock(cpu_clock_of(thread)) == cpu_time; };
  const auto java_thread = [&] {
    const auto java = address ? host_.vm.java_thread_at(address) : std::nullopt;
    return java && java->id == thread ? *java : hotspot::JavaThread{};
  };
  const auto left_java = [](const hotspot::JavaThread& java) {
    return java.has_anchor &&
           (java.state == hotspot::ThreadState::kInNative || java.state == hotspot::ThreadState::kBlocked);
  };

  const Whereabouts whereabouts = whereabouts_of(thread);
  const hotspot::JavaThread java = java_thread();
  if (whereabouts.state != Whereabouts::State::kRunnable &&
      (whereabouts.pc || java.state != hotspot::ThreadState::kInJava) &&
      host_.capture.read_stopped(java.address, whereabouts.pc, whereabouts.sp, stack_) && stood_still()) {
    return ThreadState::kSleeping;
  }
  // Outside Java, a running thread's Java frames stay put. It may have gone back and out again, so look
  // twice.
  if (left_java(java) && host_.capture.read_stopped(java.address, {}, {}, stack_) &&
      left_java(java_thread()) &&
      (stood_still() || (host_.capture.read_stopped(java.address, {}, {}, second_stack_) &&
                         second_stack_.frames == stack_.frames && left_java(java_thread())))) {
    return whereabouts.state == Whereabouts::State::kBlocked ? ThreadState::kSleeping
                                                             : ThreadState::kRunnable;
  }
  return std::nullopt;
}

}  // namespace belay::sources
