#pragma once

#include <jvmti.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/plumbing/jni_support.h"
#include "agent/schema/traced_methods.h"
#include "safety/result.h"

namespace belay::sources {

// The classes that the JVM has now, which stay loaded while this lives. For the worker.
class LoadedClasses {
 public:
  static constexpr size_t kMostInOnePause = 200;

  struct Class {
    jclass type;
    std::string name;
  };
  struct Declared {
    std::string name;
    std::string descriptor;
    bool has_code;
  };

  LoadedClasses(jvmtiEnv* jvmti, JNIEnv* jni);

  const std::vector<Class>& all() const { return all_; }
  // Nothing until the class is linked. It makes jmethodIDs, which the JVM never frees, so it is only for
  // classes that a pattern names.
  std::optional<std::vector<Declared>> methods_of(jclass type) const;

  // Fails if tracing these would stall the JVM, or if one names a class that has no such method.
  Status check(std::span<const TracePattern> patterns) const;
  // " Did you mean ...?" or nothing, for a pattern that fits no method.
  std::string near_matches(const TracePattern& pattern) const;

 private:
  std::string near_classes(const TracePattern& pattern) const;
  std::string near_methods(const TracePattern& pattern, const Class& owner) const;

  jvmtiEnv* jvmti_;
  JNIEnv* jni_;
  LocalFrame frame_;
  std::vector<Class> all_;
};

}  // namespace belay::sources
