#pragma once

#include <jni.h>

#include <cstddef>

namespace belay {

// Whether the last JNI call threw. The exception is dropped.
inline bool threw(JNIEnv* jni) {
  if (jni->ExceptionCheck() == JNI_FALSE) return false;
  jni->ExceptionClear();
  return true;
}

// Frees the local references made in its scope, which a thread that never returns to Java would keep.
class LocalFrame {
 public:
  explicit LocalFrame(JNIEnv* jni, jint capacity = 16)
      : jni_(jni), pushed_(jni->PushLocalFrame(capacity) == 0) {
    if (!pushed_) threw(jni);
  }
  LocalFrame(const LocalFrame&) = delete;
  LocalFrame& operator=(const LocalFrame&) = delete;
  ~LocalFrame() {
    if (pushed_) jni_->PopLocalFrame(nullptr);
  }

 private:
  JNIEnv* jni_;
  bool pushed_;
};

// Null if there is no such class or field. It initializes the class, and leaves a local reference to it.
inline jfieldID find_field(JNIEnv* jni, const char* holder, const char* name, const char* descriptor) {
  jclass type = jni->FindClass(holder);
  jfieldID field = threw(jni) ? nullptr : jni->GetFieldID(type, name, descriptor);
  return threw(jni) ? nullptr : field;
}

inline constexpr jint kJniWithVirtualThreads = 0x00130000;

// JNI's own function follows the last that JDK 17's header declares.
inline bool is_virtual_thread(JNIEnv* jni, jobject thread) {
  using IsVirtualThread = jboolean(JNICALL*)(JNIEnv*, jobject);
  const auto* functions = reinterpret_cast<const IsVirtualThread*>(jni->functions);
  const size_t index = (offsetof(JNINativeInterface_, GetModule) / sizeof(IsVirtualThread)) + 1;
  return jni->GetVersion() >= kJniWithVirtualThreads && functions[index](jni, thread) == JNI_TRUE;
}

template <typename Function>
bool bind_native(JNIEnv* jni, jclass type, const char* name, const char* descriptor, Function* function) {
  const JNINativeMethod method{const_cast<char*>(name), const_cast<char*>(descriptor),
                               reinterpret_cast<void*>(function)};
  jni->RegisterNatives(type, &method, 1);
  return !threw(jni);
}

}  // namespace belay
