// The checker's own tests, whose answers the C++ standard gives.

#include <atomic>
#include <cstring>

#include "stress/models/model.h"

namespace belay::models::litmus {
namespace {

using enum std::memory_order;

// Each thread stores and then loads. Only sequential consistency makes one see the other.
template <std::memory_order kStore, std::memory_order kLoad>
Model store_buffering(const char* name, const char* must_find) {
  static std::array<std::atomic<int>, 2> flags;
  static std::array<int, 2> seen;
  static constexpr auto kRun = [](int self) {
    flags[self].store(1, kStore);
    seen[self] = flags[1 - self].load(kLoad);
  };
  return {.name = name,
          .threads = {[] { kRun(0); }, [] { kRun(1); }},
          .at_end = [] { require(seen[0] + seen[1] != 0, "neither saw the other"); },
          .must_find = must_find};
}

// The reader may find a later store of the same thread's, which since C++20 releases nothing.
template <std::memory_order kStore, std::memory_order kLoad, int kAwaited>
Model message_passing(const char* name, const char* must_find) {
  static std::array<char, 40> message;
  static std::atomic<int> flag;
  const auto send = [] {
    std::memcpy(message.data(), "hello", 5);
    flag.store(1, kStore);
    flag.store(2, relaxed);
  };
  const auto receive = [] { require(flag.load(kLoad) != kAwaited || message[4] == 'o', "no message"); };
  return {.name = name, .threads = {send, receive}, .must_find = must_find};
}

const bool added = add(store_buffering<seq_cst, seq_cst>("litmus/store-buffering", nullptr)) &&
                   add(store_buffering<release, acquire>("litmus/store-buffering-weak", "neither")) &&
                   add(message_passing<release, acquire, 1>("litmus/message", nullptr)) &&
                   add(message_passing<relaxed, acquire, 1>("litmus/message-unreleased", "race")) &&
                   add(message_passing<release, relaxed, 1>("litmus/message-unacquired", "race")) &&
                   add(message_passing<release, acquire, 2>("litmus/message-after-release", "race"));

}  // namespace
}  // namespace belay::models::litmus
