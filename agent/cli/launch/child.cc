#include "agent/cli/launch/child.h"

#include <sys/wait.h>

#include <array>

namespace belay::cli {
namespace {

constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;
constexpr int kBySignal = 128;

}  // namespace

ChildCommand::ChildCommand() {
  sigemptyset(&relayed_);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD})
    sigaddset(&relayed_, number);
  signal(SIGCHLD, SIG_DFL);  // If it is ignored, the kernel keeps no status.
  sigprocmask(SIG_BLOCK, &relayed_, &before_);
}

ChildCommand::~ChildCommand() {
  const timespec no_wait{};
  while (sigtimedwait(&relayed_, nullptr, &no_wait) > 0) {
  }
  sigprocmask(SIG_SETMASK, &before_, nullptr);
}

// Not posix_spawnp, which refuses a script that has no #! line.
Outcome<int> ChildCommand::run(std::vector<std::string> words) const {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  const auto cannot = [&](const std::string& why, int status) {
    return Failure{formatted("Could not run {}: {}", words.front(), why), "", status};
  };
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return cannot(last_error(), kCannotRun);
  const Descriptor from_child(ends[0]);
  Descriptor to_parent(ends[1]);
  const pid_t pid = fork();
  if (pid < 0) return cannot(last_error(), kCannotRun);
  if (pid == 0) {
    signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, &before_, nullptr);
    execvp(argv.front(), argv.data());
    const int error = errno;
    write_all(to_parent.get(), bytes_of(error));
    _exit(error == ENOENT ? kNotFound : kCannotRun);
  }
  to_parent.close();
  int error = 0;
  const bool failed = read(from_child.get(), &error, sizeof error) > 0;
  const int status = wait_for(pid);
  if (failed) return cannot(error_text(error), status);
  return status;
}

int ChildCommand::wait_for(pid_t pid) const {
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    siginfo_t sent{};
    const int number = sigwaitinfo(&relayed_, &sent);
    // A terminal sends its keys to the command as well, and a second Ctrl-C often means to stop at once.
    const bool from_keys = sent.si_code == SI_KERNEL && number != SIGHUP;
    if (number > 0 && number != SIGCHLD && !from_keys) kill(pid, number);
  }
  return WIFSIGNALED(status) ? kBySignal + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace belay::cli
