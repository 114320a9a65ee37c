// The native methods of workloads/hazards/TightStacks.java.

#include <alloca.h>
#include <jni.h>
#include <pthread.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "stress/shims/spin.h"

namespace {

constexpr long kUntilFoundMicros = 300'000;  // A profiler may take a while to find a native thread.

struct Job {
  long bytes;
  long millis;
  long result;
};

long run_on_new_thread(void* (*body)(void*), Job job) {
  pthread_t thread{};
  pthread_create(&thread, nullptr, body, &job);
  pthread_join(thread, nullptr);
  return job.result;
}

volatile uintptr_t handler_frame;

}  // namespace

extern "C" {

void* spin_near_the_guard(void* argument) {
  const Job& job = *static_cast<Job*>(argument);
  pthread_attr_t attributes;
  void* lowest = nullptr;
  size_t size = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  belay::stress::spin(kUntilFoundMicros);
  const long room = static_cast<char*>(__builtin_frame_address(0)) - static_cast<char*>(lowest);
  *static_cast<volatile char*>(alloca(room - job.bytes)) = 0;
  belay::stress::spin(job.millis * 1000);
  return nullptr;
}

void* spin_with_alternate_stack(void* argument) {
  constexpr size_t kBelow = 32768;
  constexpr unsigned char kPattern = 0xa5;
  Job& job = *static_cast<Job*>(argument);
  auto* block = static_cast<unsigned char*>(std::aligned_alloc(4096, 2 * kBelow));
  std::memset(block, kPattern, kBelow);
  const stack_t wanted{.ss_sp = block + kBelow, .ss_size = static_cast<size_t>(job.bytes)};
  if (sigaltstack(&wanted, nullptr) != 0) std::abort();
  belay::stress::spin(kUntilFoundMicros + (job.millis * 1000));
  const stack_t none{.ss_flags = SS_DISABLE};
  stack_t found{};
  sigaltstack(&none, &found);
  job.result = found.ss_sp == wanted.ss_sp && found.ss_flags == 0 ? 0 : -1;
  for (size_t i = 0; i < kBelow && job.result >= 0; ++i) job.result += block[i] != kPattern ? 1 : 0;
  std::free(block);
  return nullptr;
}

jint Java_TightStacks_signalFrameBytes(JNIEnv* /*env*/, jclass /*type*/) {
  struct sigaction probe{};
  struct sigaction before{};
  probe.sa_handler = [](int) { handler_frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); };
  sigaction(SIGRTMAX - 1, &probe, &before);
  raise(SIGRTMAX - 1);
  sigaction(SIGRTMAX - 1, &before, nullptr);
  return static_cast<jint>(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - handler_frame);
}

void Java_TightStacks_spinWithStackLeft(JNIEnv* /*env*/, jclass /*type*/, jint bytes, jint millis) {
  run_on_new_thread(spin_near_the_guard, {bytes, millis});
}

jlong Java_TightStacks_spinWithAlternateStack(JNIEnv* /*env*/, jclass /*type*/, jint bytes, jint millis) {
  return run_on_new_thread(spin_with_alternate_stack, {bytes, millis});
}

}  // extern "C"
