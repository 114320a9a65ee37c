#pragma once

// From any of this copy's entry points to the process's active backend, which may be another copy's.

#include <jni.h>

#include <functional>
#include <string>

#include "agent/resident/tables.h"
#include "safety/result.h"

namespace belay::control {

inline constexpr const char* kNoJvmText = "This process has no JVM that has started and offers JVMTI";

// `vm` matters only the first time in a process, and the caller must then be one of its threads.
// `starts` lets this copy's build take over from an idle backend that still has data.
Status with_backend(JavaVM* vm, bool starts, const std::function<void(const resident::BackendTable&)>& use);

struct Answer {
  resident::Verdict verdict;
  std::string bytes;  // The output, or the error.
};
Answer execute(JavaVM* vm, const std::string& options);

bool begins_afresh(const std::string& options);

}  // namespace belay::control
