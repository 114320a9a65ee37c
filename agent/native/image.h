#pragma once

// What the memory of a loaded ELF file says of it. Signal-safe.

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "agent/plumbing/elf_notes.h"
#include "safety/address.h"
#include "safety/hash.h"
#include "safety/platform/machine.h"
#include "safety/safe_access.h"

namespace belay::native {

class DebugFrame;

// One executable segment of a loaded ELF file. A file's segments differ only in `code`.
struct Image {
  // A read-only word of the file that another file is unlikely to have at the same address.
  struct Witness {
    Address address;
    uint64_t value = 0;
  };

  AddressRange code;
  uint64_t load_bias = 0;  // Add to an ELF virtual address to get the address in the process.
  Address header;
  Address eh_frame_hdr;  // Zero when the file has none.
  Address entry;         // Zero unless the file is a program.
  Address dynamic;
  Address link;            // Its entry in the loader's list; zero if it has none.
  uint64_t name_hash = 0;  // Of its name there.
  std::array<Witness, 3> witnesses;
  // In place of a build id: the size and hash of the file's first bytes. See record::HeadProof.
  uint64_t head_hash = 0;
  uint16_t head_size = 0;
  uint8_t build_id_size = 0;
  std::array<uint8_t, 20> build_id{};  // A longer id is cut.
  uint64_t identity = 0;  // Of all the above that tells files apart. Never zero, and the same in every scan.
  DebugFrame* debug_frame = nullptr;  // Null until the worker has learnt of the file.
};

template <typename T, MemoryPolicy Memory>
std::optional<T> read_struct(Memory& memory, Address from) {
  T value{};
  return memory.copy(from, &value, sizeof value) ? std::optional(value) : std::nullopt;
}

// Visits the program headers. False unless they are those of a file for this processor, and can all be read.
template <MemoryPolicy Memory, typename Visit>
bool for_each_segment(Memory& memory, Address at, Visit visit) {
  constexpr size_t kMostSegments = 256;
  const auto header = read_struct<Elf64_Ehdr>(memory, at);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != machine::kElfMachine ||
      header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum > kMostSegments) {
    return false;
  }
  for (size_t i = 0; i < header->e_phnum; ++i) {
    const Address row(at.value() + header->e_phoff + (i * sizeof(Elf64_Phdr)));
    const auto segment = read_struct<Elf64_Phdr>(memory, row);
    if (!segment) return false;
    visit(*segment);
  }
  return true;
}

// Empty unless the segment is code.
inline AddressRange code_of(const Image& image, const Elf64_Phdr& segment) {
  if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) return {};
  const uint64_t begin = image.load_bias + segment.p_vaddr;
  return {Address(begin), Address(begin + segment.p_memsz)};
}

// How many functions .eh_frame describes.
template <MemoryPolicy Memory>
uint32_t count_described(Memory& memory, const Image& image) {
  constexpr int kCountOffset = 8;
  if (!image.eh_frame_hdr) return 0;
  return memory.template load<uint32_t>(image.eh_frame_hdr + kCountOffset).value_or(0);
}

template <MemoryPolicy Memory>
std::optional<uint64_t> hash_head(Memory& memory, const Image& image) {
  uint64_t hash = 0;
  for (int offset = 0; offset < image.head_size; offset += kWordSize) {
    const auto word = memory.template load<uint64_t>(image.header + offset);
    if (!word) return std::nullopt;
    hash = hash_word(hash, *word);
  }
  return hash;
}

namespace image_parts {

// The headers give the size of every segment. Small libraries can agree in all of those, so their exported
// names count too, unless code lies among them: a debugger may write to that.
inline uint16_t head_size_of(const Elf64_Ehdr& header, const Elf64_Phdr& first) {
  constexpr uint64_t kMostBytes = 4096;
  const bool whole = first.p_flags == PF_R && first.p_filesz <= kMostBytes;
  const uint64_t size = whole ? first.p_filesz : sizeof header + (header.e_phnum * sizeof(Elf64_Phdr));
  return static_cast<uint16_t>(std::min({size, first.p_filesz, kMostBytes}) / kWordSize * kWordSize);
}

// The build id or else the file's size; then the number of functions, and where the last one is.
template <MemoryPolicy Memory>
bool choose_witnesses(Memory& memory, Image& image, AddressRange build_id) {
  constexpr int kRowBytes = 8;
  const Address file_size = image.header + offsetof(Elf64_Ehdr, e_shoff);
  std::array places = {build_id.size() >= kWordSize ? build_id.begin : file_size, file_size, file_size};
  if (image.eh_frame_hdr) {
    const Address pointer_and_count = image.eh_frame_hdr + sizeof(uint32_t);
    const Address last_row = pointer_and_count + (int64_t{count_described(memory, image)} * kRowBytes);
    if (memory.template load<uint64_t>(last_row)) places = {places[0], pointer_and_count, last_row};
  }
  uint64_t identity = hash_word(hash_word(0, image.head_hash), image.header.value());
  for (size_t i = 0; i < places.size(); ++i) {
    const auto value = memory.template load<uint64_t>(places[i]);
    if (!value) return false;
    image.witnesses[i] = {places[i], *value};
    identity = hash_word(identity, *value);
  }
  image.identity = identity | 1;
  return true;
}

}  // namespace image_parts

// Sets all but `code` and what the loader's list says, for a file whose first page is at `start`.
template <MemoryPolicy Memory>
[[gnu::noinline]] bool describe_image(Memory& memory, Address start, Image& image) {
  image = {.header = start};
  const auto header = read_struct<Elf64_Ehdr>(memory, start);
  std::optional<Elf64_Phdr> first;
  const bool valid = for_each_segment(memory, start, [&](const Elf64_Phdr& segment) {
    if (segment.p_type == PT_LOAD && !first) first = segment;
  });
  if (!header || !valid || !first) return false;
  image.load_bias = start.value() - (first->p_vaddr - first->p_offset);

  bool is_program = header->e_type == ET_EXEC;
  std::optional<AddressRange> build_id = AddressRange();
  const bool whole = for_each_segment(memory, start, [&](const Elf64_Phdr& segment) {
    const Address at(image.load_bias + segment.p_vaddr);
    if (segment.p_type == PT_INTERP) is_program = true;
    if (segment.p_type == PT_DYNAMIC) image.dynamic = at;
    if (segment.p_type == PT_GNU_EH_FRAME) image.eh_frame_hdr = at;
    if (segment.p_type == PT_NOTE && build_id && !build_id->begin)
      build_id = find_note(memory, at, segment.p_filesz, segment.p_align, kBuildIdNote);
  });
  if (!whole || !build_id) return false;
  if (is_program) image.entry = Address(image.load_bias + header->e_entry);
  image.build_id_size = static_cast<uint8_t>(std::min<uint64_t>(build_id->size(), image.build_id.size()));
  if (image.build_id_size == 0) {
    image.head_size = image_parts::head_size_of(*header, *first);
  } else if (!memory.copy(build_id->begin, image.build_id.data(), image.build_id_size)) {
    return false;
  }
  const auto head_hash = hash_head(memory, image);
  image.head_hash = head_hash.value_or(0);
  return head_hash && image_parts::choose_witnesses(memory, image, *build_id);
}

}  // namespace belay::native
