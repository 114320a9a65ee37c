#pragma once

// Java objects, read without the JVM's help. A pause may move them at any time, so what is read is a guess
// until something else confirms it.

#include <jni.h>

#include <cstdint>
#include <string>

#include "agent/hotspot/layout.h"
#include "agent/hotspot/reader.h"
#include "safety/platform/machine.h"
#include BELAY_FOR_PROCESSOR(colors)

namespace belay::hotspot {

// `thread` is the caller's java.lang.Thread, and `eetop` its field that holds the JavaThread.
Layout::Objects learn_objects(JNIEnv* jni, const Tables& tables, int java_version, jobject thread,
                              jfieldID eetop);

// Signal-safe.
template <MemoryPolicy Memory>
Address read_reference(Reader<Memory>& read, const Layout& layout, Address object, int field) {
  if (!object) return {};
  if (layout.objects.oop_shift == kAbsent) return read.word(object + field);
  const int64_t narrow = read.template get<uint32_t>(object + field);
  return narrow == 0 ? Address() : layout.objects.oop_base + (narrow << layout.objects.oop_shift);
}

// What a local or global JNI reference points to. Its low bits tell which it is. Signal-safe.
template <MemoryPolicy Memory>
Address read_handle(Reader<Memory>& read, Address handle) {
  return read.word(Address(handle.value() & ~uintptr_t{3}));
}

// The object of an ObjectMonitor. A collector that works beside the application may have moved it since.
// Signal-safe.
template <MemoryPolicy Memory>
Address object_of_monitor(Reader<Memory>& read, const Layout& layout, Address monitor) {
  if (!layout.objects.known || layout.monitor.object == kAbsent) return {};
  const Address field = read.word(monitor + layout.monitor.object);
  // From JDK 16 it is a weak handle (JDK-8247281).
  const Address object = layout.java_version >= 16 && field ? read.word(field) : field;
  return layout.objects.colored ? cpu::without_color(object) : object;
}

// An object's mark word. Shenandoah leaves the address of the new copy in that of the old. Signal-safe.
template <MemoryPolicy Memory>
uint64_t read_mark(Reader<Memory>& read, Address object) {
  constexpr uint64_t kForwarded = 3;
  const uint64_t mark = object ? read.u64(object) : 0;
  return (mark & kForwarded) == kForwarded ? read.u64(Address(mark & ~kForwarded)) : mark;
}

inline constexpr uint64_t kMarkOfMonitor = 2;

// As the JVM spells it. Empty if the object cannot be found just now.
std::string class_of_monitor(const Layout& layout, Address monitor);

// A JNI or JVMTI call made now would wait for the end of the pause.
inline bool collector_is_pausing(const Layout& layout) {
  return layout.objects.collecting && Reader<SafeAccess>().u8(layout.objects.collecting) != 0;
}

}  // namespace belay::hotspot
