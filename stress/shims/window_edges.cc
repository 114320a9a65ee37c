// Two functions for `begin` and `end`, and the natives of Windows.java that call them.

#include <jni.h>

namespace {
volatile long edges_passed = 0;
}

extern "C" {

[[gnu::noinline]] void batch_opens() { edges_passed = edges_passed + 1; }
[[gnu::noinline]] void batch_closes() { edges_passed = edges_passed + 2; }

JNIEXPORT void JNICALL Java_Windows_pass(JNIEnv* /*jni*/, jclass /*type*/, jboolean opens) {
  opens == JNI_TRUE ? batch_opens() : batch_closes();
}
}
