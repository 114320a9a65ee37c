#pragma once

// Guarantees that no model misses when they are taken away, and why.

#include <array>

#include "stress/models/checker.h"

namespace belay::models {

struct Survivor {
  const char* file;
  const char* text;  // Part of the line.
  Operation operation;
  uint8_t guarantees;
  bool is_needed;  // If so, only the reason stands for it.
  const char* reason;
};

inline constexpr auto kSurvivors = [] {
  using enum Operation;
  constexpr uint8_t kAll = kAcquire | kRelease | kTotalOrder;
  constexpr bool kNeeded = true;
  constexpr bool kSpare = false;
  // Relacy takes the order in which operations run as both each variable's order and the total order.
  constexpr const char* kLaterWriter =
      "it puts one writer's stores after the last one's, as Relacy does anyway";
  constexpr const char* kLaterEpoch =
      "it puts the load of a reader with the new epoch after the publishing, as Relacy does anyway";
  constexpr const char* kOneVariable = "nothing depends on its order against a store to another variable";
  constexpr const char* kPassesOn = "any update passes on what the store before it released";
  constexpr const char* kHint = "it only saves an attempt that would fail";
  constexpr const char* kLastLook = "it is a last look, which the acquiring loads before it keep in place";
  // clang-format off
  return std::to_array<Survivor>({
      {"recent_table.h", "version.compare_exchange", kUpdate, kAcquire, kNeeded, kLaterWriter},
      {"waiters.h", "(free, kFilling)", kUpdate, kAcquire, kNeeded, kLaterWriter},
      {"epoch.cc", "epoch_.load()", kLoad, kAcquire, kNeeded, kLaterEpoch},
      {"epoch.h", "advance()", kUpdate, kRelease, kNeeded, kLaterEpoch},
      {"table.h", "(none, key)", kUpdate, kTotalOrder, kNeeded, "list_virtual_spans, which has no model, needs it"},

      {"epoch.cc", "epoch_.load()", kLoad, kTotalOrder, kSpare, "an older epoch only protects more"},
      {"epoch.h", "advance()", kUpdate, kAll, kSpare, "only one thread writes the epoch"},
      {"bell.h", "rung_.exchange(1)", kUpdate, kAcquire | kTotalOrder, kSpare, "whoever rings only tells"},
      {"bell.h", "rung_.exchange(0)", kUpdate, kRelease | kTotalOrder, kSpare, "whoever waits only learns"},
      {"bell.h", "rung_.load()", kLoad, kAll, kSpare, kHint},
      {"waiters.h", "(free, kFilling)", kLoad, kAll, kSpare, kHint},
      {"waiters.h", "(free, kFilling)", kUpdate, kAll, kSpare, "nothing has been written yet"},
      {"waiters.h", "void leave", kUpdate, kAll, kSpare, kPassesOn},
      {"waiters.h", "slot.store(key)", kStore, kTotalOrder, kSpare, kOneVariable},
      {"waiters.h", "key = keys_[slot].load()", kLoad, kTotalOrder, kSpare, kOneVariable},
      {"table.cc", "word = table.span_words", kLoad, kTotalOrder, kSpare, kOneVariable},
      {"table.cc", "load() == word", kLoad, kAll, kSpare, kLastLook},
      {"table.h", "load() == key", kLoad, kTotalOrder, kSpare, kOneVariable},
      {"table.h", "(none, key)", kLoad, kAll, kSpare, kHint},
      {"table.h", "(none, key)", kUpdate, kRelease, kSpare, kPassesOn},
  });
  // clang-format on
}();

}  // namespace belay::models
