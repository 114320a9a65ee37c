#include "agent/control/commands/client.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "agent/control/commands/commands.h"
#include "agent/control/commands/remote_helper.h"
#include "agent/plumbing/formatted.h"

namespace belay::control {
namespace {

using options::Action;

constexpr std::chrono::seconds kClientPatience{10};
// The command writes as it reads, and may be feeding a pager.
constexpr std::chrono::minutes kReaderPatience{10};

class Client {
 public:
  Client(Worker& worker, wire::Connection connection)
      : worker_(worker), connection_(std::make_shared<wire::Connection>(std::move(connection))) {}

  void serve(const std::string& build, const std::function<void()>& on_handled);

 private:
  std::optional<wire::Command> receive(std::chrono::seconds patience = kClientPatience);
  Reply run(wire::Command& command);
  void hold_lease(std::chrono::milliseconds duration);
  void stop_for_absent_client();
  bool report_ending();
  void send(const Reply& reply);
  bool send(const wire::Message& message) {
    return static_cast<bool>(connection_->send(message, after(kClientPatience)));
  }

  Worker& worker_;
  std::shared_ptr<wire::Connection> connection_;
  std::shared_ptr<Lease> lease_;
  bool session_over_ = false;
  bool renews_ = false;  // The last command was a leased dump.
};

void Client::serve(const std::string& build, const std::function<void()>& on_handled) {
  std::optional<wire::Command> command = send(wire::Hello{.build = build}) ? receive() : std::nullopt;
  if (command && command->lease) lease_ = std::make_shared<Lease>();
  const Reply reply = command ? run(*command) : Reply{};
  on_handled();
  if (!command) return;
  send(reply);
  if (lease_ == nullptr) return;
  if (reply.ok()) hold_lease(*command->lease);
  // Whatever went wrong, the session must not outlive its owner. A start that timed out may yet succeed.
  if (!session_over_) {
    worker_.post([lease = lease_](Profiler& profiler) {
      profiler.run({.options = {.action = Action::kStop}, .lease = lease});
    });
  }
  lease_->released().ring();
}

std::optional<wire::Command> Client::receive(std::chrono::seconds patience) {
  auto message = connection_->receive(after(patience));
  auto* command = message ? std::get_if<wire::Command>(&*message) : nullptr;
  return command == nullptr ? std::nullopt : std::optional(std::move(*command));
}

Reply Client::run(wire::Command& command) {
  auto options = options::parse(command.items);
  if (!options) return Reply::failure(options.error().message, resident::Verdict::kBadOptions);
  if (options->fdtransfer && options->starts())
    options->cpu_helper = options->counter.helper = receive_helper(*connection_);
  renews_ = lease_ != nullptr && !command.lease && options->action == Action::kDump;
  if (lease_ != nullptr && !command.lease && !renews_ && options->action != Action::kStop) {
    return Reply::failure("Only a dump or a stop can follow a leased start");
  }
  if (lease_ != nullptr && (!lease_->ended() || !lease_->released())) {
    return Reply::failure("The JVM has no file descriptors left");
  }
  Request request{.options = *std::move(options),
                  .who = formatted("{} (pid {})", command.user, command.pid),
                  .from_client = true,
                  .destination = command.destination,
                  .lease = lease_};
  if (command.file) {
    const auto path = options::expand_file_pattern(request.options.file, 0, 0, 0);  // It is only escaped.
    request.file = OutputFile::adopt(std::move(command.file), path ? *path : request.options.file);
  }
  return carry_out(worker_, std::move(request), [connection = connection_] { return connection->is_open(); });
}

void Client::hold_lease(std::chrono::milliseconds duration) {
  Deadline deadline = after(duration + wire::kLeaseGrace);
  for (;;) {
    std::array<pollfd, 2> waits{{{connection_->fd(), POLLIN}, {lease_->ended().descriptor(), POLLIN}}};
    if (Deadline::clock::now() >= deadline || !wait_until_ready(waits, deadline))
      return stop_for_absent_client();
    if (report_ending()) return;
    if (waits[0].revents == 0) continue;
    std::optional<wire::Command> command = receive();
    if (!command) return;
    const Reply reply = run(*command);
    session_over_ = reply.ok() && !renews_;
    if (report_ending()) return;  // The session can end in another way just before the command.
    send(reply);
    if (!reply.ok() || !renews_) return;
    deadline = after(duration + wire::kLeaseGrace);
  }
}

// It may only be suspended, so its profile is kept for it a while.
void Client::stop_for_absent_client() {
  const Reply reply =
      carry_out(worker_, {.options = {.action = Action::kStop}, .from_client = true, .lease = lease_});
  session_over_ = reply.ok();
  const std::optional<wire::Command> command = receive(kReaderPatience);
  if (!command || report_ending()) return;
  const auto asked = options::parse(command->items);
  if (!asked || asked->action != Action::kDump) return send(reply);
  send(Reply::failure(formatted(
      "The session has ended, because this command was suspended or its output was not read for {} s",
      wire::kLeaseGrace.count())));
}

bool Client::report_ending() {
  std::optional<Lease::Ending> ending = lease_->take_ending();
  if (!ending) return false;
  session_over_ = true;
  if (ending->result) {
    await_writes(*ending->result);
    send(*ending->result);
  } else {
    send(wire::Ended{ending->by});
  }
  return true;
}

void Client::send(const Reply& reply) {
  for (const auto* texts : {&reply.warnings, &reply.notes}) {
    for (const std::string& text : *texts) send(wire::Log{options::LogLevel::kWarn, text});
  }
  if (reply.output != nullptr) {
    const Status sent = reply.output->read([&](std::string_view bytes) -> Status {
      const auto taken = connection_->send_output(bytes, after(kReaderPatience));
      return taken ? Status(Ok{}) : Error{taken.error().message};
    });
    if (!sent) return;
  }
  const uint8_t failure =
      reply.verdict == resident::Verdict::kBadOptions ? wire::kBadOptions : wire::kCommandFailed;
  const bool delivered = send(wire::Done{.status = reply.ok() ? wire::kSuccess : failure,
                                         .text = reply.text + reply.detail,
                                         .streamed = reply.output != nullptr});
  if (delivered && reply.on_delivered) reply.on_delivered();
}

}  // namespace

void serve_client(Worker& worker, const std::string& socket_path, const std::string& build,
                  const std::function<void()>& on_handled) {
  auto connection = wire::Connection::connect_back(socket_path);
  if (!connection) {
    on_handled();
    return;
  }
  // After a fault the command must not be left to wait. The descriptor stays taken, since others may hold it.
  const intptr_t socket = connection->fd();
  const OnAbandon hang_up(
      [](void* open) { shutdown(static_cast<int>(reinterpret_cast<intptr_t>(open)), SHUT_RDWR); },
      reinterpret_cast<void*>(socket));
  Client(worker, *std::move(connection)).serve(build, on_handled);
}

}  // namespace belay::control
