#pragma once

#include <string>

#include "agent/profile/symbols/elf_file.h"

namespace belay::profile {

// An ELF file with only what a profiler reads of a debug file: its build id, symbols and .debug_frame.
// Empty if it has no symbols, or a part is over 256 MB.
std::string extract_symbols(const ElfFile& debug_file);

}  // namespace belay::profile
