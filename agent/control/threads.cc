#include "agent/control/threads.h"

#include <pthread.h>

#include <csignal>
#include <memory>

#include "agent/control/survival.h"
#include "safety/platform/libc.h"

namespace belay::control {
namespace {

struct Start {
  const char* name;
  std::function<void()> work;
};

// Any signal but a fault or one of sampling is the application's, which may wait for it with sigwait.
void leave_signals_to_application() {
  sigset_t mask;
  sigfillset(&mask);
  for (const int signal : {SIGILL, SIGFPE, SIGTRAP, SIGURG, SIGPROF}) sigdelset(&mask, signal);
  pthread_sigmask(SIG_BLOCK, &mask, nullptr);
  sigemptyset(&mask);
  for (const int fault : {SIGSEGV, SIGBUS}) sigaddset(&mask, fault);
  pthread_sigmask(SIG_UNBLOCK, &mask, nullptr);
}

void* run(void* argument) {
  const std::unique_ptr<Start> start(static_cast<Start*>(argument));
  libc::note_thread_start(Address::of(__builtin_return_address(0)));
  pthread_setname_np(pthread_self(), start->name);
  leave_signals_to_application();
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
