#pragma once

// The loader's list of files. Everything here takes the loader's lock.

#include <link.h>

#include "safety/address.h"

namespace belay {

// In load order, until `stops_at` returns true. Nothing is unloaded meanwhile. It must not allocate, which
// can deadlock with a heap profiler, nor fault, since the application needs the lock.
template <typename Visit>
void for_each_loaded_file(Visit stops_at) {
  const auto call = [](dl_phdr_info* file, size_t /*size*/, void* visit) {
    return (*static_cast<Visit*>(visit))(*file) ? 1 : 0;
  };
  dl_iterate_phdr(call, &stops_at);
}

// The loaded segment that holds this function; empty if there is none.
AddressRange code_around(const void* function);

AddressRange c_library_code();

}  // namespace belay
