#include "agent/control/threads.h"

#include <pthread.h>

#include <csignal>
#include <memory>

#include "agent/control/survival.h"

namespace belay::control {
namespace {

struct Start {
  const char* name;
  std::function<void()> work;
};

void change_mask(int how, std::initializer_list<int> signals) {
  sigset_t mask;
  sigemptyset(&mask);
  for (const int signal : signals) sigaddset(&mask, signal);
  pthread_sigmask(how, &mask, nullptr);
}

void* run(void* argument) {
  const std::unique_ptr<Start> start(static_cast<Start*>(argument));
  pthread_setname_np(pthread_self(), start->name);
  // What the creator blocks stays blocked, since the application may be waiting for it elsewhere.
  change_mask(SIG_BLOCK, {SIGPIPE, SIGXFSZ});
  // It may also begin to wait for these later, as a preloaded library's threads are there before its own.
  change_mask(SIG_BLOCK, {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD, SIGIO,
                          SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU});
  change_mask(SIG_UNBLOCK, {SIGSEGV, SIGBUS});
  survive(start->name, [&] { start->work(); });
  return nullptr;
}

}  // namespace

Status spawn(const char* name, std::function<void()> work) {
  constexpr size_t kStackBytes = size_t{1} << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  auto* start = new Start{name, std::move(work)};
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, start);
  pthread_attr_destroy(&attributes);
  if (error == 0) return Ok{};
  delete start;
  return Error{"the JVM cannot start another thread: " + error_text(error)};
}

}  // namespace belay::control
