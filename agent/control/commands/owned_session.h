#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/control/commands/request.h"
#include "agent/control/session/session.h"

namespace belay::control {

// A session with whoever started it, and where its profile goes at a stop or a dump. For the worker.
class OwnedSession {
 public:
  OwnedSession(Sampler& sampler, Backlog& backlog, const Request& start, std::shared_ptr<Recording> resumed);

  Session& session() { return session_; }
  bool running() const { return session_.running(); }
  const std::string& origin() const { return origin_; }  // Who started it, when, and for what.
  const std::shared_ptr<Lease>& lease() const { return lease_; }

  Reply stop_or_dump(const Request& request);
  // The profile goes where the start said.
  Reply stop_unasked(const std::string& by, bool exiting);
  void end_lease(const std::string& by, std::optional<Reply> result);

 private:
  // Where a stop or a dump sends the profile.
  struct Route {
    OutputSettings output;
    SessionFile* own = nullptr;  // The session's file, if it still has one.
    bool to_own = false;
    bool to_asker = false;
  };

  Result<Route> route_of(const Request& request);
  Reply write_own_file(const OutputSettings& output, bool exiting);
  Reply render_reply(Result<profile::Profile> profile, const OutputSettings& output,
                     JdkChunks jdk_chunks = {}) const;
  Reply render_history(const Selection& selection, const OutputSettings& output);
  void forget_jdk_chunks();

  Sampler& sampler_;
  Backlog& backlog_;
  Session session_;
  std::string origin_;
  const bool started_at_launch_;
  std::shared_ptr<Lease> lease_;
};

}  // namespace belay::control
