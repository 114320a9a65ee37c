// The native methods of workloads/HiddenWork.java.

#include <jni.h>
#include <pthread.h>
#include <sys/mman.h>

#include <csignal>

#include "stress/shims/spin.h"

namespace {

void join_new_thread(void* (*body)(void*), long millis) {
  pthread_t thread{};
  pthread_create(&thread, nullptr, body, &millis);
  pthread_join(thread, nullptr);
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

void Java_HiddenWork_spinOnNewThreads(JNIEnv* /*env*/, jclass /*type*/, jint threads, jint millis) {
  const auto body = [](void* length) -> void* {
    belay::stress::spin(*static_cast<long*>(length) * 1000);
    return nullptr;
  };
  for (int i = 0; i < threads; ++i) join_new_thread(body, millis);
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
