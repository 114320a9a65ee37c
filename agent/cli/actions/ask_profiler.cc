#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/profiler_request.h"

namespace belay::cli {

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
