// The native half of Probe.java: the walker alone, driven by signals that the test chooses.

#include <dlfcn.h>
#include <fmt/format.h>
#include <jvmti.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>

#include "safety/fault_handler.h"
#include "stress/walker/failing_reads.h"
#include "stress/walker/recording.h"
#include BELAY_FOR_PROCESSOR(stepping)

namespace belay::walker {
namespace {

jvmtiEnv* jvmti;
void* libjvm;
hotspot::Vm* vm;
Recording* recording;
std::array<struct sigaction, NSIG> jvm_actions;
timer_t timer;
itimerspec timer_delay;
volatile bool stepping;
uint64_t native_steps;
capture::Generation* failing_generation;  // While it is set, samples go to fail_each_read.
FailureCounts failures;

void on_sample(int /*signal*/, siginfo_t* /*info*/, void* raw_context) {
  const auto& context = *static_cast<ucontext_t*>(raw_context);
  if (failing_generation != nullptr) {
    return fail_each_read(*recording, *failing_generation, vm->layout(), context, failures);
  }
  const uint64_t code = SafeAccess::load<uint64_t>(machine::pc_of(context)).value_or(0);
  recording->capture().from_signal(recording->epochs().pin(), {.detail = __builtin_bswap64(code)}, context);
}

// Set anew after each sample, so that a slow machine still gets on with the workload.
void on_timer(int signal, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  on_sample(signal, info, context);
  timer_settime(timer, 0, &timer_delay, nullptr);
  errno = saved_errno;
}

// The JVM's own C++ is sampled thinly.
void on_step(int signal, siginfo_t* info, void* raw_context) {
  constexpr uint64_t kNativeStride = 13;
  auto& context = *static_cast<ucontext_t*>(raw_context);
  machine::stop_stepping(context);
  if (vm->layout().code.bounds.contains(machine::pc_of(context)) || ++native_steps % kNativeStride == 0) {
    on_sample(signal, info, raw_context);
  }
  machine::set_stepping(context, stepping);
}

void on_fault(int signal, siginfo_t* info, void* context) {
  if (handle_fault(*info, context)) return;
  const bool stopped = machine::stop_stepping(*static_cast<ucontext_t*>(context));
  jvm_actions[signal].sa_sigaction(signal, info, context);
  if (stopped) on_step(signal, info, context);
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*), struct sigaction* previous = nullptr) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  // A walk may fault while it samples the outcome of the JVM's own fault.
  action.sa_flags = SA_SIGINFO | SA_RESTART | (signal == SIGSEGV ? SA_NODEFER : 0);
  sigaddset(&action.sa_mask, SIGPROF);
  sigaction(signal, &action, previous);
}

void JNICALL on_vm_init(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread /*thread*/) {
  for (const int signal : {SIGSEGV, SIGILL}) handle(signal, on_fault, &jvm_actions[signal]);
  handle(SIGPROF, on_timer);
  handle(SIGTRAP, on_step);
  auto read = hotspot::Vm::read(libjvm);
  const Status learnt = read ? read->learn_threads(jni) : read.error();
  if (!learnt) jni->FatalError(learnt.error().message.c_str());
  vm = new hotspot::Vm(*std::move(read));
  recording = new Recording(*vm);
}

std::string describe(const jvmtiFrameInfo& frame) {
  jclass holder = nullptr;
  char* signature = nullptr;
  char* name = nullptr;
  jint count = 0;
  jvmtiLineNumberEntry* table = nullptr;
  jvmti->GetMethodDeclaringClass(frame.method, &holder);
  jvmti->GetClassSignature(holder, &signature, nullptr);
  jvmti->GetMethodName(frame.method, &name, nullptr, nullptr);
  jvmti->GetLineNumberTable(frame.method, &count, &table);
  jvmtiLineNumberEntry best{-1, -1};
  for (const auto& entry : std::span(table, count)) {
    if (entry.start_location <= frame.location && entry.start_location > best.start_location) best = entry;
  }
  const std::string_view class_name(signature);
  auto text =
      fmt::format("jvmti:{}.{}:{}", class_name.substr(1, class_name.size() - 2), name, best.line_number);
  for (void* memory : std::initializer_list<void*>{signature, name, table}) {
    jvmti->Deallocate(static_cast<unsigned char*>(memory));
  }
  return text;
}

}  // namespace

