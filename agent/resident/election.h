#pragma once

// How a copy of the library finds the process's one resident, or becomes it.

#include "agent/resident/tables.h"

namespace belay::resident {

struct Membership {
  const ResidentTable* resident;  // Only its header may be read unless it is compatible.
  const char* build;              // This copy's.
  bool is_spare;                  // Another copy of the same build has the backend.

  bool compatible() const { return resident->header.version == kTableVersion; }
};

// Every entry point calls this first. Thread-safe.
Membership join();

// The last call of an entry point that loads a copy. It keeps a spare one from costing memory.
void shrink_if_spare();

}  // namespace belay::resident
