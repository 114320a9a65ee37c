#pragma once

// The seam for the C library. Belay is compiled against glibc, and the same binary runs on musl, which has
// glibc's layouts and ignores symbol versions. Where the two differ, the choice is made here, at run time.
// Names that only one of them has are weak.

#include <link.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <string_view>

#include "safety/address.h"

#ifndef __GLIBC__
#error "Belay is compiled against glibc. What that makes runs on musl too."
#endif

namespace belay::libc {

using Sigaction = int(int signal, const struct sigaction* next, struct sigaction* previous);

extern "C" {
[[gnu::weak]] Sigaction sigaction_of_glibc asm("__sigaction");
int standard_strerror_r(int error, char* buffer, size_t size) asm("__xpg_strerror_r");
}

// Under glibc it stays empty.
struct Musl {
  Sigaction* sigaction = nullptr;
  AddressRange code;
  AddressRange caller_of_main;
  std::atomic<uintptr_t> caller_of_threads{0};
};
inline constinit Musl musl;

// Each copy of the library calls this once, before it installs a handler or starts a thread.
void look_up();

bool is_musl();

// Where the body of a thread returns to, which is the same for all.
inline void note_thread_start(Address return_address) {
  musl.caller_of_threads.store(return_address.value(), std::memory_order_relaxed);
}

// musl is built without unwind tables, so nothing marks its roots either. Signal-safe.
inline bool lacks_unwind_tables(Address pc) { return musl.code.contains(pc); }
inline bool is_root(Address return_address) {
  return return_address.value() == musl.caller_of_threads.load(std::memory_order_relaxed) ||
         musl.caller_of_main.contains(return_address);
}

// 32, 33 and on musl 34, as bits of the kernel's mask. No handler's mask has them. Signal-safe.
inline uint64_t reserved_signals() { return uint64_t{musl.sigaction != nullptr ? 7U : 3U} << 31; }

// The C library's own sigaction, and not libjsig's. Through libjsig a handler lands behind HotSpot's, which
// takes a guarded read of a guard page for a stack overflow. Signal-safe.
inline int direct_sigaction(int signal, const struct sigaction* next, struct sigaction* previous) {
  return (musl.sigaction != nullptr ? musl.sigaction : &sigaction_of_glibc)(signal, next, previous);
}

// Whether the values of a pthread key lie in the thread itself. Setting any other allocates.
inline bool key_needs_no_allocation(pthread_key_t key) { return key < 32 || is_musl(); }

// The program's entry in the loader's list.
const link_map* first_link();

// As dlopen with RTLD_NOLOAD, by the loader's own name for the file or by its last part. The file may be
// gone.
void* open_loaded(const char* name, int flags = 0);

// pthread_atfork, for good.
void call_around_forks(void (*before)(), void (*after)());

// Thread-safe.
inline const char* describe_error(int error, char* buffer, size_t size) {
  standard_strerror_r(error, buffer, size);
  return buffer;
}

bool can_try_rwlocks();

// Whether this allocation function is the C library's, and only calls another of them as a client would.
bool wraps_other_allocator(std::string_view name, Address function);

inline void set_target_thread(sigevent& event, pid_t thread) { event._sigev_un._tid = thread; }

// The file that is all of musl on Alpine, less the processor's name. Elsewhere it is libc.so.
inline constexpr std::string_view kSingleFile = "ld-musl";

// Whether a process that has this file mapped finds its libraries by inode alone, and so only while they
// have a name. glibc also knows the names by which it opened them.
inline bool forgets_library_names(std::string_view file) {
  return file.starts_with(kSingleFile) || file == "libc.so";
}

}  // namespace belay::libc
