#include "agent/sources/lock/park_survey.h"

namespace belay::sources {

void ParkSurvey::end_round() {
  queues_.clear();
  idle_blocker_ = {};
}

std::optional<ParkSurvey::Park> ParkSurvey::look_at(jobject thread) {
  JNIEnv* jni = host_.jni;
  LocalRef blocker = synchronizers_.blocker_of(jni, thread);
  if (!blocker || (idle_blocker_ && jni->IsSameObject(*blocker, *idle_blocker_) == JNI_TRUE))
    return std::nullopt;
  // A signal moves the thread's node to the lock's queue, and leaves the thread asleep.
  LocalRef outer = synchronizers_.lock_of_condition(jni, *blocker);
  const bool signalled = static_cast<bool>(outer);
  const bool unqueued = signalled && synchronizers_.queue_is_empty(jni, *outer);
  const auto kind = unqueued ? std::nullopt : synchronizers_.kind_of(jni, signalled ? *outer : *blocker);
  if (!kind) {
    idle_blocker_ = std::move(blocker);
    return std::nullopt;
  }
  if (signalled && node_of(*outer, thread) == 0) return std::nullopt;
  return Park{std::move(signalled ? outer : blocker), *kind, signalled};
}

uint32_t ParkSurvey::node_of(jobject lock, jobject thread) {
  const Queue& queue = queue_of(lock);
  const auto node = queue.find(synchronizers_.id_of(host_.jni, thread));
  return node == queue.end() ? 0 : node->second;
}

const ParkSurvey::Queue& ParkSurvey::queue_of(jobject lock) {
  constexpr size_t kMostNodes = 1 << 14;
  const auto [queue, is_new] = queues_.try_emplace(identity_hash(host_.jvmti, lock));
  Queue& nodes = queue->second;
  if (is_new) {
    synchronizers_.for_each_queued(host_.jni, lock, kMostNodes, [&](jobject node, jobject waiter) {
      nodes[synchronizers_.id_of(host_.jni, waiter)] = identity_hash(host_.jvmti, node);
    });
  }
  return nodes;
}

std::string ParkSurvey::class_of(jobject lock) const {
  const LocalRef type(host_.jni, host_.jni->GetObjectClass(lock));
  return std::string(ClassName(host_.jvmti, static_cast<jclass>(*type)).view());
}

}  // namespace belay::sources
