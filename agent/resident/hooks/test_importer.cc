#include <unistd.h>

extern "C" [[gnu::visibility("default")]] int call_import() { return getppid(); }
