#pragma once

#include <jni.h>

#include <optional>
#include <string>

#include "agent/plumbing/jni_support.h"
#include "agent/plumbing/text.h"

namespace belay::control {

// A series of calls into Java, whose first exception is kept. Those after it do nothing, and give null.
class JavaCalls {
 public:
  explicit JavaCalls(JNIEnv* jni) : jni_(jni), frame_(jni, kMostReferences) {}

  const std::optional<std::string>& failure() const { return failure_; }

  jobject make(const char* type, const char* descriptor, auto... arguments) {
    jclass found = find(type);
    jmethodID method = found == nullptr ? nullptr : checked(jni_->GetMethodID(found, "<init>", descriptor));
    return method == nullptr ? nullptr : checked(jni_->NewObject(found, method, arguments...));
  }
  jobject call_static(const char* type, const char* name, const char* descriptor, auto... arguments) {
    jclass found = find(type);
    jmethodID method = found == nullptr ? nullptr : checked(jni_->GetStaticMethodID(found, name, descriptor));
    return method == nullptr ? nullptr : checked(jni_->CallStaticObjectMethod(found, method, arguments...));
  }
  jobject call(jobject object, const char* name, const char* descriptor, auto... arguments) {
    jmethodID method = method_of(object, name, descriptor);
    return method == nullptr ? nullptr : checked(jni_->CallObjectMethod(object, method, arguments...));
  }
  // For a void method, or a boolean one whose result is not wanted.
  void run(jobject object, const char* name, const char* descriptor, auto... arguments) {
    if (jmethodID method = method_of(object, name, descriptor)) {
      std::string_view(descriptor).ends_with('Z')
          ? (void)jni_->CallBooleanMethod(object, method, arguments...)
          : jni_->CallVoidMethod(object, method, arguments...);
      checked(method);
    }
  }
  jlong long_of(jobject object, const char* name) {
    jmethodID method = method_of(object, name, "()J");
    return method == nullptr ? 0 : checked(jni_->CallLongMethod(object, method));
  }
  // Calls visit(element) for each of a java.util.Collection.
  void for_each(jobject collection, auto visit) {
    auto* all = static_cast<jobjectArray>(call(collection, "toArray", "()[Ljava/lang/Object;"));
    for (jsize i = 0; all != nullptr && i < jni_->GetArrayLength(all); ++i) {
      const LocalFrame frame(jni_);
      visit(jni_->GetObjectArrayElement(all, i));
    }
  }

  // By way of bytes, since NewStringUTF misreads characters beyond the BMP.
  jobject string(const std::string& text) {
    const auto size = static_cast<jsize>(text.size());
    jbyteArray bytes = failure_ ? nullptr : checked(jni_->NewByteArray(size));
    if (bytes == nullptr) return nullptr;
    jni_->SetByteArrayRegion(bytes, 0, size, reinterpret_cast<const jbyte*>(text.data()));
    return make("java/lang/String", "([BLjava/lang/String;)V", bytes, checked(jni_->NewStringUTF("UTF-8")));
  }
  jobject path(const std::string& name) {
    return call(make("java/io/File", "(Ljava/lang/String;)V", string(name)), "toPath",
                "()Ljava/nio/file/Path;");
  }
  std::string text_of(jobject object) {
    auto* text = static_cast<jstring>(call(object, "toString", "()Ljava/lang/String;"));
    const char* chars = text == nullptr ? nullptr : checked(jni_->GetStringUTFChars(text, nullptr));
    if (chars == nullptr) return {};
    std::string copy = to_utf8(chars);
    jni_->ReleaseStringUTFChars(text, chars);
    return copy;
  }
  jclass find(const char* type) { return failure_ ? nullptr : checked(jni_->FindClass(type)); }

 private:
  static constexpr jint kMostReferences = 256;

  jmethodID method_of(jobject object, const char* name, const char* descriptor) {
    if (failure_ || object == nullptr) return nullptr;
    return checked(jni_->GetMethodID(jni_->GetObjectClass(object), name, descriptor));
  }

  template <typename T>
  T checked(T result) {
    if (jni_->ExceptionCheck() == JNI_FALSE) return result;
    jthrowable thrown = jni_->ExceptionOccurred();
    jni_->ExceptionClear();
    // With a full heap, describing it throws too.
    if (!std::exchange(describing_, true)) {
      const std::string text = printable(text_of(thrown));
      failure_ = text.empty() ? "it threw an exception" : text;
    }
    return {};
  }

  JNIEnv* jni_;
  LocalFrame frame_;
  std::optional<std::string> failure_;
  bool describing_ = false;
};

}  // namespace belay::control
