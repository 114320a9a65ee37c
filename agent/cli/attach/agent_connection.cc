#include "agent/cli/attach/agent_connection.h"

namespace belay::cli {

Outcome<wire::Hello> AgentConnection::receive_hello(Deadline deadline) {
  const Result<wire::Message, wire::Failure> first = connection_.receive(deadline);
  if (!first) return explain(first.error());
  if (const auto* hello = std::get_if<wire::Hello>(&*first)) return *hello;
  return Failure{"The profiler in the JVM did not introduce itself"};
}

Outcome<Answer> AgentConnection::run(wire::Command command, Descriptor helper) {
  command.user = user_name(geteuid());
  command.pid = static_cast<uint32_t>(getpid());
  Result<Ok, wire::Failure> sent = connection_.send(std::move(command), after(attachment_->patience()));
  if (sent && helper)
    sent = connection_.send(wire::Grant{.file = std::move(helper)}, after(attachment_->patience()));
  // A JVM that has just exited may have left its profile to be read.
  if (!sent && sent.error().kind != wire::Failure::Kind::kClosed) return explain(sent.error());
  for (;;) {
    if (std::optional<Outcome<Answer>> answer = receive()) return *std::move(answer);
  }
}

std::optional<Outcome<Answer>> AgentConnection::receive() {
  constexpr size_t kLargestProfile = size_t{2} << 30;
  Result<wire::Message, wire::Failure> message = connection_.receive(after(attachment_->patience()));
  if (!message) return explain(message.error());
  if (const auto* log = std::get_if<wire::Log>(&*message)) {
    console_->log(log->level, log->text);
  } else if (const auto* output = std::get_if<wire::Output>(&*message)) {
    output_ += output->bytes;
    if (output_.size() > kLargestProfile)
      return command_failed("The profile is over the limit of 2 GB", "Record to a .jfr file.");
  } else if (const auto* ended = std::get_if<wire::Ended>(&*message)) {
    return command_failed("The session was stopped by " + ended->by);
  } else if (auto* done = std::get_if<wire::Done>(&*message)) {
    if (done->status != wire::kSuccess) return Failure{done->text, "", done->status};
    Answer answer{std::move(done->text), std::nullopt};
    if (done->streamed) answer.profile = std::exchange(output_, {});
    return answer;
  } else {
    return Failure{"The profiler in the JVM sent a message out of turn"};
  }
  return std::nullopt;
}

Failure AgentConnection::explain(const wire::Failure& failure) const {
  if (failure.kind == wire::Failure::Kind::kTimedOut)
    return attachment_->no_answer(WaitResult::kTimedOut, "profiler");
  if (failure.kind == wire::Failure::Kind::kBroken)
    return {"Lost the connection to the profiler: " + failure.message};
  // A dying process closes its sockets a moment before it counts as dead.
  const Deadline deadline = after(std::chrono::milliseconds(500));
  while (!attachment_->jvm().has_exited() && pause_before(deadline) == WaitResult::kReadable) {
  }
  if (!attachment_->jvm().has_exited())
    return command_failed("The profiler in the JVM closed the connection");
  return command_failed("Process exited before it could hand over a profile",
                        "A .jfr file is written as it goes, and survives this.");
}

}  // namespace belay::cli
