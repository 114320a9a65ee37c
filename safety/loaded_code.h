#pragma once

#include "safety/address.h"

namespace belay {

// The loaded segment that holds this function; empty if there is none. It takes the loader's lock.
AddressRange code_around(const void* function);

AddressRange c_library_code();

}  // namespace belay
