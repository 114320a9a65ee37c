#pragma once

#include <jni.h>
#include <jvmti.h>
#include <ucontext.h>

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/capture/capture.h"
#include "agent/hotspot/vm.h"
#include "agent/record/jvm_event.h"
#include "agent/resident/tables.h"
#include "agent/schema/counters.h"
#include "agent/schema/metrics.h"
#include "agent/sources/contexts.h"
#include "safety/budget.h"
#include "safety/containment.h"
#include "safety/epoch.h"
#include "safety/side_stacks.h"

namespace belay::sources {

struct VmSymbol {
  std::string mangled_name;
  Address address;
  bool is_code;
  AddressRange in_file;  // As ELF virtual addresses.
};

inline constexpr size_t kMostNamedFunctions = 4;

// Where the work that sources do on the worker goes.
class Outlet {
 public:
  // Empties the rings. A source that commits many records at once does it now and then.
  virtual void drain() = 0;
  virtual void count(uint64_t ProfileCounters::* counter, uint64_t amount) = 0;
  virtual void warn(const std::string& text) = 0;
  virtual void add_jvm_events(std::span<const record::JvmEvent> events) = 0;
  // Whether any session keeps that thread's samples just now.
  virtual bool wants(pid_t /*thread*/) { return true; }
  // Whether every session that takes the metric has run for a minute. A younger one is a closer look.
  virtual bool is_left_on(Metric /*metric*/) const { return false; }
  // Whether every session that takes allocations leaves their rate to us.
  virtual bool allows_pacing() const { return false; }

 protected:
  ~Outlet() = default;
};

// What sources need from around them. It lives as long as the process.
struct Host {
  const resident::ResidentTable& resident;
  jvmtiEnv* jvmti;  // Null in a process with no JVM, as is `jni`.
  const hotspot::Vm& vm;
  capture::Capture& capture;
  Epochs& epochs;
  SideStacks& stacks;
  Breaker& breaker;  // For faults outside capture. Once it trips, this build samples no more.

  // For the worker thread only.
  JNIEnv* jni;
  Budget& budget;
  Reclaimer& reclaimer;
  std::function<std::vector<VmSymbol>(const std::function<bool(std::string_view)>& wanted)> find_vm_symbols;
  // A function or variable of any loaded library, by its name as people write it.
  std::function<Result<Address>(const std::string& name)> locate_symbol;
  // The code of the functions that a user's name stands for, in any libraries, which then stay loaded. There
  // are from one to kMostNamedFunctions, and a probe calls none of them.
  std::function<Result<std::vector<AddressRange>>(std::string_view name)> find_functions;
  Outlet* outlet = nullptr;  // From `begin` until stop.

  // What sampling has cost application threads, less the kernel's part.
  mutable std::atomic<uint64_t> capture_ns{0};

  // Application threads look at this under a pin, and take no sample while it is false. So once it is cleared
  // and the pins are gone, every attempt has reached capture or is with a source that is about to stop.
  mutable std::atomic<bool> sampling{false};
  // The samples that have come due, in all sessions. It is kept apart from capture's counts, to check them.
  mutable std::atomic<uint64_t> attempts{0};

  // Signal-safe.
  bool has_jvm() const { return jvmti != nullptr; }
  Contexts contexts() const { return {resident, vm.layout()}; }
  void count_attempts(uint64_t count) const { attempts.fetch_add(count, std::memory_order_relaxed); }
  void attempt_in_vain(record::Loss reason, uint32_t count) const;
  // For a source's on_signal, which has counted the attempt. A `strand` takes the place of the thread's own.
  void record_in_handler(const capture::Sample& sample, const ucontext_t& context,
                         std::optional<uint32_t> strand = {}) const;
  // For a call from the JVM. It counts the attempt, and the stack is the calling thread's Java frames.
  void record_in_callback(const capture::Sample& sample) const;
  // The same in two steps, as in Capture.
  struct Walked {
    capture::KeptStack stack;
    Context context;
    bool has_context;
  };
  bool walk_in_callback(Walked& walked) const;
  bool record_walked(const capture::Sample& sample, const Walked& walked) const;
  // For an application's thread: a sample with no stack, of any thread. It counts the attempt.
  void record_stackless(const capture::Sample& sample, pid_t thread, const Context& context) const;
  // For work that has just moved to a side stack.
  template <typename Work>
  void contain_sampling(Work work) const {
    if (contain(breaker, "a source", work) == Outcome::kNotRun) work();
  }
  // For the worker: a sample of another thread, which had that context.
  void record_stopped(const capture::Sample& sample, pid_t thread, const capture::StoppedStack& stack,
                      const Context* context) const;
  void record_without_stack(const capture::Sample& sample, pid_t thread,
                            record::NoStack reason = record::NoStack::kUnsampled) const {
    capture.commit_stopped(sample, thread, {.frames = {record::Frame::in_place_of_stack(reason)}});
  }

  void lose_unanswered(uint32_t count) const {
    if (count != 0) capture.lose(record::Loss::kSignalUnanswered, count);
  }

  void set_event(jvmtiEvent event, bool on) const {
    if (has_jvm()) jvmti->SetEventNotificationMode(on ? JVMTI_ENABLE : JVMTI_DISABLE, event, nullptr);
  }
};

}  // namespace belay::sources
