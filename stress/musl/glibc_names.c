// What a JDK that was built for glibc uses, and musl lacks. Belay must need none of these.

#include <stddef.h>

void* calloc(size_t count, size_t size);
void free(void* block);
void* dlsym(void* library, const char* name);
int getpagesize(void);
void* memchr(const void* bytes, int wanted, size_t size);
char* strdup(const char* text);
char* strtok_r(char* text, const char* separators, char** rest);

void* __sched_cpualloc(size_t processors) { return calloc((processors + 63) / 64, 8); }
void __sched_cpufree(void* set) { free(set); }
void* dlvsym(void* library, const char* name, const char* version) { return dlsym(library, name); }
int malloc_trim(size_t kept) { return 0; }
const char* gnu_get_libc_version(void) { return "0"; }
const char* gnu_get_libc_release(void) { return "musl"; }
int __getpagesize(void) { return getpagesize(); }
void* __rawmemchr(const void* bytes, int wanted) { return memchr(bytes, wanted, (size_t)-1 / 2); }
char* __strdup(const char* text) { return strdup(text); }
char* __strtok_r(char* text, const char* separators, char** rest) { return strtok_r(text, separators, rest); }

// For conda-forge's C++ runtime. The processor is left with no optional feature.
size_t strftime_l(char* text, size_t size, const char* format, const void* time, void* locale);
size_t __strftime_l(char* text, size_t size, const char* format, const void* time, void* locale) {
  return strftime_l(text, size, format, time, locale);
}
// Without this name it takes the process to have one thread, and aborts when two meet at a static variable.
int pthread_key_create(unsigned* key, void (*destructor)(void*));
int __pthread_key_create(unsigned* key, void (*destructor)(void*)) {
  return pthread_key_create(key, destructor);
}
unsigned __cpu_model[4];
int __cpu_indicator_init(void) { return 0; }
