#pragma once

#include <cstdint>

#include "agent/plumbing/descriptor.h"

namespace belay::perf {

// All that the profiled process may choose about an event.
struct Opening {
  enum class What : uint8_t { kCounter, kCpuClock, kKernelSymbols };

  What what = What::kCounter;
  int32_t thread = 0;
  uint64_t period = 0;
  uint64_t address = 0;      // Of a breakpoint's symbol.
  bool with_kernel = false;  // It counts in the kernel too, and gives the kernel's frames.
  bool by_trap = false;      // See kTrapCookie.
};

// A more privileged process, which opens what its user asked for on behalf of one session. For the worker.
class Helper {
 public:
  virtual ~Helper() = default;

  // On failure errno says why.
  virtual Descriptor open(const Opening& opening) = 0;
  // Only the first call gives the file.
  virtual Descriptor take_kernel_symbols() = 0;
  // Ends that process.
  virtual void hang_up() = 0;
};

}  // namespace belay::perf
