#pragma once

// Finds a note in a segment or section of ELF notes. It distrusts every byte. Signal-safe.

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string_view>

#include "safety/address.h"

namespace belay {

struct NoteKind {
  std::string_view owner;  // Of up to seven characters.
  uint32_t type;
};
inline constexpr NoteKind kBuildIdNote{"GNU", NT_GNU_BUILD_ID};
inline constexpr uint64_t kMostNoteBytes = 4096;  // No note is looked for beyond these.

// Where the note's contents are; empty if it is absent or cut short, and nothing if a read fails. All reads
// go through memory.copy, as for a MemoryPolicy. `alignment` is the segment's or the section's.
template <typename Memory>
std::optional<AddressRange> find_note(Memory& memory, Address notes, uint64_t size, uint64_t alignment,
                                      NoteKind kind) {
  const int64_t unit = alignment == 8 ? 8 : 4;
  const auto aligned = [&](Address at) { return notes + ((at - notes + unit - 1) & -unit); };
  const auto limit = static_cast<int64_t>(std::min(size, kMostNoteBytes));
  Elf64_Nhdr header{};
  for (Address at = notes; (at + sizeof header) - notes <= limit;) {
    if (!memory.copy(at, &header, sizeof header)) return std::nullopt;
    const Address contents = aligned(at + sizeof header + header.n_namesz);
    const Address end = contents + header.n_descsz;
    if (end - notes > limit) break;
    std::array<char, 8> owner{};
    if (header.n_type == kind.type && header.n_namesz == kind.owner.size() + 1 &&
        header.n_namesz <= owner.size()) {
      if (!memory.copy(at + sizeof header, owner.data(), header.n_namesz)) return std::nullopt;
      if (std::memcmp(owner.data(), kind.owner.data(), kind.owner.size()) == 0)
        return AddressRange{contents, end};
    }
    at = aligned(end);
  }
  return AddressRange();
}

// The same in bytes that cannot fault.
inline std::string_view find_note(std::string_view notes, uint64_t alignment, NoteKind kind) {
  struct {
    static bool copy(Address from, void* to, size_t size) {
      std::memcpy(to, reinterpret_cast<const void*>(from.value()), size);
      return true;
    }
  } plain;
  const AddressRange found = *find_note(plain, Address::of(notes.data()), notes.size(), alignment, kind);
  return {reinterpret_cast<const char*>(found.begin.value()), static_cast<size_t>(found.size())};
}

}  // namespace belay
