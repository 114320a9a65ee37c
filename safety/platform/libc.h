#pragma once

// The seam for the C library. What is particular to one lies in a file that ends in its name.

#include <features.h>

#if defined(__GLIBC__)
#include "safety/platform/libc_glibc.h"  // IWYU pragma: export
#else
#error "Belay needs glibc"
#endif
