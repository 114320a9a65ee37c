#pragma once

// How copies of the library, of any build, speak to each other. This is a released interface: fields are only
// ever appended, `size` says which are there, and kTableVersion changes only if that cannot be kept.
//
// The resident is the first copy to be used. It owns what a process can have only once, and passes each event
// to the active backend. A backend is one build's profiler. Neither is ever unloaded.

#include <jni.h>
#include <jvmti.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>

namespace belay::resident {

#if !defined(BELAY_TABLE_VERSION)
#define BELAY_TABLE_VERSION 2
#endif
inline constexpr uint32_t kTableVersion = BELAY_TABLE_VERSION;

// These fields open both tables in every version, so that an incompatible copy can be named.
struct TableHeader {
  uint32_t version;
  uint32_t size;
  const char* build;
};

enum class Verdict : int32_t { kDone, kBadOptions, kCannotOpenFile, kFailed };

// Receives a command's output, or its error text.
struct ReplySink {
  void* context;
  void (*write)(void* context, const char* bytes, size_t size);
};

struct EndedSpan;
struct NativeMemoryWatch;
struct NativeLockWatch;

struct BackendTable {
  TableHeader header;
  const void* image;  // Where its copy is loaded.

  // Runs an option string. With a null sink, output goes to stdout and errors to the log.
  Verdict (*execute)(const char* options, const ReplySink* sink);
  // Serves the command that listens at this socket, on another thread.
  void (*serve)(const char* socket_path);
  uint64_t (*sample_count)();
  // Gives up its data and returns true if it is idle. Unless the successor is starting, kept data forbids it.
  bool (*yield)(bool successor_starts);

  // Signal-safe, and true when the signal was the backend's. Every backend that was ever active is asked.
  bool (*on_fault)(const siginfo_t* info, void* context);
  bool (*on_signal)(const siginfo_t* info, void* context);
  // A hooked function was entered, with these integer arguments. The thread is inside the JVM.
  void (*on_hooked_call)(const void* function, const uint64_t* arguments);

  void (*on_vm_init)(JNIEnv* jni);
  void (*on_vm_death)();  // For every backend that was ever active.
  void (*on_thread)(JNIEnv* jni, jthread thread, bool started);
  void (*on_thread_born)();  // On a thread of any kind, before its first function.
  void (*on_collection)();
  void (*on_allocation)(JNIEnv* jni, jobject object, jclass type, jlong size);
  void (*on_monitor_wait)(JNIEnv* jni, jobject monitor);
  void (*on_monitor_entered)(JNIEnv* jni, jobject monitor);
  // Returns parked_at: CLOCK_MONOTONIC. Both are nanoseconds, and the timeout is zero unless it is relative.
  uint64_t (*on_parking)(JNIEnv* jni, uint64_t timeout);
  void (*on_unparked)(JNIEnv* jni, uint64_t parked_at);

  void (*on_span)(const EndedSpan* span);  // On the thread that ended it.

  // These are there if has_windows().

  // Signal-safe. It must call no more of the C library than clock_gettime and syscall.
  void (*on_probed_call)(const void* function);
  // The application has changed what is stored for this thread, or for the calling one if it is null.
  void (*on_thread_chosen)(JNIEnv* jni, jthread thread, bool chosen);

  bool has_windows() const { return header.size > offsetof(BackendTable, on_thread_chosen); }
};

enum class Guard : int32_t { kInPlace, kRestored, kDisplaced, kJvmCrashing };

// What an application has attached to a thread's samples. All zeros is none.
struct ThreadContext {
  uint64_t span_id;
  uint64_t span_name;
  uint64_t context_id;
  uint64_t trace_high;
  uint64_t trace_low;
  uint64_t labels_size;
  std::array<char, 256> labels;  // Keys and values in turn, each ended by a NUL; then zeros.

  bool operator==(const ThreadContext&) const = default;
};

// A thread's key is its kernel id, or for a virtual thread this plus its Java id.
inline constexpr uint64_t kVirtualKey = uint64_t{1} << 63;

// A thread's context, with that of the span that it is in.
struct ContextInForce {
  ThreadContext attached{};
  uint32_t strand = 0;  // See record::SampleContext.
  bool in_span = false;

