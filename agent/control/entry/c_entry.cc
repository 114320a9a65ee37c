// The entry points of asprof.h.

#include <dlfcn.h>

#include <mutex>
#include <set>

#include "agent/control/entry/asprof.h"
#include "agent/control/entry/gateway.h"
#include "agent/control/entry/program.h"
#include "agent/control/survival.h"
#include "agent/hotspot/tables.h"
#include "agent/resident/election.h"
#include "safety/platform/libc.h"

namespace belay::control {
namespace {

// Before JDK 21 a JVM is listed even while it loads its agents, when attaching a thread would crash it.
bool has_loaded_classes(void* libjvm) {
  const auto tables = hotspot::Tables::read(libjvm);
  const auto offset = tables ? tables->address({"java_lang_Class::_klass_offset"}) : std::nullopt;
  return offset && hotspot::static_value<int>(*offset) != 0;
}

// Null unless the process has one that has started.
JavaVM* find_vm() {
  void* libjvm = libc::open_loaded("libjvm.so");
  if (libjvm == nullptr) return nullptr;
  const auto list =
      reinterpret_cast<decltype(&JNI_GetCreatedJavaVMs)>(dlsym(libjvm, "JNI_GetCreatedJavaVMs"));
  JavaVM* vm = nullptr;
  jsize count = 0;
  const bool found =
      list != nullptr && list(&vm, 1, &count) == JNI_OK && count == 1 && has_loaded_classes(libjvm);
  dlclose(libjvm);
  return found ? vm : nullptr;
}

// Gives the resident its JVMTI environment. HotSpot crashes if a thread that is not attached asks for one.
void introduce(JavaVM* vm) {
  void* jni = nullptr;
  if (vm == nullptr) return;
  const bool detached = vm->GetEnv(&jni, JNI_VERSION_1_6) != JNI_OK;
  if (detached && vm->AttachCurrentThreadAsDaemon(&jni, nullptr) != JNI_OK) return;
  (void)with_backend(vm, false, [](const resident::BackendTable& /*backend*/) {});
  if (detached) vm->DetachCurrentThread();
}

Answer execute_here(const resident::Membership& membership, const char* command) {
  if (!membership.compatible() || membership.resident->vm() != nullptr) return execute(nullptr, command);
  JavaVM* vm = find_vm();
  introduce(vm);
  if (vm != nullptr && membership.resident->vm() != nullptr) return execute(nullptr, command);
  // A JVM that finds our fault handler in place hands its crashes to it, and writes no report.
  if (has_jvm_library()) return {resident::Verdict::kFailed, kNoJvmText};
  end_with_program();
  return execute(nullptr, command);
}

// Callers never free an error, so each distinct message is kept for good, up to a limit.
asprof_error_t lasting(const std::string& message) {
  constexpr size_t kMostBytes = 256 << 10;
  static constinit std::mutex mutex;
  static constinit size_t bytes = 0;
  static constinit std::set<std::string>* kept = nullptr;
  const Lock lock(mutex);
  if (kept == nullptr) kept = new std::set<std::string>;
  if (!kept->contains(message)) {
    if (bytes + message.size() > kMostBytes)
      return "The command failed, and there is no room for more messages";
    bytes += message.size();
  }
  return kept->insert(message).first->c_str();
}

}  // namespace
}  // namespace belay::control

JNIEXPORT void asprof_init() { belay::resident::join(); }

JNIEXPORT asprof_error_t asprof_execute(const char* command, asprof_writer_t writer) {
  using namespace belay;
  const resident::Membership membership = resident::join();
  if (command == nullptr) return "The command is null";
  asprof_error_t error = control::kAbandonedText;
  std::string output;
  control::survive("a command's caller", [&] {
    control::Answer answer = control::execute_here(membership, command);
    error = answer.verdict == resident::Verdict::kDone ? nullptr : control::lasting(answer.bytes);
    output = std::move(answer.bytes);
  });
  if (error == nullptr && writer != nullptr) writer(output.data(), output.size());
  return error;
}

JNIEXPORT const char* asprof_error_str(asprof_error_t error) { return error; }
