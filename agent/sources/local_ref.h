#pragma once

#include <jni.h>
#include <jvmti.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace belay::sources {

// Owns a local JNI reference, which may be null.
class LocalRef {
 public:
  LocalRef() = default;
  LocalRef(JNIEnv* jni, jobject object) : jni_(jni), object_(object) {}
  LocalRef(LocalRef&& other) noexcept : jni_(other.jni_), object_(other.release()) {}
  LocalRef& operator=(LocalRef&& other) noexcept {
    std::swap(jni_, other.jni_);
    std::swap(object_, other.object_);
    return *this;
  }
  ~LocalRef() {
    if (object_ != nullptr) jni_->DeleteLocalRef(object_);
  }

  explicit operator bool() const { return object_ != nullptr; }
  jobject operator*() const { return object_; }
  // It then lasts until the thread's native method returns.
  jobject release() { return std::exchange(object_, nullptr); }

 private:
  JNIEnv* jni_ = nullptr;
  jobject object_ = nullptr;
};

// Local references, for which the caller makes a frame. Empty if the JVM will not say.
inline std::vector<jthread> all_threads(jvmtiEnv* jvmti) {
  jint count = 0;
  jthread* listed = nullptr;
  if (jvmti->GetAllThreads(&count, &listed) != JVMTI_ERROR_NONE) return {};
  std::vector<jthread> threads(listed, listed + count);
  jvmti->Deallocate(reinterpret_cast<unsigned char*>(listed));
  return threads;
}

// Tells objects apart without keeping them. Zero for none.
inline uint32_t identity_hash(jvmtiEnv* jvmti, jobject object) {
  jint hash = 0;
  if (object != nullptr) jvmti->GetObjectHashCode(object, &hash);
  return static_cast<uint32_t>(hash);
}

}  // namespace belay::sources
