// The native methods of workloads/measured/HiddenWork.java.

#include <jni.h>
#include <pthread.h>
#include <sys/mman.h>

#include <array>
#include <csignal>

#include "stress/shims/spin.h"

namespace {

void join_new_thread(void* (*body)(void*), long millis) {
  pthread_t thread{};
  pthread_create(&thread, nullptr, body, &millis);
  pthread_join(thread, nullptr);
}

// As Cpu.burn does, it reads its own clock seldom.
[[gnu::always_inline]] inline void spin_unwatched(int64_t micros) {
  const int64_t end = belay::stress::thread_cpu_micros() + micros;
  for (int64_t left = micros; left > 0; left = end - belay::stress::thread_cpu_micros()) {
    const int64_t soonest = belay::stress::micros_of(CLOCK_MONOTONIC) + left;
    while (belay::stress::micros_of(CLOCK_MONOTONIC) < soonest) continue;
  }
}

}  // namespace

extern "C" {

[[gnu::noinline]] void unblock_signals(const sigset_t& all) {
  pthread_sigmask(SIG_UNBLOCK, &all, nullptr);
  asm volatile("");  // Keeps this frame.
}

void* spin_masked(void* millis) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  pthread_setname_np(pthread_self(), "masked");
  belay::stress::spin(*static_cast<long*>(millis) * 1000);
  unblock_signals(all);
  return nullptr;
}

void Java_HiddenWork_spinWithSignalsBlocked(JNIEnv* /*env*/, jclass /*type*/, jint millis) {
  join_new_thread(spin_masked, millis);
}

void* live_briefly(void* micros) {
  pthread_setname_np(pthread_self(), "brief native");
  spin_unwatched(*static_cast<long*>(micros));
  return nullptr;
}

void Java_HiddenWork_spinOnNewThreads(JNIEnv* /*env*/, jclass /*type*/, jint batches, jint at_once,
                                      jint micros) {
  std::array<pthread_t, 256> threads{};
  long length = micros;
  for (int batch = 0; batch < batches; ++batch) {
    for (int i = 0; i < at_once; ++i) pthread_create(&threads[i], nullptr, live_briefly, &length);
    for (int i = 0; i < at_once; ++i) pthread_join(threads[i], nullptr);
  }
}

jlong Java_HiddenWork_callKernel(JNIEnv* /*env*/, jclass /*type*/, jint millis) {
  constexpr size_t kBytes = 256 << 20;
  const int64_t start = belay::stress::thread_cpu_micros();
  while (belay::stress::thread_cpu_micros() - start < millis * 1000L) {
    munmap(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
           kBytes);
  }
  return (belay::stress::thread_cpu_micros() - start) / 1000;
}

}  // extern "C"
