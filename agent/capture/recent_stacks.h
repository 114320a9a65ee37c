#pragma once

// The stacks that threads have just walked of their own, from callbacks and hooks. Frequent events come from
// loops, and the system calls that make a walk safe cost more than all the rest of a sample. Repeating a
// journal needs none of them: it takes little stack, and reads only what was readable a moment ago and what
// the thread's own frames keep in place. Lock-free and signal-safe.

#include <sys/types.h>

#include <array>
#include <atomic>
#include <span>

#include "agent/capture/read_journal.h"
#include "agent/record/frame.h"
#include "safety/epoch.h"
#include "safety/hash.h"

namespace belay::capture {

// What a walk starts from, beside memory.
struct WalkStart {
  Address thread;  // The JVM's record of it.
  Address place;   // In its stack: a hooked call's sp, or a callback's frame.
  Address pc, fp;  // Of a hooked call.
  const char* callee = nullptr;

  uint64_t key() const { return hash_word(hash_word(0, place.value()), pc.value()); }
};

class RecentStacks {
 public:
  static constexpr uint64_t kLifetime = 10'000'000;  // Nanoseconds from the walk.

  struct Stack {
    WalkStart start;
    bool depends_on_fp;
    pid_t thread;
    size_t size;  // Zero if there is none.
    std::array<record::Frame, 256> frames;
    ReadJournal journal;
  };

  // The region is zeroed, and may be too small to hold any.
  explicit RecentStacks(std::span<std::byte> region)
      : slots_(reinterpret_cast<Slot*>(region.data()), region.size() / sizeof(Slot)) {}

  bool has_seen(const Pin& /*pin*/, const WalkStart& start, uint64_t now) const {
    const uint64_t key = start.key();
    for (size_t way = 0; way < kWays && !slots_.empty(); ++way) {
      if (slot_for(key, way).is_fresh(key, now)) return true;
    }
    return false;
  }

  // Calls use(const Stack&) with the calling thread's stack, if it is here.
  template <typename Use>
  bool recall(const Pin& /*pin*/, const WalkStart& start, uint64_t now, Use use) const {
    const uint64_t key = start.key();
    for (size_t way = 0; way < kWays && !slots_.empty(); ++way) {
      Slot& slot = slot_for(key, way);
      if (!slot.is_fresh(key, now)) continue;
      const Hold hold(slot);
      if (!hold || !slot.is_fresh(key, now) || !is_from(slot.stack, start) ||
          !slot.stack.journal.still_holds())
        continue;
      use(slot.stack);
      return true;
    }
    return false;
  }

  // Calls fill(Stack&) unless this is the first walk from there in a while, so rare events pay nothing.
  template <typename Fill>
  bool remember(const Pin& pin, const WalkStart& start, uint64_t now, Fill fill) const {
    if (slots_.empty()) return false;
    const uint64_t key = start.key();
    const bool recurs = has_seen(pin, start, now);
    Slot* oldest = &slot_for(key, 0);
    for (size_t way = 0; way < kWays; ++way) {
      Slot& slot = slot_for(key, way);
      if (slot.time.load(std::memory_order_relaxed) < oldest->time.load(std::memory_order_relaxed))
        oldest = &slot;
    }
    const Hold hold(*oldest);
    if (!hold) return false;
    oldest->key.store(key, std::memory_order_relaxed);
    oldest->time.store(now, std::memory_order_relaxed);
    oldest->stack.start = start;
    oldest->stack.size = 0;
    if (recurs) fill(oldest->stack);
    return recurs;
  }

 private:
  static constexpr size_t kWays = 4;

  // Only `stack` needs a Hold. Without one, the rest is a hint.
  struct alignas(64) Slot {
    std::atomic<bool> held;
    std::atomic<uint64_t> key;
    std::atomic<uint64_t> time;
    Stack stack;

    bool is_fresh(uint64_t wanted, uint64_t now) const {
      return key.load(std::memory_order_relaxed) == wanted &&
             now - time.load(std::memory_order_relaxed) < kLifetime;
    }
  };

  // Nobody waits for one.
  class Hold {
   public:
    explicit Hold(Slot& slot)
        : slot_(slot.held.exchange(true, std::memory_order_acquire) ? nullptr : &slot) {}
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() {
      if (slot_ != nullptr) slot_->held.store(false, std::memory_order_release);  // For the next Hold.
    }
    explicit operator bool() const { return slot_ != nullptr; }

   private:
    Slot* slot_;
  };

  static bool is_from(const Stack& stack, const WalkStart& start) {
    const WalkStart& then = stack.start;
    return stack.size != 0 && then.thread == start.thread && then.place == start.place &&
           then.pc == start.pc && then.callee == start.callee &&
           (!stack.depends_on_fp || then.fp == start.fp);
  }

  Slot& slot_for(uint64_t key, size_t way) const { return slots_[(key + way) % slots_.size()]; }

  std::span<Slot> slots_;
};

}  // namespace belay::capture
