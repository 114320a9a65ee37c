#include "agent/sources/virtual/busy_locks.h"

#include <algorithm>
#include <vector>

#include "agent/resident/clock.h"

namespace belay::sources {

BusyLocks::~BusyLocks() {
  for (const auto& [hash, busy] : locks_) host_.jni->DeleteWeakGlobalRef(busy.lock);
}

void BusyLocks::add(jobject lock, uint32_t hash, uint64_t now) {
  constexpr size_t kMostLocks = 32;
  if (const auto known = locks_.find(hash); known != locks_.end()) {
    known->second.last_awaited = now;
    return;
  }
  if (locks_.size() == kMostLocks) {
    const auto quietest =
        std::ranges::min_element(locks_, {}, [](const auto& one) { return one.second.last_awaited; });
    if (quietest->second.last_awaited == now) return;
    host_.jni->DeleteWeakGlobalRef(quietest->second.lock);
    locks_.erase(quietest);
  }
  if (jweak weak = host_.jni->NewWeakGlobalRef(lock)) locks_[hash] = {weak, now};
}

void BusyLocks::for_each_waiter(size_t most, uint64_t now, const std::function<void(jobject thread)>& visit) {
  constexpr uint64_t kForgottenAfter = 60 * resident::kNanosPerSecond;
  JNIEnv* jni = host_.jni;
  std::vector<LocalRef> waiters;
  for (auto next = locks_.begin(); next != locks_.end();) {
    Busy& busy = next->second;
    const LocalRef lock(jni, jni->NewLocalRef(busy.lock));
    const size_t before = waiters.size();
    if (lock) {
      synchronizers_.for_each_queued(jni, *lock, most - before + 2, [&](jobject /*node*/, jobject thread) {
        waiters.emplace_back(jni, jni->NewLocalRef(thread));
      });
    }
    busy.visited = waiters.size() <= most;
    if (!busy.visited) waiters.resize(before);
    const bool forgotten = !lock || now - busy.last_awaited > kForgottenAfter;
    if (forgotten) jni->DeleteWeakGlobalRef(busy.lock);
    next = forgotten ? locks_.erase(next) : std::next(next);
  }
  for (const LocalRef& waiter : waiters) visit(*waiter);
}

// Not every waiter is in the queue: a StampedLock keeps its readers beside it.
bool BusyLocks::visited_queue_of(jobject thread, jobject lock, uint32_t hash, size_t most) const {
  const auto known = locks_.find(hash);
  if (known == locks_.end() || !known->second.visited) return false;
  bool queued = false;
  synchronizers_.for_each_queued(host_.jni, lock, most, [&](jobject /*node*/, jobject waiter) {
    queued = queued || host_.jni->IsSameObject(waiter, thread) == JNI_TRUE;
  });
  return queued;
}

}  // namespace belay::sources
