#include "agent/cli/base/bridge.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "agent/cli/base/installation.h"

namespace belay::cli {
namespace {

// It is null-terminated.
Result<std::unique_ptr<Bridge>> spawn_bridge(const char* const* words) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return Error{last_error()};
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), bridge::kChannel);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, words[0], &actions, nullptr, const_cast<char* const*>(words), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return Error{error == ENOENT ? "this system has no C library" : error_text(error)};
  return std::make_unique<Bridge>(pid, std::move(ours));
}

}  // namespace

Outcome<std::unique_ptr<Bridge>> Bridge::open(const char* service, const std::string& fix) {
  const Outcome<std::string> program = installed_file("belay-bridge");
  if (!program) return program.error();
  const std::array<const char*, 5> words{BELAY_OTHER_LOADER, program->c_str(), BELAY_VERSION, service};
  std::optional<Failure> refused;
  std::optional<Failure> not_run;
  // A system may have both C libraries, and the service's library is built for one of them.
  for (const char* const* start : {&words[1], words.data()}) {
    Result<std::unique_ptr<Bridge>> started = spawn_bridge(start);
    const std::optional<bridge::Fields> refusal =
        started ? (*started)->answer(Deadline::max()) : std::nullopt;
    if (refusal && refusal->empty()) return std::move(*started);
    if (refusal && !refused) refused = Failure{refusal->front(), fix};
    if (!refusal && !not_run)
      not_run = Failure{
          formatted("Could not run {}: {}", *program, started ? "it ended" : started.error().message)};
  }
  return refused ? *refused : *not_run;
}

Bridge::~Bridge() {
  shutdown(socket_.get(), SHUT_RDWR);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

bool Bridge::has_ended() const {
  pollfd channel{.fd = socket_.get(), .events = POLLIN};
  return poll(&channel, 1, 0) > 0;
}

std::optional<bridge::Fields> Bridge::ask(const bridge::Fields& request, Deadline deadline) {
  return bridge::send_fields(socket_.get(), request) ? answer(deadline) : std::nullopt;
}

std::optional<bridge::Fields> Bridge::answer(Deadline deadline) {
  if (wait_until_ready(socket_.get(), POLLIN, deadline)) return bridge::receive_fields(socket_.get());
  kill(pid_, SIGKILL);
  return std::nullopt;
}

}  // namespace belay::cli
