#pragma once

// What can be had of a module of this process whose file was deleted or replaced.

#include <cstdint>
#include <optional>

#include "agent/profile/symbols/elf_bytes.h"
#include "agent/profile/symbols/elf_file.h"
#include "agent/profile/symbols/symbols.h"

namespace belay::profile {

// The file behind whatever library has its header there now. It takes Linux 5.13, or else privilege.
std::optional<ElfFile> reopen_loaded_file(uint64_t header);

// Whether the module is still the one at its address.
bool is_loaded(const ElfBytes& memory, const Module& module);

// Whether the bytes from `start` begin as the module did. It proves nothing if the module has a build id.
bool has_head_of(const ElfBytes& bytes, uint64_t start, const Module& module);

struct SymbolTablePlace {
  uint64_t symbols = 0;
  uint64_t count = 0;
  uint64_t names = 0;
  uint64_t names_size = 0;
};
// The exported symbols, which the loader keeps in memory.
SymbolTablePlace find_exports(const ElfBytes& memory, const Module& module);

}  // namespace belay::profile
