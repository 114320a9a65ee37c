#pragma once

// The virtual thread that a carrier is running. Signal-safe.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "agent/hotspot/objects.h"

namespace belay::hotspot {

// Its java.lang.Thread; zero when none is mounted, or objects cannot be read.
template <MemoryPolicy Memory>
Address mounted_thread(Reader<Memory>& read, const Layout& layout, Address java_thread) {
  const Layout::Continuations& fields = layout.continuations;
  if (!fields.collections || !java_thread) return {};
  const auto resolve = [&](int field) {
    const Address handle = read.word(java_thread + field);
    return handle ? read.word(handle) : Address();
  };
  const Address mounted = resolve(fields.mounted_thread);
  return mounted != resolve(fields.thread_object) ? mounted : Address();
}

// The id of that thread: zero when none is mounted, and empty when that cannot be told just now.
inline std::optional<uint64_t> mounted_id(const Layout& layout, Address java_thread) {
  Reader<SafeAccess> read;
  const Address thread = mounted_thread(read, layout, java_thread);
  if (!thread) return 0;
  const uint64_t id = read.u64(thread + layout.continuations.thread_id);
  return read.failed() || collector_is_pausing(layout) ? std::nullopt : std::optional(id);
}

struct VirtualThread {
  uint64_t id = 0;
  size_t name_size = 0;
  std::array<uint16_t, 64> name{};  // The start of it, in UTF-16.
};

template <MemoryPolicy Memory>
std::optional<VirtualThread> describe_mounted_thread(Reader<Memory>& read, const Layout& layout,
                                                     Address java_thread) {
  const Layout::Continuations& fields = layout.continuations;
  if (!fields.collections) return std::nullopt;
  const int32_t collections = read.i32(fields.collections);
  const Address object =
      read.u8(layout.objects.collecting) == 0 ? mounted_thread(read, layout, java_thread) : Address();
  const Address name = read_reference(read, layout, object, fields.thread_name);
  const Address bytes = read_reference(read, layout, name, fields.string_bytes);
  if (!bytes) return std::nullopt;

  const size_t width = read.u8(name + fields.string_coder) == 0 ? 1 : 2;
  VirtualThread thread{.id = read.u64(object + fields.thread_id)};
  thread.name_size =
      std::min(read.template get<uint32_t>(bytes + fields.array_length) / width, thread.name.size());
  for (size_t i = 0; i < thread.name_size; ++i) {
    const Address at = bytes + fields.array_bytes + static_cast<int64_t>(i * width);
    thread.name[i] = width == 1 ? read.u8(at) : read.u16(at);
  }
  const bool undisturbed =
      read.u8(layout.objects.collecting) == 0 && read.i32(fields.collections) == collections;
  return undisturbed && !read.failed() ? std::optional(thread) : std::nullopt;
}

}  // namespace belay::hotspot
