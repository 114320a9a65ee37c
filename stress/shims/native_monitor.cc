// The native methods of workloads/measured/LockWays.java and workloads/virtual/Pins.java.

#include <jni.h>

extern "C" void Java_LockWays_enterThroughJni(JNIEnv* env, jclass /*type*/, jobject monitor) {
  if (env->MonitorEnter(monitor) == JNI_OK) env->MonitorExit(monitor);
}

extern "C" void Java_Pins_callThroughJni(JNIEnv* env, jclass /*type*/, jobject work) {
  env->CallVoidMethod(work, env->GetMethodID(env->GetObjectClass(work), "run", "()V"));
}
