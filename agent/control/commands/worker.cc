#include "agent/control/commands/worker.h"

#include "agent/control/survival.h"
#include "agent/plumbing/formatted.h"

namespace belay::control {

Status Worker::ensure_started() {
  if (started_) return Ok{};
  const Status spawned = spawn("Belay", [this] { serve(); });
  started_ = static_cast<bool>(spawned);
  return started_ ? spawned : Error{formatted("The profiler cannot start: {}", spawned.error().message)};
}

bool Worker::started() const {
  const Lock lock(mutex_);
  return started_;
}

bool Worker::idle() const {
  const Lock lock(mutex_);
  return queue_.empty() && !in_job_;
}

Status Worker::call(Job job, std::chrono::seconds patience) {
  constexpr int kLongerOnceBegun = 3;
  Lock lock(mutex_);
  if (Status started = ensure_started(); !started) return started;
  const auto ticket = std::make_shared<Ticket>(Ticket{std::move(job)});
  queue_.push_back(ticket);
  shared_state().bell.ring();
  if (!changed_.wait_for(lock, patience, [&] { return ticket->stage != Stage::kQueued; })) {
    std::erase(queue_, ticket);
    return Error{"The profiler is busy, perhaps behind a long pause of the JVM. The command was not run"};
  }
  if (!changed_.wait_for(lock, patience * kLongerOnceBegun, [&] { return ticket->stage == Stage::kDone; })) {
    return Error{
        "The profiler began the command but has not finished it, perhaps behind a long pause of the JVM"};
  }
  return Ok{};
}

void Worker::post(Job job) {
  const Lock lock(mutex_);
  if (!started_) return;
  queue_.push_back(std::make_shared<Ticket>(Ticket{std::move(job)}));
  shared_state().bell.ring();
}

void Worker::serve() {
  const std::unique_ptr<Profiler> profiler = make_profiler_();
  for (;;) {
    survive("the worker", [&] {
      const std::optional<uint64_t> due = profiler->next_due();
      const uint64_t now = resident::now();
      const timespec wait = resident::to_timespec(due > now ? *due - now : 0);
      shared_state().bell.wait(due ? &wait : nullptr);
      run_next_job(*profiler);
      profiler->work();
    });
  }
}

std::shared_ptr<Worker::Ticket> Worker::take_next_job() {
  const Lock lock(mutex_);
  if (queue_.empty()) return nullptr;
  std::shared_ptr<Ticket> ticket = std::move(queue_.front());
  queue_.pop_front();
  if (!queue_.empty())
    shared_state().bell.ring();  // One job a turn, so that a stream of them cannot starve the rings.
  ticket->stage = Stage::kRunning;
  in_job_ = true;
  changed_.notify_all();
  return ticket;
}

void Worker::run_next_job(Profiler& profiler) {
  const std::shared_ptr<Ticket> ticket = take_next_job();
  if (ticket == nullptr) return;
  // By itself, so that a fault does not leave its caller waiting.
  survive("the worker", [&] { std::exchange(ticket->job, nullptr)(profiler); });
  const Lock lock(mutex_);
  ticket->stage = Stage::kDone;
  in_job_ = false;
  changed_.notify_all();
}

}  // namespace belay::control
