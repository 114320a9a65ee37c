// The C API, from a C program that embeds a JVM. Usage: c_api_test LIBRARY LIBJVM CLASS_PATH

#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/control/entry/asprof.h"

static asprof_execute_t execute;
static asprof_error_str_t error_str;
static char output[1 << 20];

static void require(int holds, const char* claim, const char* found) {
  if (holds) return;
  fprintf(stderr, "Expected: %s\nFound: %s\n", claim, found == NULL ? "nothing" : found);
  exit(1);
}

static void require_part(const char* text, const char* part) {
  require(text != NULL && strstr(text, part) != NULL, part, text);
}

static void* find(const char* path, const char* name) {
  void* library = dlopen(path, RTLD_NOW);
  void* symbol = library == NULL ? NULL : dlsym(library, name);
  require(symbol != NULL, name, dlerror());
  return symbol;
}

static void collect(const char* bytes, size_t size) {
  const size_t used = strlen(output);
  snprintf(output + used, sizeof output - used, "%.*s", (int)size, bytes);
}

static const char* run(const char* command) {
  output[0] = '\0';
  const asprof_error_t error = execute(command, collect);
  require(error == NULL, command, error_str(error));
  return output;
}

static void* start_unattached(void* vm_pointer) {
  JavaVM* vm = vm_pointer;
  void* jni = NULL;
  require_part(run("start,cpu=2ms"), "Profiling started");
  require((*vm)->GetEnv(vm, &jni, JNI_VERSION_1_6) == JNI_EDETACHED, "a thread left detached", "attached");
  return NULL;
}

// The JVM takes this program for the agent "early", and calls it before it can attach threads.
JNIEXPORT jint JNICALL Agent_OnLoad_early(JavaVM* vm, char* options, void* reserved) {
  (void)vm, (void)options, (void)reserved;
  require_part(error_str(execute("start", NULL)), "no JVM that has started");
  return JNI_OK;
}

int main(int count, char** arguments) {
  require(count == 4, "LIBRARY LIBJVM CLASS_PATH", NULL);
  ((asprof_init_t)find(arguments[1], "asprof_init"))();
  execute = (asprof_execute_t)find(arguments[1], "asprof_execute");
  error_str = (asprof_error_str_t)find(arguments[1], "asprof_error_str");
  require(error_str(NULL) == NULL, "no message for success", error_str(NULL));
  require_part(error_str(execute(NULL, NULL)), "null");
  const asprof_error_t no_jvm = execute("start,event=alloc", NULL);
  run("start");
  run("stop");

  char class_path[4096];
  snprintf(class_path, sizeof class_path, "-Djava.class.path=%s", arguments[3]);
  JavaVMOption options[] = {{.optionString = class_path}, {.optionString = "-agentlib:early"}};
  JavaVMInitArgs settings = {.version = JNI_VERSION_1_6, .nOptions = 2, .options = options};
  jint (*create)(JavaVM**, JNIEnv**, void*) = find(arguments[2], "JNI_CreateJavaVM");
  JavaVM* vm = NULL;
  JNIEnv* jni = NULL;
  require(create(&vm, &jni, &settings) == JNI_OK, "a JVM", NULL);

  pthread_t starter;
  require(pthread_create(&starter, NULL, start_unattached, (void*)vm) == 0, "a thread", NULL);
  pthread_join(starter, NULL);
  const asprof_error_t twice = execute("start", NULL);
  require(execute("start", NULL) == twice, "one copy of a repeated message", "two");
  require_part(error_str(execute("start,cpu=soon", collect)), "soon");

  jclass work = (*jni)->FindClass(jni, "Work");
  require(work != NULL, "the class Work", NULL);
  (*jni)->CallStaticVoidMethod(jni, work, (*jni)->GetStaticMethodID(jni, work, "burn", "()V"));
  require_part(run("stop,collapsed"), "Work.burn");
  require(execute("dump,collapsed", NULL) == NULL, "a dump with no writer", "an error");

  // Errors outlast later calls.
  require_part(error_str(no_jvm), "needs a JVM");
  require_part(error_str(twice), "Profiler already started");
  return (*vm)->DestroyJavaVM(vm);
}
