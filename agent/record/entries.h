#pragma once

// The values in a store's dictionary. Blackbox files hold these layouts. Text from the JVM is modified UTF-8.
//
// A text entry is just its bytes: a stub's name, or a class name as the JVM spells it (java/lang/String,
// [B, [Ljava/lang/Object;, and Name+0x0000... for a hidden class).

#include <array>
#include <cstdint>

namespace belay::record {

// Followed by line_count LineStarts in no particular order, then the four texts.
struct MethodEntry {
  uint16_t class_size;
  uint16_t name_size;
  uint16_t signature_size;
  uint16_t source_file_size;
  uint16_t access_flags;
  uint16_t line_count;
};

// The line of a bytecode index is that of the greatest start at or below it.
struct LineStart {
  uint16_t bytecode_index;
  uint16_t line;
};

// What tells a file without a build id from others: hash_word folded, from zero, over the words of its first
// `size` bytes. Early releases left it zero.
struct HeadProof {
  uint64_t hash = 0;
  uint64_t size = 0;

  bool operator==(const HeadProof&) const = default;
};

// Followed by the file's path as /proc/PID/maps gave it, less any " (deleted)"; or by "[vdso]". For a library
// that was only just loaded, the inode is zero and the path is the one that the loader opened.
struct ModuleEntry {
  uint64_t load_bias;  // Add to an ELF virtual address to get the address in the process.
  uint64_t header;     // Where the ELF header was mapped.
  uint64_t inode;
  uint32_t build_id_size;
  std::array<uint8_t, 20> build_id;  // With a size of zero, it starts with a HeadProof.
};

}  // namespace belay::record
