// The natives of async-profiler's Java class and of ours, on those classes and on whichever one loads this
// library. The JVM finds a native only after Agent_OnLoad, Agent_OnAttach or JNI_OnLoad has joined the
// resident.

#include <jvmti.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "agent/control/entry/gateway.h"
#include "agent/control/entry/java_context.h"
#include "agent/control/survival.h"
#include "agent/options/options.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/jni_support.h"
#include "agent/plumbing/words.h"
#include "agent/resident/election.h"
#include "agent/sources/jvm_handles.h"
#include "agent/sources/window/chosen_threads.h"

namespace belay::control {
namespace {

using resident::Verdict;

JavaVM* vm_of(JNIEnv* jni) {
  JavaVM* vm = nullptr;
  jni->GetJavaVM(&vm);
  return vm;
}

// JNI's own conversions use modified UTF-8, which is wrong for a path or a profile outside the BMP.
std::optional<std::string> from_java(JNIEnv* jni, jstring text) {
  if (text == nullptr) return "";
  jmethodID get_bytes = jni->GetMethodID(jni->GetObjectClass(text), "getBytes", "(Ljava/lang/String;)[B");
  jstring charset = jni->NewStringUTF("UTF-8");
  auto* bytes =
      charset == nullptr ? nullptr : static_cast<jbyteArray>(jni->CallObjectMethod(text, get_bytes, charset));
  if (jni->ExceptionCheck() == JNI_TRUE) return std::nullopt;
  std::string result(jni->GetArrayLength(bytes), '\0');
  jni->GetByteArrayRegion(bytes, 0, static_cast<jsize>(result.size()),
                          reinterpret_cast<jbyte*>(result.data()));
  return result;
}

jbyteArray to_java_bytes(JNIEnv* jni, std::string_view bytes) {
  const auto size = static_cast<jsize>(std::min<size_t>(bytes.size(), INT32_MAX));  // Which the JVM refuses.
  jbyteArray array = jni->NewByteArray(size);
  if (array != nullptr) jni->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(bytes.data()));
  return array;
}

jstring to_java(JNIEnv* jni, std::string_view text) {
  jbyteArray bytes = to_java_bytes(jni, text);
  jstring charset = bytes == nullptr ? nullptr : jni->NewStringUTF("UTF-8");
  if (charset == nullptr) return nullptr;
  jclass type = jni->GetObjectClass(charset);
  return static_cast<jstring>(
      jni->NewObject(type, jni->GetMethodID(type, "<init>", "([BLjava/lang/String;)V"), bytes, charset));
}

void throw_for(JNIEnv* jni, Verdict verdict, std::string_view message) {
  const char* name = verdict == Verdict::kBadOptions       ? "java/lang/IllegalArgumentException"
                     : verdict == Verdict::kCannotOpenFile ? "java/io/IOException"
                                                           : "java/lang/IllegalStateException";
  jstring text = to_java(jni, message);
  jclass type = jni->ExceptionCheck() == JNI_TRUE ? nullptr : jni->FindClass(name);
  if (type == nullptr) return;
  jobject exception = jni->NewObject(type, jni->GetMethodID(type, "<init>", "(Ljava/lang/String;)V"), text);
  if (jni->ExceptionCheck() == JNI_FALSE) jni->Throw(static_cast<jthrowable>(exception));
}

// Empty when an exception is pending. `caller` is the object or class whose native was called.
std::optional<std::string> run(JNIEnv* jni, jobject caller, std::optional<std::string> options) {
  if (!options) return std::nullopt;
  if (greet_grafana_fork(jni, caller)) *options += ",jfrcontext";
  Answer answer = options->find('\0') == std::string::npos
                      ? execute(vm_of(jni), *options)
                      : Answer{Verdict::kBadOptions, "The options hold a NUL character"};
  if (answer.verdict == Verdict::kDone) return std::move(answer.bytes);
  throw_for(jni, answer.verdict, answer.bytes);
  return std::nullopt;
}

// The body of a native. A fault becomes an exception.
template <typename Work>
void contain_native(JNIEnv* jni, Work work) {
  if (survive("a command's caller", work) || jni->ExceptionCheck() == JNI_TRUE) return;
  if (jclass type = jni->FindClass("java/lang/IllegalStateException")) jni->ThrowNew(type, kAbandonedText);
}

}  // namespace

