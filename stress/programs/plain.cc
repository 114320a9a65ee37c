// A program with no JVM. Its arguments name steps, which it takes in turn.

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "agent/control/entry/asprof.h"
#include "stress/shims/spin.h"

using belay::stress::micros_of;
using belay::stress::spin;

extern "C" {

[[gnu::noinline]] void plain_spin() { spin(600'000); }

[[gnu::noinline]] void* plain_thread(void* /*unused*/) {
  pthread_setname_np(pthread_self(), "helper");
  spin(400'000);
  return nullptr;
}

[[gnu::noinline]] void plain_sleep() {
  const int64_t began = micros_of(CLOCK_MONOTONIC);
  if (usleep(1'000'000) != 0) std::puts("interrupted");
  std::printf("slept %ld\n", micros_of(CLOCK_MONOTONIC) - began);
}

[[gnu::noinline]] void plain_leak() {
  for (int i = 0; i < 16; ++i) {
    void* block = std::malloc(size_t{8} << 20);
    asm volatile("" : : "r"(block) : "memory");
  }
}

}  // extern "C"

namespace {

pthread_t start_helper() {
  pthread_t thread{};
  pthread_create(&thread, nullptr, plain_thread, nullptr);
  return thread;
}

void work() {
  const pthread_t helper = start_helper();
  plain_spin();
  pthread_join(helper, nullptr);
}

void wait_for_own_signal() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  kill(getpid(), SIGTERM);
  usleep(50'000);
  std::printf("signal %d\n", sigwaitinfo(&set, nullptr));
}

// As a daemon does. Its own file then gets every number that the profiler had.
void take_all_descriptors() {
  constexpr int kTaken = 100;
  const int own = open("own.txt", O_WRONLY | O_CREAT, 0600);
  for (int number = 3; number < kTaken; ++number) dup2(own, number);
  dprintf(own, "mine");
}

void fork_and_exit() {
  if (fork() == 0) std::exit(0);
  wait(nullptr);
}

void execute(const char* options) {
  void* library = dlopen(getenv("PLAIN_LIBRARY"), RTLD_NOW);
  reinterpret_cast<asprof_init_t>(dlsym(library, "asprof_init"))();
  const char* error = reinterpret_cast<asprof_execute_t>(dlsym(library, "asprof_execute"))(
      options, [](const char* bytes, size_t size) { (void)std::fwrite(bytes, 1, size, stderr); });
  if (error != nullptr) std::printf("refused: %s\n", error);
}

struct Step {
  std::string_view name;
  void (*take)();
};

constexpr std::array<Step, 8> kSteps = {{{"work", work},
                                         {"leak", plain_leak},
                                         {"sleep", plain_sleep},
                                         {"sigwait", wait_for_own_signal},
                                         {"descriptors", take_all_descriptors},
                                         {"fork", fork_and_exit},
                                         {"leave",
                                          [] {
                                            start_helper();
                                            pthread_exit(nullptr);
                                          }},
                                         {"fail", [] { std::exit(7); }}}};

}  // namespace

int main(int count, char** arguments) {
  for (int i = 1; i < count; ++i) {
    if (arguments[i][0] == '@') execute(arguments[i] + 1);
    for (const Step& step : kSteps) {
      if (step.name == arguments[i]) step.take();
    }
    (void)std::fflush(stdout);
  }
}
