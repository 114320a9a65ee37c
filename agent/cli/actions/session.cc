#include <algorithm>

#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/preparation.h"

namespace belay::cli {
namespace {

using options::Item;

constexpr std::chrono::milliseconds kProgressStep{200};

// With `own_file`, the JVM gets the destination to write to. A new file does not outlast a refused start.
Outcome<Answer> begin(Agent& agent, Preparation& prepared, wire::Command command, bool own_file,
                      Console& console) {
  TemporaryFile created;
  if (own_file) {
    Outcome<Descriptor> file = prepared.share_destination(command, created, console);
    if (!file) return file.error();
    command.file = std::move(*file);
  }
  Outcome<Answer> answer = agent.run(std::move(command));
  if (answer) created.keep();
  return answer;
}

Outcome<Answer> wait_and_stop(Agent& agent, const Invocation& call, const Preparation& prepared,
                              Console& console) {
  console.say("Profiling for " + in_seconds(call.duration));
  const Deadline began = Clock::now();
  const Deadline end = began + call.duration;
  Woken woken = Woken::kTimedOut;
  while (woken != Woken::kInterrupted && Clock::now() < end) {
    console.show_progress(Clock::now() - began, call.duration);
    woken = wait_for_input(agent.fd(), std::min(end, wire::after(kProgressStep)));
    if (woken != Woken::kReadable) continue;
    Outcome<std::optional<Answer>> received = agent.receive();
    if (!received) return received.error();
    if (*received) {
      console.say("Process exited");
      return std::move(**received);
    }
  }
  console.clear_progress();
  wire::Command stop = prepared.command("stop");
  stop.destination = prepared.destination.existing_file();
  Outcome<Answer> answer = agent.run(std::move(stop));
  if (answer) console.say(woken == Woken::kInterrupted ? "Interrupted" : "Done");
  return answer;
}

Outcome<> save(const Invocation& call, Preparation& prepared, const std::string& profile, Console& console) {
  Outcome<> written = prepared.destination.accept(call.options.output.format);
  if (written) written = prepared.destination.write(profile, console);
  if (written) return written;
  Failure failure = written.error();
  if (!prepared.jvm.has_exited()) {
    failure.fix = "The profile is still in the JVM: 'belay dump -f FILE " +
                  std::to_string(prepared.jvm.pid()) + "' writes it elsewhere.";
  }
  return failure;
}

Outcome<> print_reply(const std::string& text) {
  return print(printable(text) + (text.empty() || text.ends_with('\n') ? "" : "\n"));
}

}  // namespace

Outcome<> collect(const Invocation& call, Console& console) {
  Outcome<Preparation> prepared = prepare(call);
  if (!prepared) return prepared.error();
  const OutputSettings& output = call.options.output;
  if (Outcome<> accepted = prepared->destination.accept(output.format); !accepted) return accepted;
  if (!output.requested()) {
    for (Item& item : options::split(call.as_asprof ? "traces=100,flat=200" : "summary"))
      prepared->items.push_back(std::move(item));
  }
  const Outcome<Answer> answer = with_agent(call, *prepared, console, [&](Agent& agent) {
    wire::Command start = prepared->command("start");
    start.lease = std::chrono::ceil<std::chrono::milliseconds>(call.duration);
    // A recording goes straight to its file, so that it survives the death of either process.
    const bool own_file = output.format == Format::kJfr && prepared->destination.is_regular_file();
    const Outcome<Answer> started = begin(agent, *prepared, std::move(start), own_file, console);
    return started ? wait_and_stop(agent, call, *prepared, console) : started;
  });
  if (!answer) return answer.error();
  if (answer->profile) {
    if (Outcome<> saved = save(call, *prepared, *answer->profile, console); !saved) return saved;
  }
  if (prepared->destination.is_regular_file() && isatty(STDERR_FILENO) == 1)
    console.say("Wrote " + prepared->destination.path());
  return Ok{};
}

Outcome<> start_session(const Invocation& call, Console& console) {
  Outcome<Preparation> prepared = prepare(call);
  if (!prepared) return prepared.error();
  const Outcome<Answer> answer = with_agent(call, *prepared, console, [&](Agent& agent) {
    return begin(agent, *prepared, prepared->command(call.action),
                 !call.options.file.empty() && !call.options.loop, console);
  });
  if (!answer) return answer.error();
  return print_reply(answer->text);
}

Outcome<> ask_profiler(const Invocation& call, Console& console) {
  Outcome<Preparation> prepared = prepare(call);
  if (!prepared) return prepared.error();
  const Outcome<Answer> answer = with_agent(call, *prepared, console, [&](Agent& agent) {
    wire::Command command = prepared->command(call.action);
    command.destination = prepared->destination.existing_file();
    return agent.run(std::move(command));
  });
  if (!answer) return answer.error();
  if (answer->profile) return save(call, *prepared, *answer->profile, console);
  const bool writes_profile = call.action == "stop" || call.action == "dump";
  return writes_profile || call.options.file.empty() ? print_reply(answer->text)
                                                     : prepared->destination.write(answer->text, console);
}

}  // namespace belay::cli
