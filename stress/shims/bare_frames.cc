// A plugin whose frames only .debug_frame describes: CMakeLists.txt compiles it without unwind tables.

#include "stress/shims/spin.h"

extern "C" {

[[gnu::noinline]] int bare_inner(int micros) {
  belay::stress::spin(micros);
  return 1;
}

int plugin_spin(int micros) { return bare_inner(micros) + 1; }
}
