#pragma once

// Who has which slot of the table. A platform thread keeps its slot until it ends. The JVM does not say when
// a virtual thread ends, so that keeps one only while it has a context, and is looked for among the dead.

#include "agent/resident/contexts/table.h"

namespace belay::resident {

inline constexpr size_t kNoSlot = ContextTable::kSlots;

// The calling thread.
struct Caller {
  JNIEnv* jni;  // These two may be null for a platform thread.
  jobject thread;
  uint64_t key;

  static Caller platform(JNIEnv* jni);  // It makes no system call.
  static Caller find(JNIEnv* jni);
};

// kNoSlot if the key has none.
inline size_t slot_of(uint64_t key) {
  const ContextTable* table = context_table.load();
  return table == nullptr ? kNoSlot : table->find(key);
}
// The caller's slot, taken now if need be. kNoSlot, and counted, if there is no room.
size_t take_slot(const Caller& caller);
// For the slot's owner.
void leave_slot_if_idle(JNIEnv* jni, size_t slot);

// As in ResidentTable.
bool set_context(const ThreadContext* context);
bool edit_context(const Caller& caller, void* argument, ContextEdit edit);
void list_virtual_spans(void* argument, VirtualSpanVisit visit);
jobject find_virtual_thread(JNIEnv* jni, uint64_t id);
void sweep_contexts(JNIEnv* jni);

}  // namespace belay::resident
