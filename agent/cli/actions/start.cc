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

}  // namespace belay::cli
