#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "agent/sources/host.h"

namespace belay::sources {

// Allocation sampling for JDK 8, which has no event for it. The JVM calls one of two functions whenever an
// object does not fit in its thread's allocation buffer (TLAB), and the resident hooks both.
class TlabHooks {
 public:
  explicit TlabHooks(const Host& host) : host_(host) {}

  // Signal-safe.
  void on_call(const void* function, const uint64_t* arguments);

  // For the worker.
  Status start(uint64_t interval);
  void stop() { running_.store(false); }

 private:
  struct Hook {
    std::atomic<void*> function{nullptr};
    std::atomic<int> first_size_argument{0};
  };

  // The bytes in a thread's current buffer that no sample has stood for yet.
  struct Buffer {
    std::atomic<pid_t> thread{0};
    std::atomic<uint64_t> unclaimed{0};
  };

  Status find(Hook& hook, std::string_view prefix) const;
  uint64_t bytes_stood_for(uint64_t size, uint64_t new_buffer_size);

  const Host& host_;
  Hook in_new_buffer_;
  Hook outside_buffer_;
  std::atomic<bool> running_{false};
  std::atomic<uint64_t> interval_{0};
  std::array<Buffer, 4096> buffers_;
};

}  // namespace belay::sources
