#include "agent/hotspot/objects.h"

#include "agent/hotspot/flags.h"
#include "agent/hotspot/method.h"
#include "agent/plumbing/jni_support.h"

namespace belay::hotspot {
namespace {

// The id of an instance field is its offset above two tag bits.
int offset_of(jfieldID field) { return static_cast<int>(Address::of(field).value() >> 2); }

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

Address klass_of(Reader<SafeAccess>& read, const Layout::Objects& objects, Address object, uint64_t mark) {
  constexpr int kKlassShiftInMark = 42;
  if (objects.klass_shift == kAbsent) return read.word(object.word(1));
  const uint64_t narrow =
      objects.klass_in_mark ? mark >> kKlassShiftInMark : read.get<uint32_t>(object.word(1));
  return objects.klass_base + static_cast<int64_t>(narrow << objects.klass_shift);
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
  jclass ownable = jni->FindClass("java/util/concurrent/locks/AbstractOwnableSynchronizer");
  jfieldID owner =
      ownable == nullptr ? nullptr : jni->GetFieldID(ownable, "exclusiveOwnerThread", "Ljava/lang/Thread;");
  if (threw(jni) || owner == nullptr) return {};
  const bool narrow_klass = flag_value<bool>(tables, "UseCompressedClassPointers").value_or(true);
  return {
      .known = true,
      .readable = !is_on("UseZGC") && !is_on("UseShenandoahGC"),
      .colored = is_on("UseZGC") && flag_value<bool>(tables, "ZGenerational").value_or(java_version >= 24),
      .oop_base = static_value<Address>(*base),
      .oop_shift = is_on("UseCompressedOops") ? static_value<int32_t>(*shift) : kAbsent,
      .java_thread = offset_of(eetop),
      .exclusive_owner = offset_of(owner),
      .klass_base = static_value<Address>(*klass_base),
      .klass_shift = narrow_klass ? static_value<int32_t>(*klass_shift) : kAbsent,
      .klass_in_mark = is_on("UseCompactObjectHeaders"),
      .monitor_in_mark = !is_on("UseObjectMonitorTable"),
      .collecting = tables.heap_field({"CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active"})};
}

// The mark word confirms that the object is still there.
std::string class_of_monitor(const Layout& layout, Address monitor) {
  Reader<SafeAccess> read;
  const Address object = object_of_monitor(read, layout, monitor);
  const uint64_t mark = read_mark(read, object);
  const bool confirmed = layout.objects.monitor_in_mark ? mark == (monitor.value() | kMarkOfMonitor)
                                                        : (mark & 3) == kMarkOfMonitor;
  if (!confirmed) return {};
  const Text text = class_name(read, layout, klass_of(read, layout.objects, object, mark));
  std::string name(text.size, '\0');
  read.copy(text.bytes, name.data(), name.size());
  return read_mark(read, object) == mark && !read.failed() ? name : std::string();
}

}  // namespace belay::hotspot
