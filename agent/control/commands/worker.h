#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "agent/control/commands/profiler.h"
#include "agent/control/threads.h"
#include "agent/plumbing/condition.h"

namespace belay::control {

// The one thread that runs the profiler. It is started by the first job, and never ends. Thread-safe.
class Worker {
 public:
  using Job = std::function<void(Profiler&)>;

  // The profiler is made on the worker's thread.
  explicit Worker(std::function<std::unique_ptr<Profiler>()> make_profiler)
      : make_profiler_(std::move(make_profiler)) {}

  // A job that has not begun within `patience` never runs. One that has begun may outlast a failed call, so
  // it must own all that it touches.
  Status call(Job job, std::chrono::seconds patience);
  // Does nothing unless the worker has been started.
  void post(Job job);
  bool started() const;
  // No job is queued or running.
  bool idle() const;

 private:
  enum class Stage : uint8_t { kQueued, kRunning, kDone };
  struct Ticket {
    Job job;
    Stage stage = Stage::kQueued;
  };

  Status ensure_started();
  void serve();
  std::shared_ptr<Ticket> take_next_job();
  void run_next_job(Profiler& profiler);

  const std::function<std::unique_ptr<Profiler>()> make_profiler_;

  mutable std::mutex mutex_;
  Condition changed_;
  std::deque<std::shared_ptr<Ticket>> queue_;
  bool in_job_ = false;
  bool started_ = false;
};

}  // namespace belay::control
