#pragma once

#include <cstdint>

namespace belay::sources {

// One of a series of looks at threads. What has changed since the last is taken to have changed halfway, so
// that totals are right on average however short the things are that they add up.
struct Look {
  uint64_t now;
  uint64_t boundary;
  uint64_t elapsed = 0;  // Since the last that could read the heap.
};

// The time that looks have found a thread doing one thing, multiplied by the threads that it stands for.
struct Accrual {
  explicit Accrual(const Look& first) : from(first.boundary), until(first.boundary) {}

  void advance(uint64_t to) {
    if (to <= until) return;
    owed += share * static_cast<double>(to - until);
    until = to;
  }
  void go_on(const Look& look, double new_share) {
    advance(look.boundary);
    share = new_share;
    advance(look.now);
  }

  uint64_t from;  // Of what is owed.
  uint64_t until;
  double share = 0;
  double owed = 0;  // Nanoseconds.
};

}  // namespace belay::sources
