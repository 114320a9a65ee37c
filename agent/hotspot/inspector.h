#pragma once

// Reads the JDK's classes where the JVM keeps them. JNI's own look-ups would initialize them, do not know the
// fields that the JVM adds, and from JDK 26 do not lead to a Method (JDK-8268406).

#include <jni.h>

#include <string_view>

#include "agent/hotspot/layout.h"
#include "agent/hotspot/tables.h"

namespace belay::hotspot {

// It makes local references. What is not found is zero or kAbsent.
class Inspector {
 public:
  Inspector(JNIEnv* jni, void* libjvm, const Tables& tables, const Layout& layout);

  Address klass(const char* name);
  Address unsafe_klass() { return klass_of_mirror(unsafe_class_); }

  // The address of one of a Klass's own fields.
  Address in(Address klass, std::string_view row) const;
  // Of a field in an instance. It needs JDK 21.
  int offset(Address klass, std::string_view name) const;
  Address method(Address klass, std::string_view name) const;
  // For an instance, its size, with flags in the low bits. For an array, the third byte is its header's size.
  int shape(Address klass) const;

 private:
  using FindClass = jclass (*)(JNIEnv*, const char*);

  jclass find_class(const char* name);
  Address klass_of_mirror(jclass mirror);

  JNIEnv* jni_;
  const Tables& tables_;
  const Layout& layout_;
  FindClass find_;
  jclass unsafe_class_ = nullptr;
  jobject unsafe_ = nullptr;
  jmethodID get_long_ = nullptr;
};

}  // namespace belay::hotspot
