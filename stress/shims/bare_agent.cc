// The native method of workloads/measured/Traced.java: an agent that has the JVM retransform a class, and
// does nothing else.

#include <jvmti.h>

extern "C" JNIEXPORT jint Java_Traced_retransform(JNIEnv* jni, jclass /*type*/, jclass changed) {
  static jvmtiEnv* jvmti = nullptr;
  if (jvmti == nullptr) {
    JavaVM* vm = nullptr;
    jni->GetJavaVM(&vm);
    vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0);
    jvmtiCapabilities needed{};
    needed.can_retransform_classes = 1;
    jvmti->AddCapabilities(&needed);
  }
  return jvmti->RetransformClasses(1, &changed);
}