extern "C" {

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* java, char* /*options*/, void* /*reserved*/) {
  java->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0);
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(java->functions->GetEnv), &library);
  libjvm = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  const auto tables = hotspot::Tables::read(libjvm);
  const bool was_off = tables && hotspot::flag_value<bool>(*tables, "DebugNonSafepoints") == false;
  if (!was_off || !hotspot::enable_debug_non_safepoints(libjvm)) return JNI_ERR;
  const jvmtiCapabilities capabilities{.can_get_line_numbers = 1};
  const jvmtiEventCallbacks callbacks{.VMInit = on_vm_init};
  jvmti->AddCapabilities(&capabilities);
  jvmti->SetEventCallbacks(&callbacks, sizeof callbacks);
  return jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, nullptr);
}

JNIEXPORT jstring JNICALL Java_Probe_takeText(JNIEnv* jni, jclass /*probe*/) {
  return jni->NewStringUTF(recording->take().c_str());
}

JNIEXPORT jlong JNICALL Java_Probe_sampleCount(JNIEnv* /*jni*/, jclass /*probe*/) {
  return static_cast<jlong>(recording->generation().store().counters(recording->epochs().pin()).attempted);
}

JNIEXPORT jstring JNICALL Java_Probe_sampleBothWays(JNIEnv* jni, jclass /*probe*/) {
  recording->capture().from_callback(recording->epochs().pin(), {});
  recording->capture().from_callback_if_known(recording->epochs().pin(), {});
  std::vector<jvmtiFrameInfo> frames(1024);
  jint count = 0;
  jvmti->GetStackTrace(nullptr, 0, static_cast<jint>(frames.size()), frames.data(), &count);
  jni->EnsureLocalCapacity(count + 1);
  std::string text;
  while (count-- > 0) text += describe(frames[count]) + (count > 0 ? ";" : "");
  return jni->NewStringUTF(text.c_str());
}

JNIEXPORT jboolean JNICALL Java_Probe_sampleStopped(JNIEnv* jni, jclass /*probe*/, jobject thread) {
  const auto found = vm->java_thread_of(jni, thread);
  if (!found || !found->has_anchor || found->state != hotspot::ThreadState::kBlocked) return JNI_FALSE;
  const auto is_it = [&](const hotspot::JavaThread& listed) { return listed.id == found->id; };
  capture::StoppedStack stack;
  if (std::ranges::count_if(vm->java_threads(), is_it) != 1 ||
      !recording->capture().read_stopped(found->address, {}, {}, stack)) {
    jni->FatalError("a blocked thread is not listed once, or cannot be read");
  }
  recording->capture().commit_stopped({}, found->id, stack);
  return JNI_TRUE;
}

JNIEXPORT void JNICALL Java_Probe_callBack(JNIEnv* jni, jclass /*probe*/, jobject runnable) {
  jni->CallVoidMethod(runnable, jni->GetMethodID(jni->GetObjectClass(runnable), "run", "()V"));
}

// A monotonic timer, because CPU clocks fire only at the kernel's tick.
JNIEXPORT void JNICALL Java_Probe_startTimer(JNIEnv* /*jni*/, jclass /*probe*/, jint micros) {
  sigevent event{.sigev_signo = SIGPROF, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  timer_delay = {.it_value = {.tv_nsec = micros * 1000L}};
  timer_settime(timer, 0, &timer_delay, nullptr);
}

JNIEXPORT void JNICALL Java_Probe_stopTimer(JNIEnv* /*jni*/, jclass /*probe*/) { timer_delete(timer); }

JNIEXPORT void JNICALL Java_Probe_setStepping(JNIEnv* /*jni*/, jclass /*probe*/, jboolean on) {
  stepping = on == JNI_TRUE;
  // Not raise(), which blocks signals for a while: a trap that is blocked kills.
  if (stepping) syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), SIGTRAP);
}

JNIEXPORT void JNICALL Java_Probe_startFailingReads(JNIEnv* /*jni*/, jclass /*probe*/) {
  failures = {};
  failing_generation = recording->make_generation().release();
}

JNIEXPORT jlongArray JNICALL Java_Probe_stopFailingReads(JNIEnv* jni, jclass /*probe*/) {
  delete std::exchange(failing_generation, nullptr);
  const std::array<jlong, 3> counts = {static_cast<jlong>(failures.walks),
                                       static_cast<jlong>(failures.unmarked),
                                       static_cast<jlong>(failures.code)};
  jlongArray array = jni->NewLongArray(counts.size());
  jni->SetLongArrayRegion(array, 0, counts.size(), counts.data());
  return array;
}

}  // extern "C"
}  // namespace belay::walker
