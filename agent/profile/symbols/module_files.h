#pragma once

// Finds the files that provably belong to a module, where gdb and perf look for them.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/profile/symbols/elf_file.h"
#include "agent/profile/symbols/symbols.h"

namespace belay::profile {

// Such a name, from the loader, may by now lead to a file whose POSIX locks the process would lose if we
// opened and closed it.
bool names_a_descriptor(std::string_view path);

// The file that was loaded, or a copy of it.
std::optional<ElfFile> open_own_file(const Module& module, Symbols::Source source);

// The first separate debug file that is `useful`: by build id, then by the .gnu_debuglink of `own`, which may
// be null, then from the last resort.
std::optional<ElfFile> open_debug_file(const Module& module, const ElfFile* own, const SymbolSearch& search,
                                       const std::function<bool(const ElfFile&)>& useful);

// Those of the paths for its build id at which there is a file.
std::vector<std::string> debug_files_by_id(const Module& module, const SymbolSearch& search);

// The small ELF file in .gnu_debugdata, with the functions that are not exported. It is left out if it is
// larger than `most`.
std::optional<ElfFile> open_mini_debug_info(const ElfFile& own, size_t most);

}  // namespace belay::profile
