#include "agent/sources/lock/thread_objects.h"

#include "agent/plumbing/jni_support.h"

namespace belay::sources {

LocalRef ThreadObjects::of(const hotspot::JavaThread& thread) {
  if (!thread.has_anchor) return {};
  const Key key(thread.address, thread.id);
  auto found = objects_.find(key);
  if (found != objects_.end()) {
    if (found->second == nullptr) return {};
    LocalRef object(host_.jni, host_.jni->NewLocalRef(found->second));
    if (object && host_.vm.java_thread_of(host_.jni, *object)) return object;
    // A native thread that attaches again keeps its id, and often its address.
    host_.jni->DeleteWeakGlobalRef(found->second);
    objects_.erase(found);
  }
  if (std::exchange(listed_, true)) return {};
  list();
  jweak listed = objects_.try_emplace(key, nullptr).first->second;
  return {host_.jni, listed == nullptr ? nullptr : host_.jni->NewLocalRef(listed)};
}

void ThreadObjects::clear() {
  for (const auto& [key, object] : std::exchange(objects_, {})) {
    if (object != nullptr) host_.jni->DeleteWeakGlobalRef(object);
  }
}

void ThreadObjects::list() {
  JNIEnv* jni = host_.jni;
  const LocalFrame frame(jni);
  const std::vector<jthread> threads = all_threads(host_.jvmti);
  if (threads.empty()) return;
  // Or -Xcheck:jni would warn of the references that JVMTI has just made.
  if (jni->EnsureLocalCapacity(static_cast<jint>(threads.size())) != JNI_OK) threw(jni);
  std::map<Key, jweak> alive;
  for (jthread thread : threads) {
    const auto java = host_.vm.java_thread_of(jni, thread);
    if (!java) continue;
    const Key key(java->address, java->id);
    auto known = objects_.extract(key);
    alive[key] = known && known.mapped() != nullptr ? known.mapped() : jni->NewWeakGlobalRef(thread);
    threw(jni);
  }
  for (const auto& [key, object] : objects_) {
    const auto hidden = object == nullptr ? host_.vm.java_thread_at(key.first) : std::nullopt;
    if (hidden && hidden->id == key.second) alive[key] = nullptr;
  }
  clear();
  objects_ = std::move(alive);
}

}  // namespace belay::sources
