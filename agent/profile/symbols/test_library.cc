// A shared library with one function that only .symtab names, and others that the loaded image names too.

#include <unistd.h>

namespace {

[[gnu::noinline]] int local_function(int value) { return value * 3; }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* exported_function() { return reinterpret_cast<void*>(&local_function); }

int call_through_stub() { return getppid() + getpid(); }
}
#pragma GCC visibility pop
