#include "safety/platform/loaded_code.h"

#include <cstring>
#include <span>

namespace belay {

AddressRange code_around(const void* function) {
  AddressRange found;
  for_each_loaded_file([&](const dl_phdr_info& file) {
    for (const auto& segment : std::span(file.dlpi_phdr, file.dlpi_phnum)) {
      const Address begin(file.dlpi_addr + segment.p_vaddr);
      const AddressRange range{begin, begin + static_cast<int64_t>(segment.p_memsz)};
      if (segment.p_type == PT_LOAD && range.contains(Address::of(function))) found = range;
    }
    return static_cast<bool>(found.begin);
  });
  return found;
}

AddressRange c_library_code() { return code_around(reinterpret_cast<void*>(&std::memcpy)); }

}  // namespace belay
