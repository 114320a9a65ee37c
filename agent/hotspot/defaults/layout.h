#pragma once

#include "safety/platform/machine.h"

#include BELAY_FOR_PROCESSOR(layout)  // IWYU pragma: export
