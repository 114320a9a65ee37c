// The native methods of workloads/measured/NativeLocks.java.

#include <fcntl.h>
#include <jni.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <ctime>

namespace {

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

int64_t nanos() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (time.tv_sec * 1'000'000'000) + time.tv_nsec;
}

bool is_asleep(long thread) {
  std::array<char, 256> text{};
  (void)std::snprintf(text.data(), text.size(), "/proc/self/task/%ld/stat", thread);
  const int file = open(text.data(), O_RDONLY | O_CLOEXEC);
  const bool read_any = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  return read_any && std::strstr(text.data(), ") S ") != nullptr;
}

struct Contest {
  int kind;  // The waiter wants: the mutex, to read, to write.
  int millis;
  long waiter = syscall(SYS_gettid);
  std::atomic<bool> held{false};
  std::atomic<bool> wanted{false};
  int64_t surely_waited = 0;

  int lock(bool as_waiter) const {
    if (kind == 0) return pthread_mutex_lock(&mutex);
    return (kind == 1) == as_waiter ? pthread_rwlock_rdlock(&rwlock) : pthread_rwlock_wrlock(&rwlock);
  }
  void unlock() const { kind == 0 ? pthread_mutex_unlock(&mutex) : pthread_rwlock_unlock(&rwlock); }
};

void* hold(void* argument) {
  Contest& contest = *static_cast<Contest*>(argument);
  contest.lock(false);
  contest.held = true;
  while (!contest.wanted || !is_asleep(contest.waiter)) usleep(100);
  const int64_t began = nanos();
  usleep(contest.millis * 1000);
  contest.surely_waited = nanos() - began;
  contest.unlock();
  return nullptr;
}

struct Turns {
  int count;
  sem_t held;
  sem_t done;
};

void await_post(sem_t& semaphore) {
  while (sem_wait(&semaphore) != 0) continue;
}

void* hold_in_turns(void* argument) {
  Turns& turns = *static_cast<Turns*>(argument);
  for (int i = 0; i < turns.count; ++i) {
    pthread_mutex_lock(&mutex);
    sem_post(&turns.held);
    usleep(100);
    pthread_mutex_unlock(&mutex);
    await_post(turns.done);
  }
  return nullptr;
}

}  // namespace

extern "C" {

JNIEXPORT jstring Java_NativeLocks_await(JNIEnv* jni, jclass /*type*/, jint kind, jint millis) {
  Contest contest{kind, millis};
  pthread_t holder{};
  pthread_create(&holder, nullptr, hold, &contest);
  while (!contest.held) usleep(100);
  contest.wanted = true;
  const int64_t began = nanos();
  contest.lock(true);
  const int64_t took = nanos() - began;
  contest.unlock();
  pthread_join(holder, nullptr);
  std::array<char, 48> text{};
  (void)std::snprintf(text.data(), text.size(), "%ld %ld", contest.surely_waited, took);
  return jni->NewStringUTF(text.data());
}

JNIEXPORT void Java_NativeLocks_lockAlone(JNIEnv* /*jni*/, jclass /*type*/, jint times) {
  for (int i = 0; i < times; ++i) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
  }
}

JNIEXPORT void Java_NativeLocks_awaitOften(JNIEnv* /*jni*/, jclass /*type*/, jint times) {
  Turns turns{.count = times};
  sem_init(&turns.held, 0, 0);
  sem_init(&turns.done, 0, 0);
  pthread_t holder{};
  pthread_create(&holder, nullptr, hold_in_turns, &turns);
  for (int i = 0; i < times; ++i) {
    await_post(turns.held);
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    sem_post(&turns.done);
  }
  pthread_join(holder, nullptr);
}

JNIEXPORT jboolean Java_NativeLocks_errorsAreKept(JNIEnv* /*jni*/, jclass /*type*/) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
  static pthread_mutex_t checked;
  pthread_mutex_init(&checked, &attributes);
  const timespec long_ago{};
  const bool refused = pthread_mutex_lock(&checked) == 0 && pthread_mutex_lock(&checked) == EDEADLK &&
                       pthread_mutex_lock(&mutex) == 0 &&
                       pthread_mutex_timedlock(&mutex, &long_ago) == ETIMEDOUT;
  pthread_mutex_unlock(&mutex);

  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  static pthread_mutex_t robust;
  pthread_mutex_init(&robust, &attributes);
  pthread_t owner{};
  pthread_create(
      &owner, nullptr, [](void*) -> void* { return pthread_mutex_lock(&robust), nullptr; }, nullptr);
  pthread_join(owner, nullptr);
  return refused && pthread_mutex_lock(&robust) == EOWNERDEAD ? JNI_TRUE : JNI_FALSE;
}

}  // extern "C"
