#pragma once

// What the tests and the lab need of the processor, beyond machine.h.

#include <cstring>

#include "safety/platform/machine.h"
#include BELAY_FOR_PROCESSOR(test_machine)  // IWYU pragma: export

namespace belay::machine {

// `offset` is kPcOffset or kSpOffset.
inline void set_register(ucontext_t& context, size_t offset, Address value) {
  std::memcpy(reinterpret_cast<char*>(&context) + offset, &value, sizeof value);
}

}  // namespace belay::machine
