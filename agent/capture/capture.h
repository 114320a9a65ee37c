#pragma once

// The single path from an event to a record: pin, walk, intern, commit.

#include <sys/types.h>
#include <ucontext.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/capture/generation.h"
#include "agent/capture/marks.h"
#include "agent/hotspot/vm.h"
#include "agent/native/modules.h"
#include "agent/record/frame.h"
#include "agent/record/records.h"
#include "safety/bell.h"
#include "safety/epoch.h"
#include "safety/platform/machine.h"

namespace belay::capture {

// What a source knows of an event. Fields are as in record::SampleRecord.
struct Sample {
  record::Event event;
  record::ThreadState state = record::ThreadState::kUnspecified;
  uint64_t time = 0;
  uint64_t weight = 0;
  uint64_t detail = 0;
  uint32_t count = 1;
  uint16_t live_slot = 0;
  std::string_view class_name;                     // As the JVM spells it; or
  Address klass;                                   // the class itself, from a hook inside the VM.
  std::span<const uint64_t> kernel_pcs;            // Leaf first.
  const record::SampleContext* context = nullptr;  // Capture sets labels_id in its copy,
  std::string_view labels;  // from these. A sample that has either is a kSampleInContext.
  // From a hook on a native function: the stack is that function, then the frames from its caller on.
  const char* callee = nullptr;
  const machine::Cursor* caller = nullptr;
  std::optional<uint8_t> marks;  // For one that was taken earlier; or else those of the moment.
};

// The stack of a thread that is not running. Its frames mean something only in the generation that was
// current when it was read.
struct StoppedStack {
  std::vector<record::Frame> frames;
  Address java_root;      // Where its oldest Java frame ends, if the walk got there.
  std::string_view note;  // If there is one, it is the leaf, in place of all above the youngest Java frame.
};

// A thread's own Java frames, walked now to be recorded later.
struct KeptStack {
  uint64_t generation;
  pid_t thread;
  size_t size;
  std::array<record::Frame, 2049> frames;
};

struct MethodName {
  std::string owner;  // As the JVM spells it.
  std::string name;
};

// It lives as long as the process, since a signal may be late. With no generation published, calls do
// nothing.
class Capture {
 public:
  Capture(Epochs& epochs, const hotspot::Layout& layout) : epochs_(epochs), layout_(layout) {}

  // Signal-safe. Each counts `count` samples as attempted, then commits them or counts them as lost.
  // The first two need about 16 KB of stack, and SIGSEGV and SIGBUS unblocked.
  void from_signal(const Pin& pin, const Sample& sample, const ucontext_t& context);
  // For a JVMTI callback or a JNI hook: the calling thread's Java frames.
  void from_callback(const Pin& pin, const Sample& sample);
  // The same on a Java thread, for a stack whose every step an earlier walk has taken. No read of it can
  // fault, so it needs no handler, and under 2 KB of stack. False, with nothing counted, for any other stack.
  bool from_callback_if_known(const Pin& pin, const Sample& sample);
  // from_callback in two steps, of which the second makes no system call and needs little stack. Each is
  // false, and has counted nothing, if the stack cannot be kept or has outlived its generation.
  bool keep_own_stack(const Pin& pin, KeptStack& stack);
  bool commit_kept(const Pin& pin, const Sample& sample, const KeptStack& stack);
  // For what has no stack. It makes no system call but to wake the owner, and needs little stack.
  void without_stack(const Pin& pin, const Sample& sample, pid_t thread);
  void lose(record::Loss reason, uint32_t count);
  void name_thread(pid_t thread, uint64_t java_id, std::string_view name, bool just_started);
  Marks& marks() { return marks_; }

  // For the owner thread: the one that publishes and reclaims.

  // Reads another thread's stack without disturbing it, from the pc and sp at which the kernel holds it (zero
  // if unknown) and the frame that the JVM saved. `java_thread` is zero for other threads. The caller
  // confirms afterwards that the thread did not run. False when the walk was abandoned.
  bool read_stopped(Address java_thread, Address pc, Address sp, StoppedStack& stack);
  // Likewise for a java.lang.VirtualThread that has no carrier.
  bool read_unmounted(Address thread, StoppedStack& stack);
  // Of a Java frame in such a stack. Empty if the names are unreadable.
  MethodName name_of(record::Frame frame);
  void commit_stopped(const Sample& sample, pid_t thread, const StoppedStack& stack);

  // The caller retires what these replace. Null stops all capture.
  void publish(Generation* generation) {
    if (generation != nullptr) generation->set_serial(++serials_);
    generation_.publish(generation);
  }
  void publish(const native::ModuleTable* modules) { modules_.publish(modules); }
  // Whether, since the last call, a walk met code that the module table does not know.
  bool take_modules_stale() { return modules_stale_.exchange(false, std::memory_order_relaxed); }
  void mark_modules_stale() { modules_stale_.store(true, std::memory_order_relaxed); }
  // It rings when a ring is half full, a thread has just started, or a generation has become useless.
  void set_bell(Bell& bell) { bell_.store(&bell); }
  // Whether capture has rung it since the last call.
  bool take_rung() { return rung_.exchange(false); }
  // In all generations.
  uint64_t faults() const { return faults_.load(std::memory_order_relaxed); }

 private:
  class Visit;

  // A thread of the kernel's, or else an unmounted one.
  struct Stopped {
    Address java_thread, pc, sp;
    Address unmounted;
  };

  bool read(const Stopped& thread, StoppedStack& stack);
  std::optional<size_t> walk_stopped(const Stopped& thread, record::Frame* room, Address& java_root);
  void wake_owner();

  Epochs& epochs_;
  const hotspot::Layout& layout_;
  Published<Generation> generation_;
  Marks marks_;
  Published<const native::ModuleTable> modules_;
  std::atomic<bool> modules_stale_{false};
  std::atomic<bool> rung_{false};
  std::atomic<Bell*> bell_{nullptr};
  std::atomic<uint64_t> faults_{0};
  std::atomic<uint64_t> unpinned_{0};
  uint64_t serials_ = 0;
  std::vector<record::Frame> stopped_room_;
};

}  // namespace belay::capture
