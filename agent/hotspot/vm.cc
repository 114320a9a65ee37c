#include "agent/hotspot/vm.h"

#include <climits>

#include "agent/hotspot/continuations.h"
#include "agent/hotspot/heap/objects.h"
#include "agent/hotspot/inspector.h"
#include "agent/hotspot/method.h"
#include "agent/hotspot/perf_counters.h"
#include "agent/hotspot/stub_names.h"
#include "agent/hotspot/walk/known_stack.h"
#include "agent/plumbing/jni_support.h"

namespace belay::hotspot {
namespace {

constexpr size_t kMostThreads = 1 << 20;

// Both return whether the list held still.
bool read_linked_threads(const Layout& layout, std::vector<Address>& threads) {
  Reader<SafeAccess> read;
  threads.clear();
  Address next = read.word(layout.thread_list.root);
  while (threads.size() < kMostThreads && is_java_thread(read.memory(), layout, next)) {
    threads.push_back(std::exchange(next, read.word(next + layout.thread_list.next)));
  }
  return !next && !read.failed();
}

bool read_thread_array(const Layout& layout, std::vector<Address>& threads) {
  Reader<SafeAccess> read;
  const Address list = read.word(layout.thread_list.root);
  const Address array = read.word(list + layout.thread_list.array);
  const size_t length = read.get<uint32_t>(list + layout.thread_list.length);
  order_reads();
  if (length > kMostThreads || read.word(layout.thread_list.root) != list) return false;
  threads.resize(length);
  read.copy(array, threads.data(), length * sizeof(Address));
  order_reads();
  return read.word(layout.thread_list.root) == list && !read.failed();
}

}  // namespace

bool enable_debug_non_safepoints(void* libjvm) {
  const auto tables = Tables::read(libjvm);
  return tables && enable_debug_non_safepoints(*tables);
}

bool enable_debug_non_safepoints(const Tables& tables) {
  const auto flag = find_flag(tables, "DebugNonSafepoints");
  if (!flag) return false;
  bool& value = static_value<bool>(flag->value);
  if (!value && flag->is_default) value = true;
  return value;
}

Result<Vm> Vm::read(void* libjvm) {
  auto tables = Tables::read(libjvm);
  if (!tables) return tables.error();
  const auto layout = read_layout(*tables);
  if (!layout) return layout.error();
  return Vm(libjvm, *std::move(tables), *layout);
}

Status Vm::learn_threads(JNIEnv* jni) {
  const LocalFrame frame(jni, 32);
  const Error no_thread{"this JVM is not supported: java.lang.Thread does not lead to its JavaThread"};
  jclass thread_class = jni->FindClass("java/lang/Thread");
  if (threw(jni)) return no_thread;
  eetop_ = jni->GetFieldID(thread_class, "eetop", "J");
  if (threw(jni)) return no_thread;
  jmethodID current = jni->GetStaticMethodID(thread_class, "currentThread", "()Ljava/lang/Thread;");
  if (threw(jni)) return no_thread;
  jobject thread = jni->CallStaticObjectMethod(thread_class, current);
  if (threw(jni) || thread == nullptr) return no_thread;

  const Address self(jni->GetLongField(thread, eetop_));
  const int64_t distance = Address::of(jni) - self;
  if (distance <= 0 || distance >= tables_.size({"JavaThread"}).value_or(0)) return no_thread;
  layout_.thread.jni = static_cast<int>(distance);
  layout_.thread.jni_functions = Address::of(jni->functions);
  for (int key = 0; key < PTHREAD_KEYS_MAX && layout_.thread.key == kAbsent; ++key) {
    if (Address::of(pthread_getspecific(key)) == self) layout_.thread.key = key;
  }
  if (layout_.thread.key == kAbsent)
    return Error{"this JVM is not supported: no pthread key holds its thread"};

  layout_.klass.unloadings = find_perf_counter(tables_, "java.cls.unloadedClasses");
  layout_.objects = learn_objects(jni, tables_, layout_.java_version, thread, eetop_);
  layout_.continuations = learn_continuations(jni, libjvm_, tables_, layout_);
  named_stubs_ = list_named_stubs(jni, layout_);
  layout_.code.named_stubs = named_stubs_;
  return walk_known_stack(jni, layout_);
}

bool Vm::flag_is_default(std::string_view name) const {
  const auto flag = find_flag(tables_, name);
  return flag && flag->is_default;
}

std::vector<JavaThread> Vm::java_threads() const {
  // The JVM frees what a starting or ending thread replaces, so read again if the list changed meanwhile.
  constexpr int kAttempts = 4;
  std::vector<Address> addresses;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const bool is_linked = layout_.thread_list.next != kAbsent;
    if (is_linked ? read_linked_threads(layout_, addresses) : read_thread_array(layout_, addresses)) break;
  }
  std::vector<JavaThread> threads;
  for (const Address address : addresses) {
    if (const auto thread = java_thread_at(address)) threads.push_back(*thread);
  }
  return threads;
}

std::optional<JavaThread> Vm::java_thread_at(Address address) const {
  const Layout::Thread& fields = layout_.thread;
  Reader<SafeAccess> read;
  if (!is_java_thread(read.memory(), layout_, address)) return std::nullopt;
  const int32_t state = read.i32(address + fields.state);
  order_reads();  // A thread saves its frame before it leaves Java.
  const Address os_thread = read.word(address + fields.os_thread);
  if (!os_thread || state < kThreadNew || state > kThreadBlocked + 1) return std::nullopt;
  constexpr std::array kStates = {ThreadState::kNew, ThreadState::kInNative, ThreadState::kInVm,
                                  ThreadState::kInJava, ThreadState::kBlocked};
  const JavaThread thread{
      .address = address,
      .id = read.i32(os_thread + fields.kernel_id),
      .state = kStates[(state - kThreadNew) / 2],
      .has_anchor = static_cast<bool>(read.word(address + fields.anchor + layout_.anchor.sp))};
  return read.failed() || thread.id <= 0 ? std::nullopt : std::optional(thread);
}

std::optional<JavaThread> Vm::java_thread_of(JNIEnv* jni, jobject thread) const {
  return java_thread_at(Address(jni->GetLongField(thread, eetop_)));
}

Address Vm::park_function(JNIEnv* jni) const {
  const LocalFrame frame(jni);
  Inspector java(jni, libjvm_, tables_, layout_);
  const Address address = java.method(java.unsafe_klass(), "park");
  if (!address) return {};
  Reader<SafeAccess> read;
  const bool is_native = (read.u16(address + layout_.method.access_flags) & kNativeAccessFlag) != 0;
  return is_native ? read.word(address + layout_.method.size) : Address();
}

}  // namespace belay::hotspot
