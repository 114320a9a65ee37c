#include "agent/resident/backends.h"

#include <algorithm>
#include <array>
#include <atomic>

namespace belay::resident {
namespace {

constinit std::array<const BackendTable*, kMostBuilds> backends{};
constinit std::atomic<size_t> backend_count{0};
constinit std::atomic<const BackendTable*> active{nullptr};

}  // namespace

const BackendTable* active_backend() { return active.load(std::memory_order_acquire); }

std::span<const BackendTable* const> known_backends() {
  return {backends.data(), backend_count.load(std::memory_order_acquire)};
}

void activate(const BackendTable& backend) {
  const auto known = known_backends();
  if (std::ranges::find(known, &backend) == known.end()) {
    backends[known.size()] = &backend;
    backend_count.store(known.size() + 1, std::memory_order_release);  // Acquired in known_backends.
  }
  active.store(&backend, std::memory_order_release);  // Acquired in active_backend.
}

}  // namespace belay::resident
