#pragma once

#include <unistd.h>

#include <atomic>
#include <map>
#include <vector>

#include "agent/sources/host.h"
#include "agent/sources/window/chosen_threads.h"

namespace belay::sources {

// Keeps track of the threads to sample, which are all but the worker, and records their names.
class Threads {
 public:
  struct Changes {
    std::vector<pid_t> born;
    std::vector<pid_t> ended;
  };

  explicit Threads(const Host& host);

  // On the thread concerned.
  void on_thread(JNIEnv* jni, jthread thread, bool started);
  void record_own_name(pid_t thread) const;
  void choose(JNIEnv* jni, jthread thread, bool chosen) const { copy_choice(host_, jni, thread, chosen); }
  // False in a child after fork.
  bool in_own_process() const { return getpid() == process_; }

  // For the worker.
  Result<Changes> start();
  void stop();
  // For a thread that has announced its start. False if it is the worker.
  bool add(pid_t thread);
  // Cheap unless something has changed.
  Changes poll(uint64_t now);
  // The same, but it leaves new threads unnamed, so it may be called at any rate.
  Changes discover();
  // Threads can be renamed without an event.
  void record_names();
  void record_java_names();
  Status copy_choices() const { return copy_all_choices(host_); }

  std::vector<pid_t> all() const;
  bool alive(pid_t thread) const { return threads_.contains(thread); }

 private:
  enum class Naming : uint8_t { kPending, kByKernel, kByJava };

  Result<Changes> scan();
  void record_java_name(JNIEnv* jni, jthread thread, pid_t id, bool just_started) const;
  void record_kernel_name(pid_t thread, Naming& naming) const;

  const Host& host_;
  const pid_t process_ = getpid();
  const pid_t worker_;
  jfieldID java_id_ = nullptr;
  std::map<pid_t, Naming> threads_;
  std::atomic<bool> java_thread_started_{false};  // The count misses one that starts as another ends.
  bool unsettled_ = false;
  uint64_t count_hint_ = 0;
  uint64_t scanned_at_ = 0;
};

}  // namespace belay::sources
