#pragma once

// Real signals and real faults, for tests.

#include <pthread.h>
#include <sys/mman.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>

#include "safety/address.h"
#include "safety/platform/machine.h"

namespace belay {

// Runs `handle` for a signal while it lives. One for each signal at a time.
template <int Signal>
class ScopedHandler {
 public:
  explicit ScopedHandler(std::function<void(ucontext_t&)> handle) : handle_(std::move(handle)) {
    current = this;
    struct sigaction action{};
    action.sa_sigaction = [](int /*signal*/, siginfo_t* /*info*/, void* context) {
      // ThreadSanitizer blocks every signal around a handler.
      sigset_t only_this;
      sigemptyset(&only_this);
      sigaddset(&only_this, Signal);
      sigset_t blocked;
      pthread_sigmask(SIG_SETMASK, &only_this, &blocked);
      current->handle_(*static_cast<ucontext_t*>(context));
      pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
    };
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(Signal, &action, &previous_);
  }
  ScopedHandler(const ScopedHandler&) = delete;
  ScopedHandler& operator=(const ScopedHandler&) = delete;
  ~ScopedHandler() { sigaction(Signal, &previous_, nullptr); }

 private:
  static inline ScopedHandler* current = nullptr;

  std::function<void(ucontext_t&)> handle_;
  struct sigaction previous_{};
};

// A page of zeros, and after it one that faults.
class GuardedPage {
 public:
  static constexpr size_t kSize = machine::kLargestPageSize;

  GuardedPage()
      : begin_(
            static_cast<uint8_t*>(mmap(nullptr, 2 * kSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    mprotect(begin_, kSize, PROT_READ | PROT_WRITE);
  }
  GuardedPage(const GuardedPage&) = delete;
  GuardedPage& operator=(const GuardedPage&) = delete;
  ~GuardedPage() { munmap(begin_, 2 * kSize); }

  std::span<uint8_t> bytes() const { return {begin_, kSize}; }
  Address guard() const { return Address::of(begin_ + kSize); }
  void fault() const { *static_cast<volatile uint8_t*>(begin_ + kSize) = 1; }

 private:
  uint8_t* begin_;
};

}  // namespace belay
