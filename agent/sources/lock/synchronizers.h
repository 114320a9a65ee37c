#pragma once

#include <jni.h>
#include <jvmti.h>

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "agent/hotspot/lock_owner.h"
#include "agent/sources/jvm_handles.h"

namespace belay::sources {

// What the private fields of java.util.concurrent say of threads and locks. It reads through JNI, so any
// collector will do. Immutable, and never to be freed while a thread may use it. No argument may be null.
class Synchronizers {
 public:
  // Null if this JDK's classes are not as expected.
  static std::unique_ptr<Synchronizers> learn(JNIEnv* jni, jvmtiEnv* jvmti);

  uint64_t id_of(JNIEnv* jni, jobject thread) const { return jni->GetLongField(thread, id_); }
  jint state_of(JNIEnv* jni, jobject thread) const;  // JVMTI's bits.
  LocalRef blocker_of(JNIEnv* jni, jobject thread) const;

  // Empty unless a park on it is a wait for a lock. One on a condition, a latch or a queue is idleness.
  std::optional<hotspot::Lock::Kind> kind_of(JNIEnv* jni, jobject blocker) const;
  // Null for any other blocker.
  LocalRef lock_of_condition(JNIEnv* jni, jobject blocker) const;

  // A thread has one node in a lock's queue for the whole of a wait. This gives it while the thread is first.
  LocalRef node_if_first(JNIEnv* jni, jobject lock, jobject thread) const;
  bool queue_is_empty(JNIEnv* jni, jobject lock) const;
  void for_each_queued(JNIEnv* jni, jobject lock, size_t most,
                       const std::function<void(jobject node, jobject thread)>& visit) const;

 private:
  class Finder;

  // A class that keeps a queue of waiters.
  struct Family {
    jclass type;
    jfieldID head, tail, next, previous, thread;
    // The rest is null for StampedLock.
    jclass condition;
    jfieldID lock_of_condition;
    const char* try_acquire_type;
    jmethodID try_acquire;
  };

  const Family* family_of(JNIEnv* jni, jobject lock) const;
  bool has_exclusive_mode(JNIEnv* jni, jobject synchronizer) const;

  jvmtiEnv* jvmti_ = nullptr;
  jfieldID blocker_ = nullptr;
  jfieldID fields_holder_ = nullptr;  // From JDK 19, a thread's state is in another object.
  jfieldID state_ = nullptr;
  jfieldID id_ = nullptr;
  jclass ownable_ = nullptr;
  jclass lock_interface_ = nullptr;
  std::array<Family, 2> queued_{};
  Family stamped_{};
  std::array<std::pair<jclass, std::optional<hotspot::Lock::Kind>>, 4> standard_{};
};

}  // namespace belay::sources
