#include "agent/resident/contexts/slots.h"

#include <pthread.h>
#include <sys/mman.h>

#include "agent/plumbing/jni_support.h"
#include "agent/resident/clock.h"
#include "agent/resident/contexts/pyroscope.h"
#include "agent/resident/contexts/tallies.h"
#include "agent/resident/environment.h"
#include "safety/mapping.h"

namespace belay::resident {
namespace {

constexpr uint64_t kBeingFreed = kVirtualKey - 1;  // As an owner.

// An Object[] with the Thread of each slot that a virtual thread has.
constinit std::atomic<jobjectArray> virtual_threads{nullptr};
constinit std::atomic<jmethodID> is_alive{nullptr};
constinit std::atomic<jfieldID> thread_id{nullptr};
constinit std::atomic<uint64_t> none_dead_until{0};
constinit std::atomic<size_t> swept_to{0};
constinit pthread_once_t thread_end_once = PTHREAD_ONCE_INIT;
constinit pthread_key_t thread_end = 0;
constinit bool has_thread_end = false;

ContextTable* make_table() {
  ContextTable* table = context_table.load();
  if (table != nullptr) return table;
  const Result<std::byte*> memory = reserve_for_good(sizeof(ContextTable));
  if (!memory) return nullptr;
  if (!context_table.compare_exchange_strong(table, reinterpret_cast<ContextTable*>(*memory)))
    munmap(*memory, sizeof(ContextTable));
  return context_table.load();
}

bool prepare_for_virtual_threads(JNIEnv* jni) {
  if (virtual_threads.load() != nullptr) return true;
  const LocalFrame frame(jni);
  jclass type = jni->FindClass("java/lang/Thread");
  if (threw(jni)) return false;
  is_alive.store(jni->GetMethodID(type, "isAlive", "()Z"));
  if (threw(jni)) return false;
  thread_id.store(jni->GetFieldID(type, "tid", "J"));
  if (threw(jni)) return false;
  jobject local = jni->NewObjectArray(ContextTable::kSlots, jni->GetSuperclass(type), nullptr);
  auto* array = threw(jni) ? nullptr : static_cast<jobjectArray>(jni->NewGlobalRef(local));
  if (jobjectArray none = nullptr; !virtual_threads.compare_exchange_strong(none, array))
    jni->DeleteGlobalRef(array);
  return virtual_threads.load() != nullptr;
}

// A local reference; null if the slot has changed hands.
jobject thread_in(JNIEnv* jni, size_t slot, uint64_t key) {
  jobject thread = jni->GetObjectArrayElement(virtual_threads.load(), static_cast<jsize>(slot));
  if (thread == nullptr || (kVirtualKey | jni->GetLongField(thread, thread_id.load())) == key) return thread;
  jni->DeleteLocalRef(thread);
  return nullptr;
}

void free_slot(JNIEnv* jni, ContextTable& table, size_t slot) {
  if (jni != nullptr) jni->SetObjectArrayElement(virtual_threads.load(), static_cast<jsize>(slot), nullptr);
  table.vacate(slot);
}

bool free_if_dead(JNIEnv* jni, ContextTable& table, size_t slot) {
  uint64_t key = table.owners[slot].load();
  jobject thread = key >= kVirtualKey ? thread_in(jni, slot, key) : nullptr;
  if (thread == nullptr) return false;
  const bool alive = jni->CallBooleanMethod(thread, is_alive.load()) == JNI_TRUE;
  const bool dead = !threw(jni) && !alive;
  jni->DeleteLocalRef(thread);
  if (!dead || !table.owners[slot].compare_exchange_strong(key, kBeingFreed)) return false;
  free_slot(jni, table, slot);
  return true;
}

// A context that a thread never cleared must not pass to the next one with its id. False if it might.
bool leave_slot_at_thread_end(ContextTable& table) {
  pthread_once(&thread_end_once, [] {
    has_thread_end = pthread_key_create(&thread_end, [](void* of) {
                       const size_t slot = slot_of(Caller::platform(nullptr).key);
                       if (slot != kNoSlot) free_slot(nullptr, *static_cast<ContextTable*>(of), slot);
                     }) == 0;
  });
  return has_thread_end && pthread_setspecific(thread_end, &table) == 0;
}

// The table grows only when the dead have no room to give.
bool make_room(ContextTable& table, const Caller& caller) {
  constexpr uint64_t kRestWhenFull = kNanosPerSecond / 1000;
  size_t top = table.top_level.load();
  const bool can_grow = top + 1 < ContextTable::kLevels;
  if (!can_grow && now() < none_dead_until.load()) return false;
  const auto dead = [&](size_t slot, size_t) { return free_if_dead(caller.jni, table, slot); };
  if (caller.jni != nullptr && table.probe(caller.key, dead) != kNoSlot) return true;
  if (can_grow) table.top_level.compare_exchange_strong(top, top + 1);
  if (!can_grow) none_dead_until.store(now() + kRestWhenFull);
  return can_grow;
}

}  // namespace

Caller Caller::platform(JNIEnv* jni) {
  // The C library has the thread's kernel id at hand, and the kernel names a thread's clock after it.
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return {.jni = jni, .thread = nullptr, .key = static_cast<uint32_t>(~(clock >> 3))};
}

Caller Caller::find(JNIEnv* jni) {
  if (jni->GetVersion() < kJniWithVirtualThreads) return platform(jni);
  jthread thread = nullptr;
  const bool known = environment.load()->GetCurrentThread(&thread) == JVMTI_ERROR_NONE;
  if (known && !is_virtual_thread(jni, thread)) return platform(jni);
  // No thread has id zero, so one that cannot be told is refused.
  const jlong id =
      known && prepare_for_virtual_threads(jni) ? jni->GetLongField(thread, thread_id.load()) : 0;
  return {.jni = jni, .thread = thread, .key = kVirtualKey | id};
}

size_t take_slot(const Caller& caller) {
  size_t slot = slot_of(caller.key);
  if (slot != kNoSlot) return slot;
  const bool is_virtual = caller.key >= kVirtualKey;
  ContextTable* table = make_table();
  if (table != nullptr && caller.key != kVirtualKey &&
      (is_virtual ? prepare_for_virtual_threads(caller.jni) : leave_slot_at_thread_end(*table))) {
    slot = table->claim(caller.key);
    for (size_t tries = 0; slot == kNoSlot && tries < 64 && make_room(*table, caller); ++tries)
      slot = table->claim(caller.key);
  }
  if (slot == kNoSlot) add_to(Tally::kRefused);
  if (slot != kNoSlot && is_virtual)
    caller.jni->SetObjectArrayElement(virtual_threads.load(), static_cast<jsize>(slot), caller.thread);
  return slot;
}

void leave_slot_if_idle(JNIEnv* jni, size_t slot) {
  ContextTable& table = *context_table.load();
  if (table.owners[slot].load() >= kVirtualKey && table.span_words[slot].load() == 0 &&
      table.scopes[slot].cell.empty()) {
    free_slot(jni, table, slot);
  }
}

bool edit_context(const Caller& caller, void* argument, ContextEdit edit) {
  ThreadContext context{};
  size_t slot = slot_of(caller.key);
  if (slot != kNoSlot) context_table.load()->scopes[slot].cell.read(context);
  const auto labels = context.labels;
  edit(argument, &context);
  if (slot == kNoSlot && context == ThreadContext{}) return true;
  if (slot == kNoSlot) slot = take_slot(caller);
  if (slot == kNoSlot) return false;
  ContextTable::Scopes& scopes = context_table.load()->scopes[slot];
  // Whoever reads it must also see that the slot has changed hands.
  if (context.labels != labels)
    scopes.pyroscope_id.store(pyroscope_id_of(caller.jni, context), std::memory_order_release);
  scopes.cell.write(context);
  leave_slot_if_idle(caller.jni, slot);
  return true;
}

bool set_context(const ThreadContext* context) {
  return edit_context(Caller::platform(nullptr), &context, [](void* wanted, ThreadContext* own) {
    *own = **static_cast<const ThreadContext**>(wanted);
  });
}

void list_virtual_spans(void* argument, VirtualSpanVisit visit) {
  ContextTable* table = context_table.load();
  for (size_t level = 0; table != nullptr && level < ContextTable::kLevels; ++level) {
    std::atomic<bool>& may_have = table->may_have_virtual[level];
    // Cleared first: a thread that claims a slot meanwhile is either seen, or sets it again.
    if (!may_have.load() || !may_have.exchange(false)) continue;
    const auto ticks = static_cast<uint32_t>(now() >> ContextTable::kTickBits);
    bool any = false;
    for (size_t slot = ContextTable::first_of(level); slot < ContextTable::first_of(level + 1); ++slot) {
      const uint64_t key = table->owners[slot].load();
      if (key < kVirtualKey) continue;
      any = true;
      const uint64_t word = table->span_words[slot].load(std::memory_order_relaxed);
      const auto age = static_cast<int32_t>(ticks - static_cast<uint32_t>(word >> 32));
      if (word != 0)
        visit(argument, key - kVirtualKey, uint64_t(std::max(age, 0)) << ContextTable::kTickBits);
    }
    if (any) may_have.store(true);
  }
}

jobject find_virtual_thread(JNIEnv* jni, uint64_t id) {
  const size_t slot = slot_of(kVirtualKey | id);
  return slot == kNoSlot ? nullptr : thread_in(jni, slot, kVirtualKey | id);
}

void sweep_contexts(JNIEnv* jni) {
  constexpr size_t kSlotsAtOnce = 2048;
  ContextTable* table = context_table.load();
  if (table == nullptr || virtual_threads.load() == nullptr) return;
  const size_t open = ContextTable::first_of(table->top_level.load() + 1);
  const size_t count = std::min(open, kSlotsAtOnce);
  const size_t first = swept_to.fetch_add(count);
  for (size_t i = 0; i < count; ++i) free_if_dead(jni, *table, (first + i) % open);
}

}  // namespace belay::resident
