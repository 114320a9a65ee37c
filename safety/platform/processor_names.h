#pragma once

#include <elf.h>

#include <cstdint>

namespace belay::machine {

// What users call the processor that an ELF file is for, whichever this build is for. Null for a rare one.
constexpr const char* processor_name(uint16_t elf_machine) {
  switch (elf_machine) {
    case EM_X86_64:
      return "x86-64";
    case EM_AARCH64:
      return "arm64";
    case EM_386:
      return "32-bit x86";
    case EM_ARM:
      return "32-bit Arm";
    default:
      return nullptr;
  }
}

}  // namespace belay::machine
