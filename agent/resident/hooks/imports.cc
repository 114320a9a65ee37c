#include "agent/resident/hooks/imports.h"

#include "agent/resident/hooks/loaded_file.h"
#include "agent/resident/image.h"
#include "safety/platform/loaded_code.h"

namespace belay::resident {
namespace {

bool imports(const LoadedFile& file, const ElfW(Rela) & relocation, std::string_view name) {
  if (!machine::fills_import_slot(ELF64_R_TYPE(relocation.r_info))) return false;
  const auto symbol = LoadedFile::element<ElfW(Sym)>(file.table(DT_SYMTAB), ELF64_R_SYM(relocation.r_info));
  return symbol && symbol->st_shndx == SHN_UNDEF && file.has_name(*symbol, name);
}

// False if it is not yet relocated: the loader lists a library first. Afterwards, a slot that waits for lazy
// binding points into its own library.
bool redirect_slot(const LoadedFile& file, Address slot, const Redirection& redirection) {
  const uintptr_t bound = SafeAccess::load<uintptr_t>(slot).value_or(redirection.hook);
  if (bound != redirection.original && !file.contains(bound)) return bound > file.size();
  return file.swap(slot, bound, redirection.hook) != LoadedFile::Swap::kMissed;
}

}  // namespace

bool redirect_imports(const Redirection& redirection) {
  bool complete = true;
  for_each_loaded_file([&](const dl_phdr_info& library) {
    const LoadedFile file(library);
    // In a program that is not position-independent, the original can be the way to its own slot.
    if (library.dlpi_addr == Image::own().bias || file.contains(redirection.original)) return false;
    file.for_each_relocation([&](const ElfW(Rela) & relocation, Address slot) {
      if (imports(file, relocation, redirection.name))
        complete = redirect_slot(file, slot, redirection) && complete;
    });
    return false;
  });
  return complete;
}

uint64_t libraries_ever_loaded() {
  uint64_t count = 0;
  for_each_loaded_file([&](const dl_phdr_info& library) {
    count = library.dlpi_adds;
    return true;
  });
  return count;
}

}  // namespace belay::resident
