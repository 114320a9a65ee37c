// The native methods of workloads/hazards/Neighbour.java.

#include <dlfcn.h>
#include <jni.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "stress/shims/spin.h"

namespace {

constexpr int kOwnCookie = 0x1ab;
constexpr std::array kOwnedSignals = {SIGPROF, SIGVTALRM, SIGURG, SIGWINCH};

std::atomic<int> own_signals;
std::atomic<int> stray_signals;
std::atomic<int> handled_faults;
struct sigaction previous_fault_action;
void* volatile allocated;

jboolean interrupted(int result) { return result < 0 && errno == EINTR ? JNI_TRUE : JNI_FALSE; }

void handle(int number, void (*handler)(int, siginfo_t*, void*), struct sigaction* previous) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(number, &action, previous);
}

void count_signal(int /*number*/, siginfo_t* info, void* /*context*/) {
  ++(info->si_code == SI_QUEUE && info->si_value.sival_int == kOwnCookie ? own_signals : stray_signals);
}

// Unsafe on purpose, as crash reporters often are.
void allocate_and_chain(int number, siginfo_t* info, void* context) {
  allocated = std::malloc(4096);
  ++handled_faults;
  previous_fault_action.sa_sigaction(number, info, context);
}

int wait_status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace

extern "C" {

jboolean Java_Neighbour_poll(JNIEnv* /*env*/, jclass /*type*/, jint millis) {
  return interrupted(poll(nullptr, 0, millis));
}

jboolean Java_Neighbour_epoll(JNIEnv* /*env*/, jclass /*type*/, jint millis) {
  const int descriptor = epoll_create1(EPOLL_CLOEXEC);
  epoll_event event{};
  const jboolean result = interrupted(epoll_wait(descriptor, &event, 1, millis));
  close(descriptor);
  return result;
}

jboolean Java_Neighbour_nanosleep(JNIEnv* /*env*/, jclass /*type*/, jint millis) {
  const timespec time{.tv_sec = millis / 1000, .tv_nsec = (millis % 1000) * 1'000'000L};
  return interrupted(nanosleep(&time, nullptr));
}

jint Java_Neighbour_callOften(JNIEnv* /*env*/, jclass /*type*/, jint times) {
  const timespec brief{.tv_nsec = 1000};
  prctl(PR_SET_TIMERSLACK, 1);  // So that most of the time is spent on the way in and out.
  int count = 0;
  for (int i = 0; i < times; ++i) {
    count += interrupted(ppoll(nullptr, 0, &brief, nullptr)) + interrupted(nanosleep(&brief, nullptr));
  }
  return count;
}

[[gnu::noinline]] void spin_in_child(jint millis) { belay::stress::spin(millis * 1000L); }

jint Java_Neighbour_forkAndSpin(JNIEnv* /*env*/, jclass /*type*/, jint millis) {
  if (const pid_t child = fork(); child != 0) return wait_status_of(child);
  spin_in_child(millis);
  const auto body = [](void* length) -> void* {
    spin_in_child(*static_cast<jint*>(length));
    return nullptr;
  };
  pthread_t thread{};
  _exit(pthread_create(&thread, nullptr, body, &millis) == 0 ? pthread_join(thread, nullptr) : 1);
}

jint Java_Neighbour_forkAndListFiles(JNIEnv* /*env*/, jclass /*type*/) {
  if (const pid_t child = fork(); child != 0) return wait_status_of(child);
  execlp("ls", "ls", "-l", "/proc/self/fd/", nullptr);
  _exit(1);
}

void Java_Neighbour_forkAndLinger(JNIEnv* /*env*/, jclass /*type*/) {
  if (fork() != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sleep(60);
  _exit(0);
}

void Java_Neighbour_leakMegabyte(JNIEnv* /*env*/, jclass /*type*/) { allocated = std::malloc(1 << 20); }

void Java_Neighbour_ownSignals(JNIEnv* /*env*/, jclass /*type*/) {
  for (const int number : kOwnedSignals) handle(number, count_signal, nullptr);
}

jint Java_Neighbour_raiseSignals(JNIEnv* /*env*/, jclass /*type*/, jint times) {
  own_signals = 0;
  for (int i = 0; i < times; ++i) {
    for (const int number : kOwnedSignals) pthread_sigqueue(pthread_self(), number, {kOwnCookie});
  }
  return own_signals;
}

jint Java_Neighbour_straySignals(JNIEnv* /*env*/, jclass /*type*/) { return stray_signals; }

void Java_Neighbour_handleFaults(JNIEnv* /*env*/, jclass /*type*/) {
  sigaction(SIGSEGV, nullptr, &previous_fault_action);
  handle(SIGSEGV, allocate_and_chain, nullptr);
}

jint Java_Neighbour_handledFaults(JNIEnv* /*env*/, jclass /*type*/) { return handled_faults; }

void Java_Neighbour_spinWithFaultsBlocked(JNIEnv* /*env*/, jclass /*type*/, jint millis) {
  sigset_t faults;
  sigset_t before;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  sigaddset(&faults, SIGBUS);
  pthread_sigmask(SIG_BLOCK, &faults, &before);
  belay::stress::spin(millis * 1000L);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Java_Neighbour_runPlugin(JNIEnv* env, jclass /*type*/, jstring path, jint micros, jint keep) {
  const char* characters = env->GetStringUTFChars(path, nullptr);
  void* library = dlopen(characters, RTLD_LAZY);
  env->ReleaseStringUTFChars(path, characters);
  if (library == nullptr) {
    env->ThrowNew(env->FindClass("java/lang/UnsatisfiedLinkError"), dlerror());
    return;
  }
  reinterpret_cast<int (*)(int)>(dlsym(library, "plugin_spin"))(micros);
  if (keep == 0) dlclose(library);
}

}  // extern "C"
