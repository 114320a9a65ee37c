#include <unistd.h>

#include <chrono>

#include "safety/epoch.h"

namespace belay {

bool wait_for_readers(Epochs& epochs) {
  constexpr useconds_t kPause = 100;
  const uint64_t epoch = epochs.advance();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (!epochs.readers_gone(epoch)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    usleep(kPause);
  }
  return true;
}

}  // namespace belay
