#pragma once

// Virtual threads, as objects in the heap. Signal-safe.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "agent/hotspot/heap/objects.h"

namespace belay::hotspot {

// False until the application has made one.
template <MemoryPolicy Memory>
bool has_virtual_threads(Reader<Memory>& read, const Layout& layout) {
  const Layout::Continuations& fields = layout.continuations;
  return fields.known && read.u8(fields.thread_class_state) == fields.initialized;
}

// The java.lang.Thread of the one that a carrier is running; zero when there is none. The thread must name
// its carrier too, which no object that a collection has put in its place does.
template <MemoryPolicy Memory>
Address mounted_thread(Reader<Memory>& read, const Layout& layout, Address java_thread) {
  const Layout::Continuations& fields = layout.continuations;
  if (!java_thread || !has_virtual_threads(read, layout)) return {};
  const Address mounted = read_handle(read, layout, read.word(java_thread + fields.mounted_thread));
  const Address carrier = thread_object(read, layout, java_thread);
  return mounted != carrier && read_reference(read, layout, mounted, fields.carrier) == carrier ? mounted
                                                                                                : Address();
}

// The id of that thread: zero when none is mounted, or that cannot be told just now.
inline uint64_t mounted_id(const Layout& layout, Address java_thread) {
  Reader<SafeAccess> read;
  if (!java_thread) return 0;
  if (layout.keeps_mounted_id()) {
    return read.word(java_thread + layout.monitor.continuation_entry)
               ? read.u64(java_thread + layout.monitor.owner_id)
               : 0;
  }
  const Address thread = mounted_thread(read, layout, java_thread);
  const uint64_t id = thread ? read.u64(thread + layout.continuations.thread_id) : 0;
  return id != 0 && mounted_thread(read, layout, java_thread) == thread && !read.failed() ? id : 0;
}

// The same, also while the thread goes by its carrier's name, as it does to set a timer or wake another
// before JDK 24.
inline uint64_t served_id(const Layout& layout, Address java_thread) {
  const Layout::Continuations& fields = layout.continuations;
  const uint64_t mounted = mounted_id(layout, java_thread);
  Reader<SafeAccess> read;
  if (mounted != 0 || !java_thread || layout.keeps_mounted_id() || !has_virtual_threads(read, layout) ||
      std::min(fields.target, fields.wrapped_thread) < 0)
    return mounted;
  const Address carrier = thread_object(read, layout, java_thread);
  const Address running = read_reference(read, layout, carrier, fields.continuation);
  const Address thread = read_reference(read, layout, read_reference(read, layout, running, fields.target),
                                        fields.wrapped_thread);
  const uint64_t id = thread ? read.u64(thread + fields.thread_id) : 0;
  const bool confirmed = read_reference(read, layout, thread, fields.own_continuation) == running &&
                         read_reference(read, layout, thread, fields.carrier) == carrier;
  return confirmed && !read.failed() ? id : 0;
}

struct VirtualThread {
  uint64_t id = 0;
  size_t name_size = 0;
  std::array<uint16_t, 64> name{};  // The start of it, in UTF-16.
};

// find() gives its java.lang.Thread, or zero.
template <MemoryPolicy Memory, typename Find>
std::optional<VirtualThread> describe_virtual_thread(Reader<Memory>& read, const Layout& layout, Find find) {
  const Layout::Continuations& fields = layout.continuations;
  const auto bytes_of = [&](Address object) {
    const Address name = read_reference(read, layout, object, fields.thread_name);
    return std::pair(name, read_reference(read, layout, name, fields.string_bytes));
  };
  const std::optional<uint64_t> stamp = heap_stamp(read, layout);
  const Address object = stamp ? find() : Address();
  const auto [name, bytes] = bytes_of(object);
  if (!bytes) return std::nullopt;

  const size_t width = read.u8(name + fields.string_coder) == 0 ? 1 : 2;
  VirtualThread thread{.id = read.u64(object + fields.thread_id)};
  thread.name_size =
      std::min(read.template get<uint32_t>(bytes + fields.array_length) / width, thread.name.size());
  for (size_t i = 0; i < thread.name_size; ++i) {
    const Address at = bytes + fields.array_elements + static_cast<int64_t>(i * width);
    thread.name[i] = width == 1 ? read.u8(at) : read.u16(at);
  }
  order_reads();
  const bool undisturbed =
      find() == object && bytes_of(object) == std::pair(name, bytes) && heap_stamp(read, layout) == stamp;
  return undisturbed && !read.failed() ? std::optional(thread) : std::nullopt;
}

// The frames in one of a continuation's stack chunks.
template <MemoryPolicy Memory>
AddressRange frames_of_chunk(Reader<Memory>& read, const Layout& layout, Address chunk) {
  const Layout::Continuations& fields = layout.continuations;
  const Address stack = chunk + fields.chunk_stack;
  const int64_t bottom = fields.chunk_bottom != kAbsent ? read.i32(chunk + fields.chunk_bottom)
                                                        : int64_t{read.i32(chunk + fields.chunk_size)} -
                                                              read.i32(chunk + fields.chunk_argument_size);
  return {stack.word(read.i32(chunk + fields.chunk_sp)), stack.word(bottom)};
}

}  // namespace belay::hotspot
