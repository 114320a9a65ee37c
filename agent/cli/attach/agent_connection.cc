#include "agent/cli/attach/agent_connection.h"

#include "agent/cli/attach/loader.h"

namespace belay::cli {
namespace {

constexpr size_t kLargestProfile = size_t{2} << 30;

}  // namespace

Outcome<AgentConnection> AgentConnection::open(const Attachment& attachment, const std::string& libpath,
                                               bool to_start, Console& console) {
  Outcome<Greeting> greeting = load_agent(attachment, libpath, to_start);
  if (!greeting) return greeting.error();
  const wire::Hello& hello = greeting->hello;
  if (hello.protocol != wire::kProtocolVersion) {
    return Failure{formatted("Build {} of Belay is active in the JVM, and is incompatible with this command",
                             hello.build),
                   "Stop its session with the command that came with it."};
  }
  console.log(options::LogLevel::kDebug, formatted("Build {} answered", hello.build));
  return AgentConnection(attachment, std::move(greeting->connection), console);
}

Outcome<Answer> AgentConnection::run(wire::Command command) {
  command.user = user_name(geteuid());
  command.pid = static_cast<uint32_t>(getpid());
  const Result<Ok, wire::Failure> sent = connection_.send(std::move(command), after(attachment_->patience()));
  // A JVM that has just exited may have left its profile to be read.
  if (!sent && sent.error().kind != wire::Failure::Kind::kClosed) return explain(*attachment_, sent.error());
  for (;;) {
    Outcome<std::optional<Answer>> received = receive();
    if (!received) return received.error();
    if (*received) return std::move(**received);
  }
}

Outcome<std::optional<Answer>> AgentConnection::receive() {
  Result<wire::Message, wire::Failure> message = connection_.receive(after(attachment_->patience()));
  if (!message) return explain(*attachment_, message.error());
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
    return std::optional(std::move(answer));
  } else {
    return Failure{"The profiler in the JVM sent a message out of turn"};
  }
  return std::optional<Answer>();
}

}  // namespace belay::cli
