#include "agent/cli/terminal/waiting.h"

#include <sys/signalfd.h>

#include <array>

namespace belay::cli {
namespace {

sigset_t interrupts() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGINT);
  sigaddset(&set, SIGTERM);
  // A blocked signal is queued even if it is ignored, which would undo nohup.
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&set, SIGHUP);
  return set;
}

}  // namespace

DeferredInterrupts::DeferredInterrupts() {
  const sigset_t set = interrupts();
  sigprocmask(SIG_BLOCK, &set, &before_);
}

DeferredInterrupts::~DeferredInterrupts() {
  const sigset_t set = interrupts();
  const timespec no_wait{};
  while (sigtimedwait(&set, nullptr, &no_wait) > 0) {
  }
  sigprocmask(SIG_SETMASK, &before_, nullptr);
}

WaitResult wait_for_input(int fd, Deadline deadline) {
  const sigset_t set = interrupts();
  const Descriptor signals(signalfd(-1, &set, SFD_CLOEXEC));
  std::array watched{pollfd{fd, POLLIN, 0}, pollfd{signals.get(), POLLIN, 0}};
  if (!wait_until_ready(watched, deadline)) return WaitResult::kTimedOut;
  return watched[0].revents != 0 ? WaitResult::kReadable : WaitResult::kInterrupted;
}

WaitResult read_to_end(int fd, std::chrono::nanoseconds patience, size_t most, std::string& text) {
  std::array<char, 16384> block;
  while (text.size() <= most) {
    const WaitResult woken = wait_for_input(fd, after(patience));
    if (woken != WaitResult::kReadable) return woken;
    const ssize_t count = read(fd, block.data(), block.size());
    if (count <= 0) break;
    text.append(block.data(), static_cast<size_t>(count));
  }
  return WaitResult::kReadable;
}

WaitResult pause_before(Deadline deadline) {
  if (Clock::now() >= deadline) return WaitResult::kTimedOut;
  const WaitResult woken = wait_for_input(-1, after(std::chrono::milliseconds(5)));
  return woken == WaitResult::kInterrupted ? woken : WaitResult::kReadable;
}

}  // namespace belay::cli
