// The native methods of workloads/measured/Counted.java.

#include <dlfcn.h>
#include <jni.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>

#include "safety/platform/machine.h"

namespace {

rusage own_usage() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage;
}

}  // namespace

extern "C" {
volatile long counted_stock = 0;
}

struct [[gnu::visibility("hidden")]] Shelf {
  [[gnu::noinline]] static void restock() { counted_stock = 1; }
  [[gnu::noinline, gnu::used]] static void label(int number) { counted_stock = number + 1; }
  [[gnu::noinline, gnu::used]] static void label(long number) { counted_stock = number + 2; }
};

extern "C" {

jlong Java_Counted_faults(JNIEnv* /*env*/, jclass /*type*/, jint pages) {
  const size_t bytes = pages * belay::machine::page_size();
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  const long before = own_usage().ru_minflt;
  for (size_t at = 0; at < bytes; at += belay::machine::page_size())
    static_cast<volatile char*>(memory)[at] = 1;
  const long faults = own_usage().ru_minflt - before;
  munmap(memory, bytes);
  return faults;
}

jlong Java_Counted_switches(JNIEnv* /*env*/, jclass /*type*/, jint naps) {
  const rusage before = own_usage();
  const timespec nap{.tv_nsec = 300'000};
  long interrupted = 0;
  for (int i = 0; i < naps; ++i) interrupted += nanosleep(&nap, nullptr) != 0 ? 1 : 0;
  const rusage after = own_usage();
  return interrupted != 0 ? -interrupted
                          : after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw;
}

jlong Java_Counted_restocks(JNIEnv* /*env*/, jclass /*type*/, jint calls) {
  for (int i = 0; i < calls; ++i) Shelf::restock();
  return calls;
}

jlong Java_Counted_mallocs(JNIEnv* /*env*/, jclass /*type*/, jint calls) {
  for (int i = 0; i < calls; ++i) {
    void* volatile block = malloc(8);
    free(block);
  }
  return calls;
}

jlong Java_Counted_syscalls(JNIEnv* /*env*/, jclass /*type*/, jint calls) {
  for (int i = 0; i < calls; ++i) syscall(SYS_getppid);
  return calls;
}

jlong Java_Counted_offsetOfRestock(JNIEnv* /*env*/, jclass /*type*/) {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&Shelf::restock), &library);
  return reinterpret_cast<char*>(&Shelf::restock) - static_cast<char*>(library.dli_fbase);
}

jboolean Java_Counted_moveTo(JNIEnv* /*env*/, jclass /*type*/, jint cpu, jboolean batch) {
  cpu_set_t only{};
  CPU_SET(cpu, &only);
  const sched_param none{};
  return static_cast<jboolean>(sched_setaffinity(0, sizeof only, &only) == 0 &&
                               sched_setscheduler(0, batch != 0 ? SCHED_BATCH : SCHED_OTHER, &none) == 0);
}

}  // extern "C"
