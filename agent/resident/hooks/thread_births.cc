#include "agent/resident/hooks/hooks.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <utility>

#include "agent/resident/backends.h"
#include "agent/resident/faults.h"
#include "agent/resident/hooks/fork_guard.h"
#include "agent/resident/hooks/imports.h"

namespace belay::resident {
namespace {

using ThreadBody = void* (*)(void*);

// Held from pthread_create until the new thread runs.
struct Birth {
  std::atomic<ThreadBody> body{nullptr};
  void* argument = nullptr;
};

constinit std::array<Birth, 256> births;
constinit uint64_t libraries_seen = 0;
constinit int tries_left = 0;

// It ends in a tail call, so the thread's stack is as it would have been.
void* begin_thread(void* held) {
  Birth& birth = *static_cast<Birth*>(held);
  void* argument = birth.argument;
  const ThreadBody body = birth.body.exchange(nullptr);
  active_backend()->on_thread_born();
  return body(argument);
}

int create_thread(pthread_t* thread, const pthread_attr_t* attributes, ThreadBody body, void* argument) {
  for (Birth& birth : births) {
    ThreadBody none = nullptr;
    if (birth.body.load() != nullptr || !birth.body.compare_exchange_strong(none, body)) continue;
    birth.argument = argument;
    const int error = pthread_create(thread, attributes, begin_thread, &birth);
    if (error != 0) birth.body.store(nullptr);
    return error;
  }
  return pthread_create(thread, attributes, body, argument);
}

void hook_new_libraries() {
  constexpr int kMostTries = 20;
  if (const uint64_t libraries = libraries_ever_loaded();
      std::exchange(libraries_seen, libraries) != libraries)
    tries_left = kMostTries;
  if (tries_left == 0 || !faults_guarded()) return;
  const bool complete = redirect_imports({.name = "pthread_create",
                                          .original = reinterpret_cast<uintptr_t>(&pthread_create),
                                          .hook = reinterpret_cast<uintptr_t>(&create_thread)});
  tries_left = complete ? 0 : tries_left - 1;
}

}  // namespace

void hook_thread_births() {
  if (const ForkGuard guard; guard.holds()) hook_new_libraries();
}

}  // namespace belay::resident
