#pragma once

// The JVM that this process runs. All but enable_debug_non_safepoints use guarded reads, so the fault handler
// must be installed first.

#include <jni.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/hotspot/flags.h"
#include "agent/hotspot/layout.h"
#include "agent/hotspot/tables.h"
#include "agent/hotspot/thread.h"
#include "safety/address.h"
#include "safety/result.h"

namespace belay::hotspot {

// Sets DebugNonSafepoints if it is at its default, even before the VM starts. Code that is already compiled
// keeps positions only at calls and polls. False if the user turned it off, or this JVM has no such flag.
bool enable_debug_non_safepoints(void* libjvm);
bool enable_debug_non_safepoints(const Tables& tables);

// A thread in transition counts as in the state that it is leaving.
enum class ThreadState : uint8_t { kNew, kInJava, kInVm, kInNative, kBlocked };

// What a JavaThread held a moment ago. The thread may have ended since.
struct JavaThread {
  Address address;
  pid_t id = 0;  // The kernel's.
  ThreadState state = ThreadState::kNew;
  bool has_anchor = false;  // The JVM saved its last Java frame.
};

// Immutable once learn_threads has returned, and from then on usable from any thread.
class Vm {
 public:
  // `libjvm` is a handle for dlsym. Call at VMInit or later. The error names the row that is missing.
  static Result<Vm> read(void* libjvm);

  Vm() = default;  // It has no threads and no flags.
  Vm(Vm&&) = default;
  Vm& operator=(Vm&&) = default;

  // Learns how to find a thread's JavaThread, then walks a known stack as a self-test, for which it defines
  // one tiny class. Call once, on an attached platform thread with no exception pending.
  Status learn_threads(JNIEnv* jni);

  int java_version() const { return layout_.java_version; }
  const Layout& layout() const { return layout_; }
  // For rows that only one source needs.
  const Tables& tables() const { return tables_; }

  // A -XX flag's value, if this JVM has the flag. T is its type in HotSpot: bool, int32_t (int and uint) or
  // int64_t (intx, uintx and size_t).
  template <typename T>
  std::optional<T> flag(std::string_view name) const {
    return flag_value<T>(tables_, name);
  }
  bool flag_is_default(std::string_view name) const;

  // Compiler and service threads too. Threads that start or end meanwhile may be left out.
  std::vector<JavaThread> java_threads() const;
  // Empty when `address` no longer holds a JavaThread.
  std::optional<JavaThread> java_thread_at(Address address) const;
  // `thread` is a java.lang.Thread. Empty for one that is virtual, not started or ended.
  std::optional<JavaThread> java_thread_of(JNIEnv* jni, jobject thread) const;
  // Zero on any other kind of thread. Signal-safe.
  Address current_java_thread() const {
    SafeAccess memory;
    const Address thread = current_thread(layout_);
    return is_java_thread(memory, layout_, thread) ? thread : Address();
  }

  // The function that Unsafe.park is bound to now. Zero if it cannot be found.
  Address park_function(JNIEnv* jni) const;

 private:
  Vm(void* libjvm, Tables tables, const Layout& layout)
      : libjvm_(libjvm), tables_(std::move(tables)), layout_(layout) {}

  void* libjvm_ = nullptr;
  Tables tables_;
  Layout layout_;
  std::vector<NamedStub> named_stubs_;  // The layout points into it.
  jfieldID eetop_ = nullptr;
};

}  // namespace belay::hotspot
