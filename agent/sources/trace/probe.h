#pragma once

#include <jni.h>

#include <cstdint>

#include "safety/result.h"

namespace belay::sources {

// The library's side of BelayProbe.java. For the worker.
class Probe {
 public:
  static constexpr size_t kMostMethods = 4096;
  static constexpr uint32_t kMostShift = 24;
  static constexpr uint32_t kShortCallsPerReport = 256;
  using Record = jlong (*)(JNIEnv*, jobject, jint method, jlong start, jlong length, jint shift);

  static constexpr jlong rule(uint64_t least_ns, uint32_t shift) {
    constexpr uint64_t kLongest = UINT64_MAX >> 6;
    return static_cast<jlong>(((least_ns < kLongest ? least_ns : kLongest) << 5) | shift);
  }

  // Defines the classes unless some build has, and sends their calls to `record` from now on.
  Status bind(JNIEnv* jni, Record record);
  // The next call of each of the first methods is then timed, and fetches its rule.
  void clear_rules(JNIEnv* jni, size_t methods) const;

 private:
  jlongArray rules_ = nullptr;
};

}  // namespace belay::sources
