#pragma once

// The stubs through which a library calls other libraries' functions. No symbol names them.

#include <cstdint>
#include <vector>

#include "agent/profile/symbols/elf_file.h"

namespace belay::profile {

struct PltStub {
  uint64_t address = 0;
  uint32_t size = 0;
  uint32_t symbol = 0;    // Of the function that it calls, in .dynsym; or zero, and then
  uint64_t resolver = 0;  // the file's own function that chooses it, or zero.
  uint64_t slot = 0;      // Where it reads the function's address.
};

// Up to 65,536, and as many as fit in `room`.
std::vector<PltStub> find_plt_stubs(const ElfFile& file, size_t room);

}  // namespace belay::profile
