// An agent that holds the JVM in its exit. It makes the file that its option names, and waits until that is
// gone.

#include <fcntl.h>
#include <jvmti.h>
#include <unistd.h>

#include <cstring>

namespace {

const char* marker;

}  // namespace

jint Agent_OnLoad(JavaVM* vm, char* options, void* /*reserved*/) {
  marker = strdup(options);
  jvmtiEnv* jvmti = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0) != JNI_OK) return JNI_ERR;
  jvmtiEventCallbacks on{};
  on.VMDeath = [](jvmtiEnv*, JNIEnv*) {
    close(creat(marker, 0600));
    while (access(marker, F_OK) == 0) usleep(1000);
  };
  jvmti->SetEventCallbacks(&on, sizeof on);
  return jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, nullptr);
}
