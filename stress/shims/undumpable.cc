// Closes the JVM that loads it to its own user, as a library that holds secrets does.

#include <jni.h>
#include <sys/prctl.h>

extern "C" jint JNI_OnLoad(JavaVM* /*vm*/, void* /*reserved*/) {
  return prctl(PR_SET_DUMPABLE, 0) == 0 ? JNI_VERSION_1_6 : JNI_ERR;
}
