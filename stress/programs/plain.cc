// A program with no JVM. Its arguments name steps, which it takes in turn.

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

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
  for (const int signal : {SIGTERM, SIGRTMIN}) sigaddset(&set, signal);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  for (const int signal : {SIGTERM, SIGRTMIN}) kill(getpid(), signal);
  usleep(50'000);
  std::printf("signal %d\n", sigwaitinfo(&set, nullptr));
}

constexpr int kTaken = 100;

// As a daemon does. Its own file then gets every number that the profiler had.
void take_all_descriptors() {
  const int own = open("own.txt", O_RDWR | O_CREAT, 0600);
  for (int number = 3; number < kTaken; ++number) dup2(own, number);
  dprintf(own, "mine");
  lseek(own, 0, SEEK_SET);
}

void check_descriptors() {
  for (int number = 3; number < kTaken; ++number) {
    if (lseek(number, 0, SEEK_CUR) != 0) std::printf("descriptor %d was read or closed\n", number);
  }
}

// Its handler returns, and the fault's second coming is to end it.
void crash_with_one_shot_handler() {
  struct sigaction once{};
  once.sa_handler = [](int /*signal*/) {
    static int calls = 0;
    if (++calls > 1) _exit(1);
  };
  once.sa_flags = SA_RESETHAND;
  sigaction(SIGSEGV, &once, nullptr);
  usleep(500'000);  // For the profiler to step in front of it.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  *static_cast<volatile char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
}

// As when a signal's handler calls exit. malloc_stats prints while it holds the allocator's lock.
void exit_inside_allocator() {
  stderr = fopencookie(nullptr, "w", {.write = [](void*, const char*, size_t) -> ssize_t {
                         static bool first = true;
                         if (std::exchange(first, false)) std::exit(3);
                         return 0;
                       }});
  setbuf(stderr, nullptr);
  malloc_stats();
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

constexpr std::array<Step, 12> kSteps = {{{"nap", [] { usleep(10'000); }},
                                          {"check", check_descriptors},
                                          {"crash", crash_with_one_shot_handler},
                                          {"exit-in-malloc", exit_inside_allocator},
                                          {"work", work},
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