extern "C" {

JNIEXPORT void JNICALL Java_one_profiler_AsyncProfiler_start0(JNIEnv* jni, jobject self, jstring event,
                                                              jlong interval, jboolean reset) {
  contain_native(jni, [&] {
    const auto name = from_java(jni, event);
    if (!name) return;
    std::string options = (reset == JNI_TRUE ? "start,event=" : "resume,event=") + *name;
    // Here, unlike in an option string, a bare number is in the event's own unit.
    const std::string key = *name == "alloc" || *name == "lock" ? *name : "interval";
    if (interval != 0) options += formatted(",{}={}", key, interval);
    run(jni, self, options);
  });
}

JNIEXPORT void JNICALL Java_one_profiler_AsyncProfiler_stop0(JNIEnv* jni, jobject self) {
  contain_native(jni, [&] { run(jni, self, "stop"); });
}

JNIEXPORT jstring JNICALL Java_one_profiler_AsyncProfiler_execute0(JNIEnv* jni, jobject self,
                                                                   jstring command) {
  jstring result = nullptr;
  contain_native(jni, [&] {
    if (const auto output = run(jni, self, from_java(jni, command))) result = to_java(jni, *output);
  });
  return result;
}

JNIEXPORT jbyteArray JNICALL Java_one_profiler_AsyncProfiler_execute1(JNIEnv* jni, jobject self,
                                                                      jstring command) {
  jbyteArray result = nullptr;
  contain_native(jni, [&] {
    const auto options = from_java(jni, command);
    const auto names_file = [](const options::Item& item) { return lowercase(item.key) == "file"; };
    if (options && std::ranges::any_of(options::split(*options), names_file)) {
      throw_for(jni, Verdict::kBadOptions, "execute1 returns its output, so it takes no file");
    } else if (const auto output = run(jni, self, options)) {
      result = to_java_bytes(jni, *output);
    }
  });
  return result;
}

JNIEXPORT jlong JNICALL Java_one_profiler_AsyncProfiler_getSamples(JNIEnv* jni, jobject /*self*/) {
  uint64_t samples = 0;
  contain_native(jni, [&] {
    (void)with_backend(vm_of(jni), false,
                       [&](const resident::BackendTable& backend) { samples = backend.sample_count(); });
  });
  return static_cast<jlong>(samples);
}

// A null thread is the caller.
JNIEXPORT jboolean JNICALL Java_belay_Natives_chooseThread(JNIEnv* jni, jclass /*type*/, jthread thread,
                                                           jboolean chosen) {
  bool stored = false;
  contain_native(jni, [&] {
    (void)with_backend(vm_of(jni), false, [&](const resident::BackendTable& backend) {
      stored = sources::store_choice(resident::join().resident->jvmti(), jni, thread, chosen == JNI_TRUE);
      if (stored && backend.has_windows()) backend.on_thread_chosen(jni, thread, chosen == JNI_TRUE);
    });
  });
  return stored ? JNI_TRUE : JNI_FALSE;
}

JNIEXPORT void JNICALL Java_one_profiler_AsyncProfiler_filterThread0(JNIEnv* jni, jobject /*self*/,
                                                                     jthread thread, jboolean enable) {
  Java_belay_Natives_chooseThread(jni, nullptr, thread, enable);
}

JNIEXPORT jbyteArray JNICALL Java_belay_Natives_runCommand(JNIEnv* jni, jclass type, jstring command) {
  jbyteArray result = nullptr;
  contain_native(jni, [&] {
    if (const auto output = run(jni, type, from_java(jni, command))) result = to_java_bytes(jni, *output);
  });
  return result;
}

}  // extern "C"

namespace {

// The class whose method called System.load or System.loadLibrary.
jclass find_loading_class(jvmtiEnv* jvmti) {
  std::array<jvmtiFrameInfo, 16> frames{};
  jint count = 0;
  jvmti->GetStackTrace(nullptr, 0, frames.size(), frames.data(), &count);
  bool after_load = false;
  for (const jvmtiFrameInfo& frame : std::span(frames.data(), count)) {
    jclass type = nullptr;
    jvmti->GetMethodDeclaringClass(frame.method, &type);
    if (after_load) return type;
    sources::JvmtiText name(jvmti);
    jvmti->GetMethodName(frame.method, name.out(), nullptr, nullptr);
    after_load =
        sources::ClassName(jvmti, type).view() == "java/lang/System" && name.view().starts_with("load");
  }
  return nullptr;
}

// One by one, since a class may declare only some of them.
void bind_natives(JNIEnv* jni, jclass type) {
  bind_native(jni, type, "start0", "(Ljava/lang/String;JZ)V", Java_one_profiler_AsyncProfiler_start0);
  bind_native(jni, type, "stop0", "()V", Java_one_profiler_AsyncProfiler_stop0);
  bind_native(jni, type, "execute0", "(Ljava/lang/String;)Ljava/lang/String;",
              Java_one_profiler_AsyncProfiler_execute0);
  bind_native(jni, type, "execute1", "(Ljava/lang/String;)[B", Java_one_profiler_AsyncProfiler_execute1);
  bind_native(jni, type, "getSamples", "()J", Java_one_profiler_AsyncProfiler_getSamples);
  bind_native(jni, type, "filterThread0", "(Ljava/lang/Thread;Z)V",
              Java_one_profiler_AsyncProfiler_filterThread0);
  bind_native(jni, type, "runCommand", "(Ljava/lang/String;)[B", Java_belay_Natives_runCommand);
  bind_native(jni, type, "chooseThread", "(Ljava/lang/Thread;Z)Z", Java_belay_Natives_chooseThread);
  bind_context_natives(jni, type);
}

}  // namespace
}  // namespace belay::control

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM* vm, void* /*reserved*/) {
  using namespace belay;
  const resident::Membership membership = resident::join();
  JNIEnv* jni = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_6) != JNI_OK) return JNI_ERR;
  const LocalFrame frame(jni, 64);
  control::contain_native(jni, [&] {
    const Status reached = control::with_backend(vm, false, [&](const resident::BackendTable& /*backend*/) {
      if (jclass type = control::find_loading_class(membership.resident->jvmti()))
        control::bind_natives(jni, type);
    });
    if (!reached) {
      jni->ThrowNew(jni->FindClass("java/lang/UnsatisfiedLinkError"), reached.error().message.c_str());
    }
  });
  resident::shrink_if_spare();
  return JNI_VERSION_1_6;
}
