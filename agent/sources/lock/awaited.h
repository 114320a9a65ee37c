#pragma once

#include <string>
#include <unordered_map>

#include "agent/sources/host.h"

namespace belay::sources {

// A pool, a queue, a future or the like, which a thread is waiting for.
struct Awaited {
  // An idle worker waits on a queue just as a request does, so most of these count only inside a span.
  bool counts(bool in_span) const { return !class_name.empty() && (in_span || never_idle); }

  std::string class_name;  // Empty for any other kind of wait.
  bool never_idle = false;
};

// Tells that from a waiting thread's stack. For the worker.
class AwaitedFinder {
 public:
  explicit AwaitedFinder(const Host& host) : host_(host) {}

  Awaited find(const capture::StoppedStack& stack);
  void forget_stacks() { roles_.clear(); }

  // What a method is to a wait. The first five are those through which the JDK blocks.
  enum class Role : uint8_t {
    kParks,
    kAwaitsSignal,
    kConcurrent,
    kAwaitsResult,
    kAwaitsRoom,
    kIdles,
    kOtherJdk,
    kRunsTasks,
    kLends,
    kServes,
    kApplication,
  };

 private:
  Role role_of(record::Frame frame);

  const Host& host_;
  std::unordered_map<Dictionary::Id, Role> roles_;
};

}  // namespace belay::sources
