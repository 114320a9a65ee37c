#pragma once

// Finds the call frame information for a pc, through the search table in .eh_frame_hdr. Signal-safe.

#include <cstdint>

#include "agent/native/dwarf_reader.h"
#include "agent/native/rule.h"
#include "safety/result.h"
#include "safety/safe_access.h"

namespace belay::native {

// Bounds the work of running a CIE or an FDE, since each instruction takes at least a byte.
inline constexpr uint32_t kMostEntryBytes = 256 * 1024;

// A function's FDE, with what it takes from its CIE.
struct Fde {
  Address first_pc;
  AddressRange initial_instructions;
  AddressRange instructions;
  uint64_t load_bias = 0;  // To add to its addresses. Those of .eh_frame need none.
  uint32_t code_size = 0;
  bool in_debug_frame = false;
  uint8_t code_alignment = 0;
  int8_t data_alignment = 0;
  uint8_t address_encoding = encoding::kWord;
  bool has_augmentation_data = false;
  bool signal_frame = false;
};

namespace eh_frame {

inline constexpr uint32_t kDebugCieId = UINT32_MAX;

// The FDE that starts last at or before `pc`. It may also end before `pc`.
template <MemoryPolicy Memory>
Result<Address, Failure> search(Memory& memory, Address header, Address pc) {
  constexpr int kMostHeaderBytes = 24;
  constexpr int64_t kRowBytes = 8;
  if (!header) return Failure::kNoFde;
  DwarfReader reader(memory, {header, header + kMostHeaderBytes});
  if (reader.byte() != 1) reader.fail(Failure::kBadTable);
  const uint8_t section_encoding = reader.byte();
  const uint8_t count_encoding = reader.byte();
  const uint8_t row_encoding = reader.byte();
  // A linker that could not sort the FDEs omits the table.
  if (row_encoding == encoding::kOmitted) reader.fail(Failure::kNoFde);
  if (row_encoding != (encoding::kFromTable | encoding::kS32)) reader.fail(Failure::kUnsupported);
  reader.number(section_encoding);
  const uint64_t count = reader.number(count_encoding);
  if (count > UINT32_MAX) reader.fail(Failure::kBadTable);
  if (const auto failure = reader.failure()) return *failure;

  Address found;
  // Each turn halves a 32-bit count.
  for (int64_t low = 0, high = static_cast<int64_t>(count); low < high;) {
    const int64_t middle = (low + high) / 2;
    const auto row = memory.template load<uint64_t>(reader.rest().begin + (middle * kRowBytes));
    if (!row) return Failure::kUnreadable;
    if (header + static_cast<int32_t>(*row) <= pc) {
      found = header + static_cast<int32_t>(*row >> 32);
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (!found) return Failure::kNoFde;
  return found;
}

// A reader of the CIE or FDE at `entry`, from after its length.
template <MemoryPolicy Memory>
DwarfReader<Memory> open_entry(Memory& memory, Address entry) {
  const auto length = memory.template load<uint32_t>(entry);
  const Address body = entry + sizeof(uint32_t);
  DwarfReader reader(memory, {body, body + length.value_or(0)});
  if (!length) reader.fail(Failure::kUnreadable);
  if (length > kMostEntryBytes) reader.fail(Failure::kBadTable);
  return reader;
}

// The augmentation string, with its first letter in the lowest byte.
template <MemoryPolicy Memory>
uint64_t read_letters(DwarfReader<Memory>& reader) {
  constexpr int kMostLetters = 8;
  uint64_t letters = 0;
  for (int i = 0; i < kMostLetters; ++i) {
    const uint64_t letter = reader.byte();
    if (letter == 0) return letters;
    letters |= letter << (8 * i);
  }
  reader.fail(Failure::kBadTable);
  return 0;
}

template <MemoryPolicy Memory>
std::optional<Failure> read_cie(Memory& memory, Address cie, Fde& fde) {
  DwarfReader reader = open_entry(memory, cie);
  if (reader.template fixed<uint32_t>() != (fde.in_debug_frame ? kDebugCieId : 0))
    reader.fail(Failure::kBadTable);
  const uint8_t version = reader.byte();
  const bool has_sizes = fde.in_debug_frame && version == 4;
  if (version != 1 && version != 3 && !has_sizes) reader.fail(Failure::kBadTable);
  uint64_t letters = read_letters(reader);
  // Of an address, and of a segment selector.
  if (has_sizes && (reader.byte() != kWordSize || reader.byte() != 0)) reader.fail(Failure::kUnsupported);
  const uint64_t code_alignment = reader.uleb();
  const int64_t data_alignment = reader.sleb();
  if (code_alignment > UINT8_MAX || data_alignment < INT8_MIN || data_alignment > INT8_MAX) {
    reader.fail(Failure::kBadTable);
  }
  fde.code_alignment = static_cast<uint8_t>(code_alignment);
  fde.data_alignment = static_cast<int8_t>(data_alignment);
  if (reader.uleb() != cpu::kReturnRegister) reader.fail(Failure::kUnsupported);

  fde.has_augmentation_data = static_cast<char>(letters) == 'z';
  if (letters != 0 && !fde.has_augmentation_data) reader.fail(Failure::kUnsupported);
  DwarfReader data(memory, reader.take(fde.has_augmentation_data ? reader.uleb() : 0));
  if (reader.failure()) return reader.failure();
  fde.initial_instructions = reader.rest();

  while ((letters >>= 8) != 0) {
    switch (static_cast<char>(letters)) {
      case 'R':
        fde.address_encoding = data.byte();
        break;
      case 'S':
        fde.signal_frame = true;
        break;
      case 'P':  // The personality routine.
        data.number(data.byte());
        break;
      case 'L':  // The encoding of the exception table's address.
        data.byte();
        break;
      case 'B':  // Return addresses are signed with the second key.
      case 'G':  // The frame's memory is tagged.
        break;
      default:
        data.fail(Failure::kUnsupported);
    }
  }
  return data.failure();
}

// `reader` is just past the FDE's pointer to its CIE.
template <MemoryPolicy Memory>
Result<Fde, Failure> read_fde(Memory& memory, DwarfReader<Memory>& reader, Address cie, Fde fde, Address pc) {
  if (const auto failure = reader.failure()) return *failure;
  if (const auto failure = read_cie(memory, cie, fde)) return *failure;
  fde.first_pc = Address(reader.address(fde.address_encoding).value() + fde.load_bias);
  const uint64_t code_size = reader.number(fde.address_encoding);
  if (fde.has_augmentation_data) reader.take(reader.uleb());
  if (pc < fde.first_pc) reader.fail(Failure::kBadTable);
  if (static_cast<uint64_t>(pc - fde.first_pc) >= code_size) reader.fail(Failure::kNoFde);
  if (const auto failure = reader.failure()) return *failure;
  fde.code_size = static_cast<uint32_t>(code_size);
  fde.instructions = reader.rest();
  return fde;
}

}  // namespace eh_frame

template <MemoryPolicy Memory>
Result<Fde, Failure> find_fde(Memory& memory, Address eh_frame_hdr, Address pc) {
  const auto entry = eh_frame::search(memory, eh_frame_hdr, pc);
  if (!entry) return entry.error();
  DwarfReader reader = eh_frame::open_entry(memory, *entry);
  const Address body = reader.rest().begin;
  const auto distance_to_cie = reader.template fixed<uint32_t>();
  if (distance_to_cie == 0) reader.fail(Failure::kBadTable);
  return eh_frame::read_fde(memory, reader, body - distance_to_cie, {}, pc);
}

}  // namespace belay::native
