// The live view: one leased session, and a summary of each interval.

#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/profiler_request.h"
#include "agent/cli/terminal/screen.h"

namespace belay::cli {
namespace {

constexpr std::chrono::seconds kRefresh{2};

// False when the user has had enough.
bool wait_unless_quit(const Screen& screen, Deadline until) {
  for (;;) {
    const WaitResult woken = wait_for_input(screen.keyboard(), until);
    if (woken != WaitResult::kReadable) return woken == WaitResult::kTimedOut;
    char key = 0;
    if (read(screen.keyboard(), &key, 1) != 1 || key == 'q' || key == 'Q') return false;
  }
}

// Gives a profile only if the JVM exits.
Outcome<Answer> watch(AgentConnection& agent, const ProfilerRequest& request) {
  const Screen screen;
  const Deadline end = request.call.timed ? Clock::now() + request.call.duration : Deadline::max();
  Outcome<> shown = screen.show("", "Sampling. Press q to quit.");
  while (shown && Clock::now() < end && wait_unless_quit(screen, std::min(end, after(kRefresh)))) {
    const bool unprompted = wait_for_input(agent.fd(), Clock::now()) == WaitResult::kReadable;
    Outcome<Answer> answer = request.ask(agent, "dump");
    if (!answer || unprompted) return answer;
    shown =
        screen.show(answer->profile.value_or(""), "Each screen covers the last 2 seconds. Press q to quit.");
  }
  if (!shown) return shown.error();
  Outcome<Answer> stopped = request.ask(agent, "stop");
  if (stopped) stopped->profile.reset();
  return stopped;
}

}  // namespace

Outcome<> top(const Invocation& call, Console& console) {
  const options::Options& asked = call.options;
  if (asked.output.format_given || asked.timeout || asked.loop) {
    return bad_options("top only shows a summary, so it takes no file, format, timeout or loop",
                       "To end it after a while, use -d.");
  }
  Outcome<ProfilerRequest> request = ProfilerRequest::prepare(call, console);
  if (!request) return request.error();
  request->items.push_back({"summary"});
  bool watched = false;
  const Outcome<Answer> last = request->with_agent([&](AgentConnection& agent) {
    const Outcome<Answer> started = request->start(agent, /*own_file=*/false, kRefresh);
    watched = static_cast<bool>(started);
    return started ? watch(agent, *request) : started;
  });
  // The JVM may exit just as a screen is asked for. Its last profile has then been shown as that screen.
  if (!last && !(watched && request->jvm.has_exited())) return last.error();
  if (last && !last->profile) return Ok{};
  console.say("Process exited");
  return print(last ? last->profile.value_or("") : "");
}

}  // namespace belay::cli
