#include "agent/control/entry/program.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "agent/control/entry/gateway.h"
#include "agent/control/survival.h"
#include "agent/control/threads.h"
#include "agent/resident/clock.h"
#include "agent/resident/election.h"
#include "agent/sources/tasks.h"
#include "safety/bell.h"
#include "safety/platform/libc.h"

namespace belay::control {
namespace {

// A forked child has another id, and none of our threads.
constinit std::atomic<pid_t> profiled_program{0};

constinit Bell exit_asked;
constinit Bell exit_done;

void serve_exit() {
  while (!exit_asked.wait(nullptr)) {
  }
  survive("the program's exit", [] {
    // A JVM that came later tells of its own end, and may be gone by now.
    if (resident::join().resident->vm() != nullptr) return;
    (void)with_backend(nullptr, false, [](const resident::BackendTable& backend) { backend.on_vm_death(); });
  });
  exit_done.ring();
}

// The library is never unloaded, so this runs at exit alone, and outside the loader's lock. It only waits,
// since a signal handler may have called exit while its thread holds the allocator's lock.
[[gnu::destructor]] void on_program_exit() {
  constexpr uint64_t kPatience = 60 * resident::kNanosPerSecond;
  constexpr timespec kSecond{.tv_sec = 1};
  if (profiled_program.load() != getpid()) return;
  exit_asked.ring();
  for (const uint64_t began = resident::now();
       !exit_done.wait(&kSecond) && resident::now() - began < kPatience;) {
  }
}

bool only_our_threads_are_left() {
  const auto tasks = sources::list_tasks();
  return tasks && std::ranges::all_of(*tasks, [](pid_t task) {
           return task == getpid() || sources::task_name(task).starts_with(kThreadNamePrefix);
         });
}

// After pthread_exit in main, the C library ends the process with its last thread, which would be ours.
void on_main_thread_end(void* /*unused*/) {
  constexpr useconds_t kBetweenLooks = 50'000;
  if (profiled_program.load() != getpid()) return;
  (void)spawn("Belay last", [] {
    // Twice, since a listing can skip a thread while its neighbours end.
    for (int looks = 0; looks < 2; looks = only_our_threads_are_left() ? looks + 1 : 0) usleep(kBetweenLooks);
    std::exit(0);
  });
}

}  // namespace

bool has_jvm_library() {
  void* libjvm = libc::open_loaded("libjvm.so");
  if (libjvm != nullptr) dlclose(libjvm);
  return libjvm != nullptr;
}

void end_with_program() {
  static constinit bool watches_main_thread = false;
  pid_t none = 0;
  if (profiled_program.compare_exchange_strong(none, getpid()) && !spawn("Belay exit", serve_exit))
    profiled_program.store(0);
  if (sources::current_task() != getpid() || std::exchange(watches_main_thread, true)) return;
  pthread_key_t key = 0;
  if (pthread_key_create(&key, on_main_thread_end) == 0) pthread_setspecific(key, &profiled_program);
}

}  // namespace belay::control
