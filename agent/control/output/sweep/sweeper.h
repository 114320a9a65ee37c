#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "agent/control/output/log.h"
#include "agent/control/output/sweep/retention.h"
#include "agent/plumbing/condition.h"

namespace belay::control {

// Applies a session's Retention on a thread of its own, so that a stalled disk holds up nothing else. The
// thread lives only while there is something to do. Thread-safe.
class Sweeper : public std::enable_shared_from_this<Sweeper> {
 public:
  // Null unless the options start a session that has anything to sweep. `owner` is that of a file that the
  // session has made.
  static std::shared_ptr<Sweeper> wanted_by(const options::Options& options, std::optional<uid_t> owner);
  Sweeper(const options::Options& options, std::optional<uid_t> owner);

  // Makes room for the session's first files, and waits a few seconds for that. Returns the warnings so far,
  // which also go to the log.
  std::vector<std::string> sweep_before_start();
  // Sweeps from time to time, for as long as the result is held. Neither end waits.
  std::shared_ptr<void> keep_sweeping();
  // For a file's thread. After the session's end it waits a moment, so that `stop` leaves the folder in
  // order.
  void on_saved(const std::string& path);

 private:
  void ask(std::unique_lock<std::mutex>& lock, std::chrono::seconds patience);
  void serve();
  std::optional<Retention::Hints> await_turn(std::chrono::nanoseconds last_took);

  const Log log_;
  const std::chrono::seconds interval_;
  Retention retention_;  // For its thread.

  std::mutex mutex_;
  Condition changed_;
  Retention::Hints hints_;
  uint64_t asked_ = 0;
  uint64_t begun_ = 0;  // These two give the last request that a sweep has covered.
  uint64_t done_ = 0;
  bool serving_ = false;
  bool periodic_ = false;
  std::vector<std::string> warnings_;  // Of the last sweep.
};

}  // namespace belay::control
