#include "safety/loaded_code.h"

#include <link.h>

#include <cstring>
#include <span>

namespace belay {

AddressRange code_around(const void* function) {
  struct Search {
    Address wanted;
    AddressRange found;
  } search{Address::of(function)};
  dl_iterate_phdr(
      [](dl_phdr_info* file, size_t /*size*/, void* argument) {
        auto& [wanted, found] = *static_cast<Search*>(argument);
        for (const auto& segment : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
          const Address begin(file->dlpi_addr + segment.p_vaddr);
          const AddressRange range{begin, begin + static_cast<int64_t>(segment.p_memsz)};
          if (segment.p_type == PT_LOAD && range.contains(wanted)) found = range;
        }
        return found.begin ? 1 : 0;
      },
      &search);
  return search.found;
}

AddressRange c_library_code() { return code_around(reinterpret_cast<void*>(&std::memcpy)); }

}  // namespace belay
