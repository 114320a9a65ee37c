#pragma once

#include <cstdint>
#include <functional>

namespace belay::profile {

// Lets long work on a profile give its thread to something urgent, a few times a millisecond at most. That
// must not touch the profile's samples or stacks.
class Breather {
 public:
  explicit Breather(std::function<void()> breathe = [] {}) : breathe_(std::move(breathe)) {}

  void step() {
    if (++steps_ % 5000 == 0) breathe_();
  }

 private:
  std::function<void()> breathe_;
  uint32_t steps_ = 0;
};

}  // namespace belay::profile
