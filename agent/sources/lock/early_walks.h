#pragma once

// A thread records its wait for a monitor once it has the monitor, and so holds up the next. When waits are
// brief and frequent, that alone keeps them going. So at such times it walks its stack before it waits.
// Lock-free.

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>

#include "agent/sources/host.h"
#include "agent/sources/lock/waiters.h"

namespace belay::sources {

class EarlyWalks {
 public:
  // A wait's key is the time at which it began.
  bool is_worthwhile(uint64_t key) const {
    return key < last_brief_wait_.load(std::memory_order_relaxed) + kBrief;
  }
  void on_recorded(uint64_t length, uint64_t now) {
    if (length < kBrief) last_brief_wait_.store(now, std::memory_order_relaxed);
  }

  void walk(const Host& host, uint64_t key, std::string_view class_name) {
    Slot& slot = slot_of(key);
    uint64_t user = slot.key.load();
    const bool available = user != kBusy && user + kAbandonedAfter < key;
    if (!available || class_name.size() > slot.name.size() || !slot.key.compare_exchange_strong(user, kBusy))
      return;
    slot.thread = pthread_self();
    slot.name_size = std::ranges::copy(class_name, slot.name.begin()).out - slot.name.begin();
    slot.key.store(host.walk_in_callback(slot.walked) ? key : kFree);
  }

  // Records the sample, if there is one, with that stack and class. False if it has yet to be recorded.
  bool finish(const Host& host, uint64_t key, std::optional<capture::Sample> sample) {
    Slot& slot = slot_of(key);
    if (key == kBusy || !slot.key.compare_exchange_strong(key, kBusy)) return false;
    if (sample) sample->class_name = {slot.name.data(), slot.name_size};
    const bool recorded =
        sample && pthread_equal(slot.thread, pthread_self()) != 0 && host.record_walked(*sample, slot.walked);
    slot.key.store(kFree);
    return recorded;
  }

 private:
  static constexpr uint64_t kBrief = 1'000'000;
  static constexpr uint64_t kAbandonedAfter = 10'000'000;
  static constexpr uint64_t kFree = 0;
  static constexpr uint64_t kBusy = 1;

  struct Slot {
    std::atomic<uint64_t> key{kFree};
    pthread_t thread;  // Two can begin to wait in the same nanosecond.
    size_t name_size;
    std::array<char, Wait::kMostNameBytes> name;
    Host::Walked walked;
  };

  Slot& slot_of(uint64_t key) { return slots_[hash_word(0, key) % slots_.size()]; }

  std::atomic<uint64_t> last_brief_wait_{0};
  std::array<Slot, 16> slots_;
};

}  // namespace belay::sources
