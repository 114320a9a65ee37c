// Names that glibc's headers, the C++ runtime and the system's static libraries use, and that musl lacks.
// Defined here, privately, they are asked of neither. ci/checks/musl names any that is missing.

#include <pthread.h>
#include <sys/auxv.h>

#include <algorithm>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace belay::libc {
namespace {

void require_room(size_t size, size_t room) {
  if (size > room) std::abort();
}

}  // namespace

extern "C" {

// The C++ runtime tests these two. If it saw one thread, std::mutex would not lock.
char is_single_threaded asm("__libc_single_threaded") = 0;
int create_key(pthread_key_t* key, void (*at_end)(void*)) asm("__pthread_key_create");
int create_key(pthread_key_t* key, void (*at_end)(void*)) { return pthread_key_create(key, at_end); }

// On arm64 the stack protector reads this, and glibc's loader, which defines it, would have to be there. Its
// own address is as random as a value can be without a constructor.
const void* stack_guard asm("__stack_chk_guard") = static_cast<const void*>(&stack_guard);

// arm64's atomics ask through this what the processor has.
unsigned long __getauxval(unsigned long type) { return getauxval(type); }

// For unwinding an exception, which nothing that links this file does.
int find_object(void* address, void* found) asm("_dl_find_object");
int find_object(void* /*address*/, void* /*found*/) { return -1; }

// From glibc 2.38, the headers choose these, which also read "0b".
long long plain_strtoll(const char* text, char** end, int base) asm("strtoll");
unsigned long long plain_strtoull(const char* text, char** end, int base) asm("strtoull");
long long __isoc23_strtoll(const char* text, char** end, int base) { return plain_strtoll(text, end, base); }
unsigned long long __isoc23_strtoull(const char* text, char** end, int base) {
  return plain_strtoull(text, end, base);
}

// _FORTIFY_SOURCE.
void* __memcpy_chk(void* to, const void* from, size_t size, size_t room) {
  require_room(size, room);
  return std::memcpy(to, from, size);
}

void* __memmove_chk(void* to, const void* from, size_t size, size_t room) {
  require_room(size, room);
  return std::memmove(to, from, size);
}

void* __memset_chk(void* to, int value, size_t size, size_t room) {
  require_room(size, room);
  return std::memset(to, value, size);
}

int __snprintf_chk(char* to, size_t size, int /*level*/, size_t room, const char* format, ...) {
  require_room(size, room);
  va_list arguments;
  va_start(arguments, format);
  const int length = std::vsnprintf(to, size, format, arguments);
  va_end(arguments);
  return length;
}

int __sprintf_chk(char* to, int /*level*/, size_t room, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  // musl refuses a larger size, and SIZE_MAX stands for an unknown one.
  const int length = std::vsnprintf(to, std::min<size_t>(room, INT_MAX), format, arguments);
  va_end(arguments);
  if (length >= 0) require_room(size_t{1} + length, room);
  return length;
}
}

}  // namespace belay::libc
