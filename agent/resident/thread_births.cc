#include "agent/resident/thread_births.h"

#include <pthread.h>

#include <array>
#include <atomic>

#include "agent/resident/engines.h"
#include "agent/resident/faults.h"
#include "agent/resident/imports.h"

namespace belay::resident {
namespace {

using ThreadBody = void* (*)(void*);

// Held from pthread_create until the new thread runs.
struct Birth {
  std::atomic<ThreadBody> body{nullptr};
  void* argument = nullptr;
};

constinit std::array<Birth, 256> births;
constinit uint64_t libraries_hooked = 0;

// It ends in a tail call, so the thread's stack is as it would have been.
void* begin_thread(void* held) {
  Birth& birth = *static_cast<Birth*>(held);
  void* argument = birth.argument;
  const ThreadBody body = birth.body.exchange(nullptr);
  active_engine()->on_thread_born();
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

}  // namespace

void hook_thread_births() {
  const uint64_t libraries = libraries_ever_loaded();
  if (libraries == libraries_hooked || !faults_guarded()) return;
  const bool complete = redirect_imports({.name = "pthread_create",
                                          .original = reinterpret_cast<uintptr_t>(&pthread_create),
                                          .hook = reinterpret_cast<uintptr_t>(&create_thread)});
  if (complete) libraries_hooked = libraries;
}

}  // namespace belay::resident
