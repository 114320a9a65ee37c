#pragma once

// The seam for the processor, which the build chooses. What is particular to one lies in files that end in
// its name, and `#include BELAY_FOR_PROCESSOR(frames)` takes frames_PROCESSOR.h from the includer's folder.

#define BELAY_FOR_PROCESSOR(stem) BELAY_EXPANDED_HEADER(stem, BELAY_PROCESSOR)
#define BELAY_EXPANDED_HEADER(stem, processor) BELAY_JOINED_HEADER(stem, processor)
#define BELAY_JOINED_HEADER(stem, processor) BELAY_QUOTED_HEADER(stem##_##processor.h)
#define BELAY_QUOTED_HEADER(name) #name

#include BELAY_FOR_PROCESSOR(machine)  // IWYU pragma: export

namespace belay::machine {

inline uintptr_t page_start(uintptr_t address) { return address - (address % page_size()); }

}  // namespace belay::machine
