#pragma once

#include <elf.h>

#include <cstdint>

namespace belay::resident::cpu {

constexpr bool fills_import_slot(uint64_t relocation_type) {
  return relocation_type == R_X86_64_JUMP_SLOT || relocation_type == R_X86_64_GLOB_DAT;
}

}  // namespace belay::resident::cpu
