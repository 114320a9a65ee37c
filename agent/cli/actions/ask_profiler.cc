// The actions that pass one command to the library: start, stop, status and their like.

#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/profiler_request.h"

namespace belay::cli {
namespace {

// A session stays with the build that started it, and release 0.1.0 would answer with the whole profile. A
// build that knows selections refuses one on `status`.
Outcome<> require_selecting_build(const ProfilerRequest& request) {
  const char* newest = request.call.options.selection.slower_than_ns != 0 ? "slowerthan" : "last";
  const Outcome<Answer> answer = request.with_agent(
      [&](AgentConnection& agent) { return agent.run({.items = {{"status"}, {newest, "1s"}}}); });
  if (!answer) return answer.error().exit_status == wire::kBadOptions ? Outcome<>(Ok{}) : answer.error();
  return command_failed("The profile is held by an older build of Belay, which cannot select from it",
                        "Dump all of it to a .jfr file, and select with 'belay convert'.");
}

}  // namespace

Outcome<> start(const Invocation& call, Console& console) {
  Outcome<ProfilerRequest> request = ProfilerRequest::prepare(call, console);
  if (!request) return request.error();
  const bool own_file = !call.options.file.empty() && !call.options.loop;
  const Outcome<Answer> answer =
      request->with_agent([&](AgentConnection& agent) { return request->start(agent, own_file); });
  return answer ? print_reply(answer->text) : answer.error();
}

Outcome<> ask_profiler(const Invocation& call, Console& console) {
  Outcome<ProfilerRequest> request = ProfilerRequest::prepare(call, console);
  if (!request) return request.error();
  if (!call.options.selection.empty()) {
    if (const Outcome<> able = require_selecting_build(*request); !able) return able;
  }
  const Outcome<Answer> answer =
      request->with_agent([&](AgentConnection& agent) { return request->ask(agent, call.action); });
  if (!answer) return answer.error();
  if (answer->profile) return request->save(*answer->profile);
  const bool writes_profile = call.action == "stop" || call.action == "dump";
  return writes_profile || call.options.file.empty() ? print_reply(answer->text)
                                                     : request->destination.write(answer->text, console);
}

}  // namespace belay::cli
