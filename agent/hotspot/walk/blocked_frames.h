#pragma once

// Tells, without a system call, that a blocked thread's Java frames are the same as before.

#include <cstdint>

#include "agent/hotspot/thread.h"
#include "safety/hash.h"

namespace belay::hotspot {

// For thousands of threads, waiting for memory is most of the cost. A prefetch cannot fault.
inline void prefetch_blocked_frames(const Layout& layout, Address java_thread, Address root) {
  constexpr int kLineBytes = 64;
  constexpr int kUsualBytes = 640;
  const auto prefetch = [](Address at) { __builtin_prefetch(reinterpret_cast<const void*>(at.value())); };
  prefetch(java_thread + layout.thread.state);
  prefetch(java_thread + layout.thread.anchor);
  for (int below = 0; below < kUsualBytes; below += kLineBytes) prefetch(root - below);
}

// A hash of the saved frame and of all the stack from there to `root`. Zero unless the thread is blocked in
// the JVM, with few enough frames for this to be cheaper than asking the kernel.
inline uint64_t hash_blocked_frames(const Layout& layout, Address java_thread, Address root) {
  constexpr int64_t kMostBytes = 2048;
  Reader<SafeAccess> read;
  if (!java_thread || read.i32(java_thread + layout.thread.state) != kThreadBlocked) return 0;
  order_reads();
  const Address anchor = java_thread + layout.thread.anchor;
  const Address sp = read.word(anchor + layout.anchor.sp);
  if (!sp || sp >= root || root - sp > kMostBytes) return 0;
  // Two chains, since one would wait for each of its multiplications.
  uint64_t even = sp.value();
  uint64_t odd = read.u64(anchor + layout.anchor.pc);
  for (Address at = sp - kWordSize; at < root; at = at.word(2)) {
    even = hash_word(even, read.u64(at));
    odd = hash_word(odd, read.u64(at.word(1)));
  }
  order_reads();  // Before whatever confirms the hash.
  return read.failed() ? 0 : hash_word(hash_word(0, even), odd);
}

// The same for a few frames only, which is enough to tell one call that blocks from another.
inline uint64_t hash_youngest_frames(const Layout& layout, Address java_thread) {
  constexpr int kBytes = 256;
  const Address sp = Reader<SafeAccess>().word(java_thread + layout.thread.anchor + layout.anchor.sp);
  return hash_blocked_frames(layout, java_thread, sp + kBytes);
}

}  // namespace belay::hotspot
