#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/profiler_request.h"

namespace belay::cli {
namespace {

constexpr std::chrono::milliseconds kProgressStep{200};

Outcome<Answer> wait_and_stop(AgentConnection& agent, const ProfilerRequest& request) {
  Console& console = request.console;
  console.say("Profiling for " + in_seconds(request.call.duration));
  const Deadline began = Clock::now();
  const Deadline end = began + request.call.duration;
  WaitResult woken = WaitResult::kTimedOut;
  while (woken != WaitResult::kInterrupted && Clock::now() < end) {
    console.show_progress(Clock::now() - began, end - began);
    woken = wait_for_input(agent.fd(), std::min(end, after(kProgressStep)));
    if (woken != WaitResult::kReadable) continue;
    if (std::optional<Outcome<Answer>> last = agent.receive()) {
      if (*last) console.say("Process exited");
      return *std::move(last);
    }
  }
  console.clear_progress();
  Outcome<Answer> answer = request.ask(agent, "stop");
  if (answer) console.say(woken == WaitResult::kInterrupted ? "Interrupted" : "Done");
  return answer;
}

}  // namespace

Outcome<> collect(const Invocation& call, Console& console) {
  Outcome<ProfilerRequest> request = ProfilerRequest::prepare(call, console);
  if (!request) return request.error();
  const OutputSettings& output = call.options.output;
  if (Outcome<> accepted = request->destination.accept(output.format); !accepted) return accepted;
  if (!output.format_given) {
    for (options::Item& item : options::split(call.as_asprof ? "traces=100,flat=200" : "summary"))
      request->items.push_back(std::move(item));
  }
  const Outcome<Answer> answer = request->with_agent([&](AgentConnection& agent) {
    const auto lease = std::chrono::ceil<std::chrono::milliseconds>(call.duration);
    // A recording goes straight to its file, so that it survives the death of either process.
    // Which spans are slow is not known until they end.
    const bool own_file = traits_of(output.format).streams && request->destination.is_regular_file() &&
                          call.options.selection.empty();
    const Outcome<Answer> started = request->start(agent, own_file, lease);
    return started ? wait_and_stop(agent, *request) : started;
  });
  if (!answer) return answer.error();
  if (answer->profile) {
    if (Outcome<> saved = request->save(*answer->profile); !saved) return saved;
  }
  if (request->destination.is_regular_file() && isatty(STDERR_FILENO) == 1)
    console.say("Wrote " + request->destination.path());
  return Ok{};
}

}  // namespace belay::cli
