#pragma once

// Reads that fail in place of crashing. Signal-safe. They need a SIGSEGV and SIGBUS handler that calls
// handle_fault (fault_handler.h), and both signals unblocked.

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "safety/address.h"
#include "safety/platform/machine.h"

namespace belay {

// How a walker reads foreign memory: live, from a snapshot, or with injected faults.
template <typename M>
concept MemoryPolicy = requires(M& memory, Address address, void* buffer, size_t size) {
  { memory.template load<uint64_t>(address) } -> std::same_as<std::optional<uint64_t>>;
  { memory.copy(address, buffer, size) } -> std::same_as<bool>;
};

// The memory policy for this process.
struct SafeAccess {
  // T is an integer or an Address. The load is a single instruction, so it cannot tear when aligned.
  // The compiler does not know what it reads: to load what this thread just stored, put a fence between.
  template <typename T>
  [[gnu::always_inline]] static std::optional<T> load(Address from) {
    std::conditional_t<std::is_same_v<T, Address>, uintptr_t, T> value;
    if (!machine::guarded_load(from, value)) [[unlikely]] {
      return std::nullopt;
    }
    return T(value);
  }

  // The same for an integer, where speed counts: GCC passes each optional through memory.
  template <std::integral T>
  [[gnu::always_inline]] static bool load_into(Address from, T& value) {
    return machine::guarded_load(from, value);
  }

  // After a failure the buffer holds some prefix of the bytes.
  [[gnu::always_inline]] [[nodiscard]] static bool copy(Address from, void* to, size_t size) {
    return machine::guarded_copy(from, to, size);
  }
};

// Guarded reads are relaxed: a weakly ordered processor may take them in any order, unless one gives another
// its address. This keeps those before it ahead of those after it, as a second look at what another thread
// changes must. Where loads are ordered anyway, it costs no instruction.
[[gnu::always_inline]] inline void order_reads() { std::atomic_thread_fence(std::memory_order_acquire); }

// Whether the address lies in the code of this library, or of the program that it is linked into.
bool is_own_code(Address address);

// Resumes a faulting guarded read as a failure. False when the context is not at one.
bool recover_guarded_read(ucontext_t& context);

}  // namespace belay
