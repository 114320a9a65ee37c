#pragma once

// Owners of what JNI and JVMTI hand out.

#include <jvmti.h>

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace belay::sources {

// Owns a string that JVMTI allocated.
class JvmtiText {
 public:
  explicit JvmtiText(jvmtiEnv* jvmti, char* text = nullptr) : jvmti_(jvmti), text_(text) {}
  JvmtiText(const JvmtiText&) = delete;
  JvmtiText& operator=(const JvmtiText&) = delete;
  ~JvmtiText() { jvmti_->Deallocate(reinterpret_cast<unsigned char*>(text_)); }

  char** out() { return &text_; }
  std::string_view view() const { return text_ == nullptr ? std::string_view() : text_; }

 private:
  jvmtiEnv* jvmti_;
  char* text_;
};

// A class's name as the JVM spells it: java/lang/String, or [B.
class ClassName {
 public:
  ClassName(jvmtiEnv* jvmti, jclass type) : signature_(jvmti) {
    jvmti->GetClassSignature(type, signature_.out(), nullptr);
  }

  std::string_view view() const {
    const std::string_view signature = signature_.view();
    return signature.starts_with('L') ? signature.substr(1, signature.size() - 2) : signature;
  }

 private:
  JvmtiText signature_;
};

// Owns a local JNI reference, which may be null.
class LocalRef {
 public:
  LocalRef() = default;
  LocalRef(JNIEnv* jni, jobject object) : jni_(jni), object_(object) {}
  LocalRef(LocalRef&& other) noexcept : jni_(other.jni_), object_(std::exchange(other.object_, nullptr)) {}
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