  bool operator==(const ContextInForce&) const = default;
};

struct EndedSpan {
  uint64_t start;  // CLOCK_MONOTONIC. Both are nanoseconds.
  uint64_t length;
  pid_t thread;  // Which started it; zero for a virtual one.
  const char* name;
  size_t name_size;
  ContextInForce context;
};

// Spans that ended, and their length; those that another superseded; contexts for which there was no room;
// and spans of which something was too long or malformed.
enum class Tally : uint32_t { kEnded, kNanoseconds, kSuperseded, kRefused, kCut };

inline constexpr uint64_t kNoSpans = UINT64_MAX;  // As a threshold.

using ContextEdit = void (*)(void* argument, ThreadContext* context);
using VirtualSpanVisit = void (*)(void* argument, uint64_t thread_id, uint64_t nanoseconds_old);
using NativeFunctionOf = void* (*)(const void* context, jmethodID method);

// Functions that return text return null on success, and otherwise the reason.
struct ResidentTable {
  TableHeader header;

  // The backend that must take a command that arrived through `candidate`'s copy. No other takes over until
  // leave is called. Null when the JVM offers no JVMTI. A process may have no JVM, or get one later.
  const BackendTable* (*enter)(JavaVM* vm, const BackendTable* candidate, bool starts);
  void (*leave)();
  // The backend of this build, if one was ever active.
  const BackendTable* (*find_backend)(const char* build);

  JavaVM* (*vm)();  // Null until one has been entered with, as is the next.
  // Its callbacks are set. VMInit and VMDeath are always on, and ThreadEnd is turned on for each backend that
  // becomes active. That may turn it off if has_spans(), and sets the others. Its storage for a thread is
  // not null while the application has chosen that thread for `filter`.
  jvmtiEnv* (*jvmti)();

  // Puts the fault handler first in line, at first and after another library displaced it. Once the JVM
  // has begun to report a crash, it changes nothing.
  Guard (*guard_faults)();
  bool (*faults_guarded)();  // Signal-safe.
  // Takes a signal for good. One that has another handler is taken only if `share`, and then chained.
  bool (*claim_signal)(int signal, bool share);
  bool (*holds_signal)(int signal);

  const char* (*hook_park)(JNIEnv* jni, const void* context, NativeFunctionOf native_function_of);
  // For good. The function must be one that the JVM calls only between safepoints, and may go without.
  const char* (*hook_function)(JNIEnv* jni, void* function);
  // Has on_thread_born called for the threads that the libraries loaded so far create. Cheap unless they
  // have changed.
  void (*hook_thread_births)();

  // For the calling kernel thread. False when too many threads have one.
  bool (*set_context)(const ThreadContext* context);
  // Signal-safe. Thread zero is the caller. False when it has none, or is changing it just now.
  bool (*get_context)(pid_t thread, ThreadContext* context);

  // For the active backend's worker. Adds to a counter that outlasts sessions and backends, and returns its
  // sum.
  uint64_t (*add_to_total)(const char* name, uint64_t amount);

  // The rest is there if has_spans().

  // Signal-safe, and for a sample. Key zero is the calling kernel thread. False as for get_context.
  bool (*read_context)(uint64_t key, ContextInForce* context);
  // For the calling Java thread, virtual or not. False when too many threads have one.
  bool (*edit_context)(JNIEnv* jni, void* argument, ContextEdit edit);
  // Binds a class's natives for spans, and keeps its field `state` up to date. Returns that state.
  jint (*adopt_span_client)(JNIEnv* jni, jclass type);
  // For a native of Pyroscope's agent. From then on, labels get a context id that the agent knows.
  void (*link_pyroscope)(JNIEnv* jni);
  uint64_t (*tally)(Tally tally);  // Over the life of the process.

  // For the active backend's worker. Has on_span called for the spans that are at least so long.
  void (*want_spans)(JNIEnv* jni, uint64_t threshold);
  void (*list_virtual_spans)(void* argument, VirtualSpanVisit visit);
  jobject (*find_virtual_thread)(JNIEnv* jni,
                                 uint64_t id);  // One with a context: a local reference, or null.
  void (*sweep_contexts)(JNIEnv* jni);          // Frees some of those of dead virtual threads.

  // There if has_native_hooks(), and for the active backend's worker. Calls go to the watch, which must last
  // for good, until null takes its place. Repeat them now and then: the first call may miss a slot.
  const char* (*watch_native_memory)(NativeMemoryWatch* watch);
  const char* (*watch_native_locks)(const NativeLockWatch* watch);

  // There if has_probes(). For the active backend's worker, and for good: has on_probed_call called soon
  // after each entry of a function in any library that stays loaded. Other threads may be running it.
  const char* (*probe_function)(void* function, size_t size);

  bool has_probes() const { return header.size > offsetof(ResidentTable, probe_function); }
  bool has_spans() const { return header.size > offsetof(ResidentTable, sweep_contexts); }
  bool has_native_hooks() const { return header.size > offsetof(ResidentTable, watch_native_locks); }
};

}  // namespace belay::resident
