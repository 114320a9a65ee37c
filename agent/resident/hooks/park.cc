#include "agent/resident/hooks/hooks.h"

#include <atomic>

#include "agent/plumbing/jni_support.h"
#include "agent/resident/backends.h"
#include "safety/safe_access.h"

namespace belay::resident {
namespace {

constexpr unsigned char kBinderClass[] = {
#include "ParkBinder.class.inc"
};

using Park = void (*)(JNIEnv*, jobject, jboolean, jlong);
constinit std::atomic<Park> real_park{nullptr};
constinit jclass binder = nullptr;
constinit bool bound = false;

// Only a time is kept across the park, so the thread can wake into any session, of any backend.
void park(JNIEnv* jni, jobject unsafe, jboolean absolute, jlong time) {
  order_reads();  // The JVM's read of this function's address, then ours of what was written before it.
  const uint64_t parked_at = active_backend()->on_parking(jni, absolute == JNI_FALSE ? time : 0);
  real_park.load(std::memory_order_acquire)(jni, unsafe, absolute, time);
  active_backend()->on_unparked(jni, parked_at);
}

jint rebind(JNIEnv* jni, jclass /*binder*/, jclass unsafe) {
  return bind_native(jni, unsafe, "park", "(ZJ)V", park) ? JNI_OK : JNI_ERR;
}

jclass find_unsafe(JNIEnv* jni) {
  jclass unsafe = jni->FindClass("jdk/internal/misc/Unsafe");
  if (threw(jni)) unsafe = jni->FindClass("sun/misc/Unsafe");
  return threw(jni) ? nullptr : unsafe;
}

bool define_binder(JNIEnv* jni) {
  if (binder != nullptr) return true;
  jclass defined = jni->DefineClass("belay/ParkBinder", nullptr, reinterpret_cast<const jbyte*>(kBinderClass),
                                    sizeof kBinderClass);
  if (threw(jni) || !bind_native(jni, defined, "rebind", "(Ljava/lang/Class;)I", rebind)) return false;
  binder = static_cast<jclass>(jni->NewGlobalRef(defined));
  return binder != nullptr;
}

}  // namespace

const char* hook_park(JNIEnv* jni, const void* context, NativeFunctionOf native_function_of) {
  if (bound) return nullptr;
  const LocalFrame frame(jni);
  jclass unsafe = find_unsafe(jni);
  if (unsafe == nullptr) return "this JVM has no Unsafe class";
  jmethodID method = jni->GetMethodID(unsafe, "park", "(ZJ)V");
  if (threw(jni)) return "this JVM has no Unsafe.park";
  void* function = native_function_of(context, method);
  if (function == nullptr) return "the function behind Unsafe.park cannot be found";
  real_park.store(reinterpret_cast<Park>(function), std::memory_order_release);  // Acquired in park.

  if (!define_binder(jni)) return "the JVM refused our helper class";
  jmethodID bind = jni->GetStaticMethodID(binder, "bind", "(Ljava/lang/Class;)I");
  if (threw(jni)) return "the JVM refused our helper class";
  const jint result = jni->CallStaticIntMethod(binder, bind, unsafe);
  bound = !threw(jni) && result == JNI_OK;
  return bound ? nullptr : "the JVM refused to rebind Unsafe.park";
}

}  // namespace belay::resident
