#include "agent/sources/lock/wait_survey.h"

#include "agent/resident/clock.h"
#include "agent/sources/jvm_handles.h"
#include "agent/sources/tasks.h"

namespace belay::sources {

void WaitSurvey::end_round() {
  objects_.expect_changes();
  queues_.clear();
  idle_blocker_ = {};
}

std::optional<Sighting> WaitSurvey::look_at(const hotspot::JavaThread& thread) {
  if (thread.state != hotspot::ThreadState::kBlocked) return std::nullopt;
  const hotspot::Layout::Monitor& fields = host_.vm.layout().monitor;
  const auto monitor_in = [&](int field) {
    return field == hotspot::kAbsent ? Address() : hotspot::Reader<SafeAccess>().word(thread.address + field);
  };
  if (const Address monitor = monitor_in(fields.pending)) {
    return Sighting{
        .way = Sighting::Way::kEntering, .thread = thread, .monitor = monitor, .identity = monitor.value()};
  }
  const LocalRef object = synchronizers_ != nullptr ? objects_.of(thread) : LocalRef();
  if (!object) return std::nullopt;
  const Address monitor = monitor_in(fields.waiting);
  if (!monitor) return look_at_park(thread, *object);

  // The notifier sets this state. So does a thread whose wait has timed out, but then its monitor is pending.
  const jint state = synchronizers_->state_of(host_.jni, *object);
  if ((state & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER) == 0 || monitor_in(fields.pending))
    return std::nullopt;
  // Nothing else tells one such wait from the next.
  const uint64_t cpu_time = resident::read_clock(cpu_clock_of(thread.id));
  return Sighting{
      .way = Sighting::Way::kNotified, .thread = thread, .monitor = monitor, .identity = cpu_time};
}

std::optional<Sighting> WaitSurvey::look_at_park(const hotspot::JavaThread& thread, jobject object) {
  JNIEnv* jni = host_.jni;
  Sighting found{
      .way = Sighting::Way::kParked, .thread = thread, .lock = synchronizers_->blocker_of(jni, object)};
  if (!found.lock || (idle_blocker_ && jni->IsSameObject(*found.lock, *idle_blocker_) == JNI_TRUE)) {
    return std::nullopt;
  }
  if (LocalRef lock = synchronizers_->lock_of_condition(jni, *found.lock)) {
    // A signal moves the thread's node to the lock's queue, and leaves the thread asleep.
    const Queue& queue = queue_of(*lock);
    if (queue.empty()) idle_blocker_ = std::move(found.lock);
    const auto node = queue.find(thread.address);
    if (node == queue.end()) return std::nullopt;
    found.identity = node->second;
    found.way = Sighting::Way::kSignalled;
    found.lock = std::move(lock);
  }
  const auto kind = synchronizers_->kind_of(jni, *found.lock);
  if (!kind) idle_blocker_ = std::move(found.lock);
  if (!kind || (synchronizers_->state_of(jni, object) & JVMTI_THREAD_STATE_PARKED) == 0) return std::nullopt;
  found.kind = *kind;
  if (found.way == Sighting::Way::kParked) found.identity = identity_hash(host_.jvmti, *found.lock);
  return found;
}

const WaitSurvey::Queue& WaitSurvey::queue_of(jobject lock) {
  const auto [queue, is_new] = queues_.try_emplace(identity_hash(host_.jvmti, lock));
  Queue& nodes = queue->second;
  if (is_new) {
    synchronizers_->for_each_queued(host_.jni, lock, [&](jobject node, jobject waiter) {
      if (const auto java = host_.vm.java_thread_of(host_.jni, waiter)) {
        nodes[java->address] = identity_hash(host_.jvmti, node);
      }
    });
  }
  return nodes;
}

std::string WaitSurvey::class_of(const Sighting& sighting) const {
  if (sighting.is_for_monitor()) return hotspot::class_of_monitor(host_.vm.layout(), sighting.monitor);
  const LocalRef type(host_.jni, host_.jni->GetObjectClass(*sighting.lock));
  return std::string(ClassName(host_.jvmti, static_cast<jclass>(*type)).view());
}

}  // namespace belay::sources
