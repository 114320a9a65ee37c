#pragma once

// Loaded ELF files, and this copy of the library in particular.

#include <link.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "agent/plumbing/elf_notes.h"

namespace belay::resident {

struct Image {
  uintptr_t bias;
  std::span<const ElfW(Phdr)> segments;

  static Image own();

  // The contents of a note, or nothing. It neither allocates nor locks.
  std::string_view note(NoteKind kind) const;
};

// "VERSION (the build id's first 12 digits)".
using BuildName = std::array<char, 48>;
BuildName own_build_name();

// Moves this copy out of its file, so that overwriting the file, as cp does, cannot change or take away code
// that is running. `twin` is the bias of a copy of the same build that has done so, whose pages are then
// shared, or zero. No other thread may be running this copy's code. On failure the copy stays as it was.
void detach_from_file(uintptr_t twin);

// Lets go of the pages that were run or read in the copy of this build at `bias`, which only passes commands
// on, until they are needed again.
void release_touched_code(uintptr_t bias);

}  // namespace belay::resident
