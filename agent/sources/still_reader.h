#pragma once

#include <sys/types.h>

#include <optional>

#include "agent/sources/host.h"

namespace belay::sources {

// Reads the stack of another thread while it stands still, with no signal. For the worker.
class StillReader {
 public:
  explicit StillReader(const Host& host) : host_(host) {}

  // `address` is the thread's JavaThread, if it has one, and `cpu_time` its clock a moment ago. Empty when
  // the stack cannot be read from outside just now.
  std::optional<record::ThreadState> read(pid_t thread, Address address, uint64_t cpu_time);
  const capture::StoppedStack& stack() const { return stack_; }
  const Context* context() const { return context_ ? &*context_ : nullptr; }  // That went with the stack.

 private:
  std::optional<record::ThreadState> read_stack(pid_t thread, Address address, uint64_t cpu_time);

  const Host& host_;
  capture::StoppedStack stack_;
  capture::StoppedStack second_stack_;
  std::optional<Context> context_;
};

}  // namespace belay::sources
