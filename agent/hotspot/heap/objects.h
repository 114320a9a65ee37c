#pragma once

// Java objects, read without the JVM's help. The collector may move them at any time, so what is read is a
// guess until something else confirms it. The templates are signal-safe.

#include <jni.h>

#include <cstdint>
#include <optional>
#include <string>

#include "agent/hotspot/heap/zgc.h"
#include "agent/hotspot/layout.h"
#include "agent/hotspot/reader.h"

namespace belay::hotspot {

// `thread` is the caller's java.lang.Thread, and `eetop` its field that holds the JavaThread.
Layout::Objects learn_objects(JNIEnv* jni, const Tables& tables, int java_version, jobject thread,
                              jfieldID eetop);

// Where the object is now, given a reference of full width as it stands in the heap or in a global handle.
template <MemoryPolicy Memory>
[[gnu::noinline]] Address follow(Reader<Memory>& read, const Layout& layout, Address reference) {
  constexpr uint64_t kForwarded = 3;
  if (!reference) return {};
  switch (layout.objects.mover) {
    case Layout::Mover::kPauses:
      break;
    case Layout::Mover::kShenandoah:
      if (const uint64_t mark = read.u64(reference); (mark & kForwarded) == kForwarded && mark != kForwarded)
        return Address(mark - kForwarded);
      break;
    case Layout::Mover::kZgc:
      return ZgcReferences(read, layout.objects.zgc).follow_single(reference.value());
    case Layout::Mover::kGenerationalZgc:
      return ZgcReferences(read, layout.objects.zgc).follow_generational(reference.value());
  }
  return reference;
}

// Zero if `object` is.
template <MemoryPolicy Memory>
Address read_reference(Reader<Memory>& read, const Layout& layout, Address object, int field) {
  if (!object) return {};
  if (layout.objects.oop_shift == kAbsent) return follow(read, layout, read.word(object + field));
  const int64_t narrow = read.template get<uint32_t>(object + field);
  return narrow == 0 ? Address()
                     : follow(read, layout, layout.objects.oop_base + (narrow << layout.objects.oop_shift));
}

// What a global JNI reference or one of the JVM's own handles points to. The low bits tell its kind.
template <MemoryPolicy Memory>
Address read_handle(Reader<Memory>& read, const Layout& layout, Address handle) {
  return handle ? follow(read, layout, read.word(Address(handle.value() & ~uintptr_t{3}))) : Address();
}

// What a local JNI reference of the caller's points to. Each JNI call brings those up to date.
inline Address read_local(const Layout& layout, jobject local) {
  Reader<SafeAccess> read;
  const Address reference = local != nullptr ? read.word(Address::of(local)) : Address();
  return layout.objects.mover == Layout::Mover::kGenerationalZgc ? reference
                                                                 : follow(read, layout, reference);
}

// The java.lang.Thread that a JavaThread was started for.
template <MemoryPolicy Memory>
Address thread_object(Reader<Memory>& read, const Layout& layout, Address java_thread) {
  const Address field = read.word(java_thread + layout.objects.thread_object);
  // From JDK 16 it is a handle (JDK-8244997).
  return layout.java_version >= 16 ? read_handle(read, layout, field) : follow(read, layout, field);
}

// The object of an ObjectMonitor.
template <MemoryPolicy Memory>
Address object_of_monitor(Reader<Memory>& read, const Layout& layout, Address monitor) {
  if (!layout.objects.known || layout.monitor.object == kAbsent) return {};
  const Address field = read.word(monitor + layout.monitor.object);
  // From JDK 16 it is a weak handle (JDK-8247281).
  return layout.java_version >= 16 ? read_handle(read, layout, field) : follow(read, layout, field);
}

template <MemoryPolicy Memory>
Address klass_of(Reader<Memory>& read, const Layout::Objects& objects, Address object, uint64_t mark) {
  constexpr int kKlassShiftInMark = 42;
  if (objects.klass_shift == kAbsent) return read.word(object.word(1));
  const uint64_t narrow =
      objects.klass_in_mark ? mark >> kKlassShiftInMark : read.template get<uint32_t>(object.word(1));
  return objects.klass_base + static_cast<int64_t>(narrow << objects.klass_shift);
}

inline constexpr uint64_t kMarkOfMonitor = 2;

// As the JVM spells it. Empty if the object cannot be found just now.
std::string class_of_monitor(const Layout& layout, Address monitor);

// A JNI or JVMTI call made now would wait for the end of the pause.
inline bool collector_is_pausing(const Layout& layout) {
  return layout.objects.collecting && Reader<SafeAccess>().u8(layout.objects.collecting) != 0;
}

// Empty during a pause. While it stays the same, no collector has begun to move objects. One that works
// beside the application may go on moving them, and then a reference that is followed again leads elsewhere.
template <MemoryPolicy Memory>
std::optional<uint64_t> heap_stamp(Reader<Memory>& read, const Layout& layout) {
  const Layout::Objects& objects = layout.objects;
  if (!objects.collections) return std::nullopt;
  order_reads();  // After what the stamp confirms.
  const uint64_t colors = objects.zgc.stale_colors ? read.u64(objects.zgc.stale_colors) : 0;
  const uint64_t stamp = colors + read.template get<uint32_t>(objects.collections);
  order_reads();  // A pause is counted as it begins, so one that the count includes is seen next, or is over.
  const bool pausing = read.u8(objects.collecting) != 0;
  order_reads();  // Before what the next stamp will confirm.
  return pausing ? std::nullopt : std::optional(stamp);
}

}  // namespace belay::hotspot
