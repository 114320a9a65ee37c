#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "agent/control/commands/request.h"
#include "agent/control/session/loop.h"
#include "agent/control/shared_state.h"

namespace belay::control {

// The state machine: no session, a running one, a stopped one, or disabled by a fault. For the worker.
class Profiler {
 public:
  // The runtime is made at the first start.
  Profiler(const resident::ResidentTable& resident, std::string build,
           std::function<Result<Runtime*>()> make_runtime)
      : resident_(resident), build_(std::move(build)), make_runtime_(std::move(make_runtime)) {}

  Reply run(const Request& request);

  // When work is due; nothing while idle.
  std::optional<uint64_t> next_due() const;
  void work();

  // Ends a running session, writes it out, and refuses all later starts. Returns its lease, if it had one.
  struct Exit {
    Reply reply;
    std::shared_ptr<Lease> lease;
    Log log;
  };
  Exit exit();
  // After exit. Before it ends, HotSpot waits 300 ms for any of its threads that is in native code.
  void leave_jvm();
  void drop_data();

 private:
  bool running() const { return session_ != nullptr && session_->running(); }

  Reply dispatch(const Request& request);
  void work_on_session();
  Reply start(const Request& request);
  Status prepare();
  void stop_session();
  Reply stop_or_dump(const Request& request);
  Reply stop_unasked(const std::string& by, bool exiting);
  Reply write_own_file(const OutputSettings& output);
  Reply render_reply(Recording& recording, const OutputSettings& output);
  void end_lease(const std::string& by, std::optional<Reply> result);
  std::string status();
  std::string metrics();
  void update_totals();
  void disable();
  void settle();

  const resident::ResidentTable& resident_;
  const std::string build_;
  const std::function<Result<Runtime*>()> make_runtime_;
  Totals totals_{resident_};
  Backlog backlog_{totals_};

  Runtime* runtime_ = nullptr;
  std::unique_ptr<Session> session_;
  std::optional<Loop> loop_;        // Only while the session runs.
  std::shared_ptr<void> sweeping_;  // Likewise.
  std::string origin_;              // Who started the session, and when.
  bool started_at_launch_ = false;
  std::shared_ptr<Lease> lease_;
  bool exiting_ = false;
  bool disabled_ = false;
};

}  // namespace belay::control
