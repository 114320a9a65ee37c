// The native method of workloads/measured/LockWays.java.

#include <jni.h>

extern "C" void Java_LockWays_enterThroughJni(JNIEnv* env, jclass /*type*/, jobject monitor) {
  if (env->MonitorEnter(monitor) == JNI_OK) env->MonitorExit(monitor);
}
