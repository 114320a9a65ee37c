// What runs in place of a hooked native function.
//
// A hook passes its arguments on as words, whatever their types. Unless the call is to be sampled, it ends in
// a tail call, so the original sees the real caller. It reaches the functions that sample in the same way.

#include <sys/mman.h>

#include <utility>

#include "agent/resident/actions.h"
#include "agent/resident/clock.h"
#include "agent/resident/hooks/native_functions.h"
#include "safety/safe_access.h"

namespace belay::resident {

constinit NativeHooks native_hooks;

namespace {

using Word = uintptr_t;
using Shape = NativeFunction::Shape;
using Watch = NativeMemoryWatch;

constexpr Word kMapFailed = UINTPTR_MAX;

template <typename... Words>
Word call_at(uintptr_t function, Words... arguments) {
  return reinterpret_cast<Word (*)(Words...)>(function)(arguments...);
}

Watch::Countdown& countdown_in(Watch& watch) {
  return watch.countdowns[Watch::place_of(machine::thread_token(), Watch::kCountdownBits)];
}

[[gnu::always_inline]] inline bool reaches_countdown(Watch& watch, uint64_t size) {
  std::atomic<uint64_t>& left = countdown_in(watch).left;
  const uint64_t before = left.load(std::memory_order_relaxed);
  if (size >= before) [[unlikely]]
    return true;
  left.store(before - size, std::memory_order_relaxed);
  return false;
}

[[gnu::always_inline]] inline bool passes_filter(const Watch& watch, Word address) {
  return watch.filter[Watch::place_in_filter(address)].load(std::memory_order_relaxed) != 0;
}

constexpr uint64_t size_asked(Shape shape, Word first, Word second, Word third) {
  if (shape == Shape::kSizeFirst) return first;
  if (shape == Shape::kCalloc) return first * second;
  return shape == Shape::kPosixMemalign ? third : second;
}

// What an allocator maps or allocates for itself is counted as it hands it out.
void report_allocation(Watch& watch, size_t row, const machine::Cursor& caller, Word address, uint64_t size) {
  const ErrnoGuard errno_guard;
  const Watch::Allocation allocation{.call = {kNativeFunctions[row].shown, caller},
                                     .countdown = &countdown_in(watch),
                                     .address = native_hooks.allocator.contains(caller.pc) ? 0 : address,
                                     .size = size,
                                     .is_mapping = kNativeFunctions[row].shape >= Shape::kMap};
  watch.on_allocated(watch.context, &allocation);
}

[[gnu::noinline]] Word allocate_and_report(Word first, Word second, Word third, size_t row, Watch& watch) {
  const Shape shape = kNativeFunctions[row].shape;
  const Word result = call_at(native_hooks.originals[row], first, second, third);
  Word address = result;
  if (shape == Shape::kPosixMemalign)
    address = static_cast<int>(result) == 0 ? *reinterpret_cast<Word*>(first) : 0;
  report_allocation(watch, row, machine::caller_of(__builtin_frame_address(0)), address,
                    size_asked(shape, first, second, third));
  return result;
}

[[gnu::noinline]] Word report_and_free(Word address, Word second, Word third, size_t row, Watch& watch) {
  watch.on_freeing(watch.context, address);
  if (kNativeFunctions[row].shape == Shape::kRealloc && reaches_countdown(watch, second))
    return allocate_and_report(address, second, third, row, watch);
  return call_at(native_hooks.originals[row], address, second, third);
}

template <size_t kRow>
Word in_place_of_heap_call(Word first, Word second, Word third) {
  order_reads();  // The caller's read of its slot, then ours of the original, which was written first.
  constexpr Shape kShape = kNativeFunctions[kRow].shape;
  if (Watch* watch = native_hooks.memory_watch.load(std::memory_order_acquire)) [[likely]] {
    if ((kShape == Shape::kFree || kShape == Shape::kRealloc) && passes_filter(*watch, first)) [[unlikely]]
      return report_and_free(first, second, third, kRow, *watch);
    if (kShape != Shape::kFree && reaches_countdown(*watch, size_asked(kShape, first, second, third)))
      return allocate_and_report(first, second, third, kRow, *watch);
  }
  return call_at(native_hooks.originals[kRow], first, second, third);
}

template <size_t kRow>
[[gnu::noinline]] Word map_and_report(Word address, Word size, Word third, Word flags, Word fifth,
                                      Word sixth) {
  const Word mapped = call_at(native_hooks.originals[kRow], address, size, third, flags, fifth, sixth);
  if (Watch* watch = native_hooks.memory_watch.load(std::memory_order_acquire)) {
    report_allocation(*watch, kRow, machine::caller_of(__builtin_frame_address(0)),
                      mapped == kMapFailed ? 0 : mapped,
                      kNativeFunctions[kRow].shape == Shape::kRemap ? third : size);
  }
  return mapped;
}

// The JVM commits and uncommits memory by mapping over it. Only a mapping that was followed is known to be
// anonymous when it is remapped.
template <size_t kRow>
Word in_place_of_mapping_call(Word address, Word size, Word third, Word flags, Word fifth, Word sixth) {
  order_reads();
  constexpr Shape kShape = kNativeFunctions[kRow].shape;
  if (Watch* watch = native_hooks.memory_watch.load(std::memory_order_acquire)) {
    const bool followed = (kShape != Shape::kMap || (flags & MAP_FIXED) != 0) &&
                          watch->on_unmapping(watch->context, address, size);
    const bool due = kShape == Shape::kMap
                         ? (flags & MAP_ANONYMOUS) != 0 && static_cast<int>(third) != PROT_NONE &&
                               reaches_countdown(*watch, size)
                         : kShape == Shape::kRemap && followed && reaches_countdown(*watch, third);
    if (due) return map_and_report<kRow>(address, size, third, flags, fifth, sixth);
  }
  return call_at(native_hooks.originals[kRow], address, size, third, flags, fifth, sixth);
}

[[gnu::noinline]] Word wait_and_report(Word lock, Word second, Word third, size_t row,
                                       const NativeLockWatch& watch) {
  const uint64_t began = now();
  const Word result = call_at(native_hooks.originals[row], lock, second, third);
  const ErrnoGuard errno_guard;
  const NativeCall call{kNativeFunctions[row].shown, machine::caller_of(__builtin_frame_address(0))};
  watch.on_waited(watch.context, &call, began);
  return result;
}

// An attempt can fail and yet have the lock, as with EOWNERDEAD. Only EBUSY leaves anything to do.
template <size_t kRow>
Word in_place_of_lock_call(Word lock, Word second, Word third) {
  order_reads();
  const NativeLockWatch* watch = native_hooks.lock_watch.load(std::memory_order_acquire);
  if (watch == nullptr) return call_at(native_hooks.originals[kRow], lock, second, third);
  if (kNativeFunctions[kRow].attempt == nullptr) return wait_and_report(lock, second, third, kRow, *watch);
  const uintptr_t attempt = native_hooks.attempts[kRow];
  const Word result = attempt != 0 ? call_at(attempt, lock) : EBUSY;
  return static_cast<int>(result) != EBUSY ? result : wait_and_report(lock, 0, 0, kRow, *watch);
}

template <size_t kRow>
uintptr_t hook_in_row() {
  if constexpr (kNativeFunctions[kRow].is_lock()) {
    return reinterpret_cast<uintptr_t>(&in_place_of_lock_call<kRow>);
  } else if constexpr (kNativeFunctions[kRow].shape >= Shape::kMap) {
    return reinterpret_cast<uintptr_t>(&in_place_of_mapping_call<kRow>);
  } else {
    return reinterpret_cast<uintptr_t>(&in_place_of_heap_call<kRow>);
  }
}

}  // namespace

uintptr_t hook_of_native_function(size_t row) {
  static constexpr auto kHooks = []<size_t... kRows>(std::index_sequence<kRows...>) {
    return std::array{&hook_in_row<kRows>...};
  }(std::make_index_sequence<kNativeFunctions.size()>());
  return kHooks[row]();
}

}  // namespace belay::resident
