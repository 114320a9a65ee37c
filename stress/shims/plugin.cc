// A library to load and unload. Its thread-local variable makes the loader keep a slot for each copy.
// The lab makes other libraries of it by changing the letter after "variant_".

#include "stress/shims/spin.h"

namespace {

thread_local int spins = 0;

[[gnu::noinline]] void unexported_variant_a(int micros) { belay::stress::spin(micros); }

}  // namespace

extern "C" void exported_variant_a() {}

extern "C" int plugin_spin(int micros) {
  unexported_variant_a(micros);
  return ++spins;
}
