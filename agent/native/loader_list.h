#pragma once

// The loader's list of libraries, read as a debugger reads it: with no lock and no call. It can change at any
// moment, so whatever it says is checked against the library's own headers. Signal-safe.

#include <link.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "agent/native/image.h"

namespace belay::native {

struct LoaderEntry {
  Address link;
  Address dynamic;
  AddressRange name;  // The path by which it was opened; empty for the program.
  uint64_t name_hash = 0;
};

// visit(link, load bias), from the program's entry on.
template <MemoryPolicy Memory, typename Visit>
void for_each_link(Memory& memory, Address link, Visit visit) {
  constexpr int kMostLibraries = 16384;
  for (int count = 0; link && count < kMostLibraries; ++count) {
    if (const auto bias = memory.template load<Address>(link + offsetof(link_map, l_addr)))
      visit(link, *bias);
    link = memory.template load<Address>(link + offsetof(link_map, l_next)).value_or(Address());
  }
}

// Nothing if the entry has left the list: an allocator may leave a freed one as it was.
template <MemoryPolicy Memory>
std::optional<LoaderEntry> read_loader_entry(Memory& memory, Address link) {
  static_assert(std::endian::native == std::endian::little);
  const auto previous = memory.template load<Address>(link + offsetof(link_map, l_prev));
  const auto dynamic = memory.template load<Address>(link + offsetof(link_map, l_ld));
  const auto name = memory.template load<Address>(link + offsetof(link_map, l_name));
  if (!previous || !dynamic || !name) return std::nullopt;
  if (*previous && memory.template load<Address>(*previous + offsetof(link_map, l_next)) != link)
    return std::nullopt;

  // By aligned words, which cannot reach into a page beyond the name's end.
  constexpr uint64_t kLowBits = 0x0101010101010101;
  uint64_t hash = 0;
  uint64_t before = (uint64_t{1} << (name->value() % kWordSize * CHAR_BIT)) - 1;
  for (Address at(name->value() / kWordSize * kWordSize); at - *name < PATH_MAX;
       at = at.word(1), before = 0) {
    const auto loaded = memory.template load<uint64_t>(at);
    if (!loaded) break;
    const uint64_t word = *loaded | before;
    const uint64_t zeros = (word - kLowBits) & ~word & (kLowBits << 7);
    if (zeros != 0) {
      const int size = std::countr_zero(zeros) / CHAR_BIT;
      const uint64_t rest = word & ((uint64_t{1} << (size * CHAR_BIT)) - 1);
      return LoaderEntry{link, *dynamic, {*name, at + size}, hash_word(hash, rest)};
    }
    hash = hash_word(hash, word);
  }
  return std::nullopt;
}

inline void add_loader_entry(Image& image, const LoaderEntry& entry) {
  image.link = entry.link;
  image.name_hash = entry.name_hash;
  image.identity = hash_word(image.identity, entry.name_hash) | 1;
}

// Describes the library whose code holds `pc`, and gives its path.
template <MemoryPolicy Memory>
[[gnu::noinline]] std::optional<AddressRange> find_listed(Memory& memory, Address first_link, Address pc,
                                                          Image& image) {
  // A library is linked for address zero, so its header is at its load bias.
  Address nearest;
  Address header;
  for_each_link(memory, first_link, [&](Address link, Address bias) {
    if (bias > pc || bias < header) return;
    nearest = link;
    header = bias;
  });
  if (!header || !describe_image(memory, header, image)) return std::nullopt;
  for_each_segment(memory, header, [&](const Elf64_Phdr& segment) {
    if (code_of(image, segment).contains(pc)) image.code = code_of(image, segment);
  });
  const auto entry = read_loader_entry(memory, nearest);
  if (!image.code.contains(pc) || !entry || entry->dynamic != image.dynamic || entry->name.size() == 0)
    return std::nullopt;
  add_loader_entry(image, *entry);
  return entry->name;
}

// False once the file was unloaded, whatever has its address now. Two files of one path and without build ids
// are told apart only if their first bytes or the places of their functions differ.
template <MemoryPolicy Memory>
[[gnu::noinline]] bool still_loaded(Memory& memory, const Image& image) {
  if (image.link) {
    const auto entry = read_loader_entry(memory, image.link);
    if (!entry || entry->dynamic != image.dynamic || entry->name_hash != image.name_hash) return false;
  }
  const auto agrees = [&](const Image::Witness& witness) {
    return memory.template load<uint64_t>(witness.address) == witness.value;
  };
  return std::ranges::all_of(image.witnesses, agrees) && hash_head(memory, image) == image.head_hash;
}

}  // namespace belay::native
