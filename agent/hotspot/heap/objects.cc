#include "agent/hotspot/heap/objects.h"

#include <algorithm>

#include "agent/hotspot/flags.h"
#include "agent/hotspot/method.h"
#include "agent/plumbing/jni_support.h"

namespace belay::hotspot {
namespace {

// The id of an instance field is its offset above two tag bits.
int offset_of(jfieldID field) { return static_cast<int>(Address::of(field).value() >> 2); }

int offset_of(JNIEnv* jni, const char* holder, const char* name, const char* type) {
  jfieldID field = find_field(jni, holder, name, type);
  return field == nullptr ? kAbsent : offset_of(field);
}

// A pause can move the object under one attempt. The JNI call of the next waits for its end.
bool reads_as_jni_does(JNIEnv* jni, jobject object, jfieldID field) {
  constexpr int kAttempts = 3;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Reader<SafeAccess> read;
    const Address expected(jni->GetLongField(object, field));
    if (read.word(read.word(Address::of(object)) + offset_of(field)) == expected) return true;
  }
  return false;
}

}  // namespace

Layout::Objects learn_objects(JNIEnv* jni, const Tables& tables, int java_version, jobject thread,
                              jfieldID eetop) {
  const auto is_on = [&](const char* flag) { return flag_value<bool>(tables, flag).value_or(false); };
  const auto base = tables.address(
      {"CompressedOops::_base", "CompressedOops::_narrow_oop._base", "Universe::_narrow_oop._base"});
  const auto shift = tables.address(
      {"CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", "Universe::_narrow_oop._shift"});
  const auto klass_base =
      tables.address({"CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base",
                      "Universe::_narrow_klass._base"});
  const auto klass_shift =
      tables.address({"CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift",
                      "Universe::_narrow_klass._shift"});
  if (!base || !shift || !klass_base || !klass_shift || !reads_as_jni_does(jni, thread, eetop)) return {};
  const int owner = offset_of(jni, "java/util/concurrent/locks/AbstractOwnableSynchronizer",
                              "exclusiveOwnerThread", "Ljava/lang/Thread;");
  const int blocker = offset_of(jni, "java/lang/Thread", "parkBlocker", "Ljava/lang/Object;");
  const int thread_object = tables.offset({"JavaThread::_threadObj"}).value_or(kAbsent);
  if (std::min({owner, blocker, thread_object}) < 0) return {};

  const char* const read_write = "java/util/concurrent/locks/ReentrantReadWriteLock$Sync";
  const int int_state = offset_of(jni, read_write, "state", "I");

  using Mover = Layout::Mover;
  const bool generational =
      is_on("UseZGC") && flag_value<bool>(tables, "ZGenerational").value_or(java_version >= 24);
  const auto zgc = is_on("UseZGC") ? learn_zgc(tables, generational) : std::nullopt;
  const Address collecting =
      tables.heap_field({"CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active"});
  // Without its tables, as on JDK 11, a reference of ZGC's is right until its object moves.
  const bool always_followed = collecting && (zgc || !is_on("UseZGC"));
  const bool narrow_klass = flag_value<bool>(tables, "UseCompressedClassPointers").value_or(true);
  return {
      .known = true,
      .mover = generational               ? Mover::kGenerationalZgc
               : zgc                      ? Mover::kZgc
               : is_on("UseShenandoahGC") ? Mover::kShenandoah
                                          : Mover::kPauses,
      .zgc = zgc.value_or(Layout::Zgc{}),
      .oop_base = static_value<Address>(*base),
      .oop_shift = is_on("UseCompressedOops") ? static_value<int32_t>(*shift) : kAbsent,
      .thread_object = thread_object,
      .java_thread = offset_of(eetop),
      .park_blocker = blocker,
      .exclusive_owner = owner,
      .read_write_state = int_state != kAbsent ? int_state : offset_of(jni, read_write, "state", "J"),
      .state_is_long = int_state == kAbsent,
      .klass_base = static_value<Address>(*klass_base),
      .klass_shift = narrow_klass ? static_value<int32_t>(*klass_shift) : kAbsent,
      .klass_in_mark = is_on("UseCompactObjectHeaders"),
      .monitor_in_mark = !flag_value<bool>(tables, "UseObjectMonitorTable").value_or(java_version >= 28),
      .collecting = collecting,
      .collections = always_followed ? tables.heap_field({"CollectedHeap::_total_collections"}) : Address()};
}

// The mark word confirms that the object is still there.
std::string class_of_monitor(const Layout& layout, Address monitor) {
  Reader<SafeAccess> read;
  const Address object = object_of_monitor(read, layout, monitor);
  const uint64_t mark = object ? read.u64(object) : 0;
  const bool confirmed = layout.objects.monitor_in_mark ? mark == (monitor.value() | kMarkOfMonitor)
                                                        : (mark & 3) == kMarkOfMonitor;
  if (!confirmed) return {};
  const Text text = class_name(read, layout, klass_of(read, layout.objects, object, mark));
  std::string name(text.size, '\0');
  read.copy(text.bytes, name.data(), name.size());
  order_reads();
  return read.u64(object) == mark && !read.failed() ? name : std::string();
}

}  // namespace belay::hotspot
