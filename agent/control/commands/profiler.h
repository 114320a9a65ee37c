#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "agent/control/commands/owned_session.h"
#include "agent/control/shared_state.h"

namespace belay::control {

// The state machine: no session, a running one, a stopped one, or disabled by a fault. Leased sessions can
// run beside that one, and only their own commands reach them. For the worker.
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

  // Ends the running sessions, writes them out, and refuses all later starts.
  struct Exit {
    Reply reply;  // Of those without a lease.
    std::vector<std::shared_ptr<Lease>> leases;
    Log log;
  };
  Exit exit();
  // After exit. Before it ends, HotSpot waits 300 ms for any of its threads that is in native code.
  void leave_jvm();
  void drop_data();

 private:
  bool running() const { return main_ != nullptr && main_->running(); }
  // A leased session keeps nobody from starting: it steps aside.
  bool refuses_start() const { return running() && main_->lease() == nullptr; }
  bool sampling() const { return !disabled_ && sampler_ != nullptr && sampler_->running(); }
  std::vector<OwnedSession*> running_sessions() const;

  Reply dispatch(const Request& request);
  void work_on_sessions();
  Status prepare();
  void leave_runtime_without_jvm();
  Reply start(Request request);
  Reply refusal_of(const Request& request, const Error& error) const;
  Reply start_beside(const Request& request);
  Reply stop_or_dump(const Request& request);
  void forget_ended();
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
  std::unique_ptr<Sampler> sampler_;
  std::unique_ptr<OwnedSession> main_;
  std::list<std::unique_ptr<OwnedSession>> beside_;
  std::list<std::unique_ptr<OwnedSession>> abandoned_;  // After a fault.
  uint64_t faults_in_earlier_runtime_ = 0;
  bool exiting_ = false;
  bool disabled_ = false;
};

}  // namespace belay::control
