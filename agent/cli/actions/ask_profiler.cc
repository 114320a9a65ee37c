// The actions that pass one command to the library: start, stop, status and their like.

#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/profiler_request.h"

namespace belay::cli {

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
  const Outcome<Answer> answer =
      request->with_agent([&](AgentConnection& agent) { return request->ask(agent, call.action); });
  if (!answer) return answer.error();
  if (answer->profile) return request->save(*answer->profile);
  const bool writes_profile = call.action == "stop" || call.action == "dump";
  return writes_profile || call.options.file.empty() ? print_reply(answer->text)
                                                     : request->destination.write(answer->text, console);
}

}  // namespace belay::cli
