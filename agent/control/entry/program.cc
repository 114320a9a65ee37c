#include "agent/control/entry/program.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "agent/control/entry/gateway.h"
#include "agent/control/survival.h"
#include "agent/control/threads.h"
#include "agent/resident/election.h"
#include "agent/sources/tasks.h"

namespace belay::control {
namespace {

// A forked child has another id, and none of our threads.
constinit std::atomic<pid_t> profiled_program{0};

// The library is never unloaded, so this runs at exit alone, and outside the loader's lock.
[[gnu::destructor]] void on_program_exit() {
  if (profiled_program.load() != getpid()) return;
  survive("the program's exit", [] {
    // A JVM that came later tells of its own end, and may be gone by now.
    if (resident::join().resident->vm() != nullptr) return;
    (void)with_backend(nullptr, false, [](const resident::BackendTable& backend) { backend.on_vm_death(); });
  });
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
  (void)spawn("Belay exit", [] {
    // Twice, since a listing can skip a thread while its neighbours end.
    for (int looks = 0; looks < 2; looks = only_our_threads_are_left() ? looks + 1 : 0) usleep(kBetweenLooks);
    std::exit(0);
  });
}

}  // namespace

bool has_jvm_library() {
  void* libjvm = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
  if (libjvm != nullptr) dlclose(libjvm);
  return libjvm != nullptr;
}

void end_with_program() {
  static constinit bool watches_main_thread = false;
  pid_t none = 0;
  profiled_program.compare_exchange_strong(none, getpid());
  if (sources::current_task() != getpid() || std::exchange(watches_main_thread, true)) return;
  pthread_key_t key = 0;
  if (pthread_key_create(&key, on_main_thread_end) == 0) pthread_setspecific(key, &profiled_program);
}

}  // namespace belay::control
