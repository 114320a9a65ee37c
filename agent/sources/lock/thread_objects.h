#pragma once

#include <map>
#include <utility>

#include "agent/sources/host.h"
#include "agent/sources/jvm_handles.h"

namespace belay::sources {

// Finds the java.lang.Thread of a JavaThread, with no safepoint. For the worker.
class ThreadObjects {
 public:
  explicit ThreadObjects(const Host& host) : host_(host) {}
  ThreadObjects(const ThreadObjects&) = delete;
  ~ThreadObjects() { clear(); }

  // Null for a thread that the JVM hides, or that has no Java frame.
  LocalRef of(const hotspot::JavaThread& thread);
  // The JVM is asked for its threads at most once between two calls of this.
  void expect_changes() { listed_ = false; }
  void clear();

 private:
  using Key = std::pair<Address, pid_t>;

  void list();

  const Host& host_;
  std::map<Key, jweak> objects_;  // Null for a hidden thread.
  bool listed_ = false;
};

}  // namespace belay::sources
