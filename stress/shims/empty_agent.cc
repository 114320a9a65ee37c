// The least that a JVMTI agent does. From then on, the JVM tells JVMTI of each mount and unmount.

#include <jvmti.h>

jint Agent_OnAttach(JavaVM* vm, char* /*options*/, void* /*reserved*/) {
  void* jvmti = nullptr;
  return vm->GetEnv(&jvmti, JVMTI_VERSION_1_0);
}
