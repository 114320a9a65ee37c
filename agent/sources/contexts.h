#pragma once

// What the application has said that its threads are doing.

#include <jni.h>
#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "agent/hotspot/layout.h"
#include "agent/resident/tables.h"
#include "agent/sources/jvm_handles.h"

namespace belay::sources {

using Context = resident::ContextInForce;

class Contexts {
 public:
  Contexts(const resident::ResidentTable& resident, const hotspot::Layout& layout)
      : resident_(resident), layout_(layout) {}

  // Signal-safe. False when there is none, or in doubt.
  // Of the virtual thread that is mounted there, if one is. Thread zero is the caller, and `java_thread` is
  // zero for one that Java does not know.
  bool of_thread(pid_t thread, Address java_thread, Context& context) const;
  bool of_virtual(uint64_t id, Context& context) const;
  // False where only the heap tells which virtual thread is mounted.
  bool are_read_without_faults() const;
  // Once that has been true. The caller cannot have mounted one since.
  bool of_caller_without_faults(Address java_thread, Context& context) const {
    return of_thread(0, layout_.keeps_mounted_id() ? java_thread : Address(), context);
  }

  // For the worker. The ids of the virtual threads that have been in a span for longest. It makes no call
  // into the JVM.
  std::vector<uint64_t> virtual_in_spans(size_t most) const;
  LocalRef virtual_thread(JNIEnv* jni, uint64_t id) const;  // One of those, or null.

 private:
  const resident::ResidentTable& resident_;
  const hotspot::Layout& layout_;
};

}  // namespace belay::sources
