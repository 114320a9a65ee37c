#include "agent/resident/resident.h"

#include <atomic>
#include <cstring>
#include <mutex>

#include "agent/resident/backends.h"
#include "agent/resident/contexts/clients.h"
#include "agent/resident/contexts/pyroscope.h"
#include "agent/resident/contexts/slots.h"
#include "agent/resident/contexts/tallies.h"
#include "agent/resident/environment.h"
#include "agent/resident/faults.h"
#include "agent/resident/hooks/hooks.h"
#include "agent/resident/signals.h"
#include "agent/resident/totals.h"

namespace belay::resident {
namespace {

constinit std::mutex succession;
constinit size_t callers = 0;
constinit std::atomic<JavaVM*> java_vm{nullptr};

template <bool Started>
void on_thread(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread thread) {
  active_backend()->on_thread(jni, thread, Started);
}

jvmtiEventCallbacks callbacks() {
  jvmtiEventCallbacks on{};
  on.VMInit = [](jvmtiEnv*, JNIEnv* jni, jthread) { active_backend()->on_vm_init(jni); };
  on.VMDeath = [](jvmtiEnv*, JNIEnv*) {
    for (const BackendTable* backend : known_backends()) backend->on_vm_death();
  };
  on.ThreadStart = on_thread<true>;
  on.ThreadEnd = on_thread<false>;
  on.GarbageCollectionFinish = [](jvmtiEnv*) { active_backend()->on_collection(); };
  on.SampledObjectAlloc = [](jvmtiEnv*, JNIEnv* jni, jthread, jobject object, jclass type, jlong size) {
    active_backend()->on_allocation(jni, object, type, size);
  };
  on.MonitorContendedEnter = [](jvmtiEnv*, JNIEnv* jni, jthread, jobject monitor) {
    active_backend()->on_monitor_wait(jni, monitor);
  };
  on.MonitorContendedEntered = [](jvmtiEnv*, JNIEnv* jni, jthread, jobject monitor) {
    active_backend()->on_monitor_entered(jni, monitor);
  };
  return on;
}

const BackendTable* find_backend(const char* build) {
  for (const BackendTable* backend : known_backends()) {
    if (std::strcmp(backend->header.build, build) == 0) return backend;
  }
  return nullptr;
}

bool settle_in(JavaVM* vm, const BackendTable& first) {
  jvmtiEnv* jvmti = nullptr;
  if (vm != nullptr && vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0) != JNI_OK)
    return false;
  if (active_backend() == nullptr) activate(first);
  if (vm == nullptr) return true;
  environment.store(jvmti);
  java_vm.store(vm);
  const jvmtiEventCallbacks on = callbacks();
  jvmti->SetEventCallbacks(&on, sizeof on);
  for (const jvmtiEvent event : {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_THREAD_END}) {
    jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr);
  }
  return true;
}

void offer_succession(const BackendTable& candidate, bool starts) {
  const BackendTable* known = find_backend(candidate.header.build);
  if (known == active_backend() || (known == nullptr && known_backends().size() == kMostBuilds)) return;
  if (!active_backend()->yield(starts)) return;
  activate(known != nullptr ? *known : candidate);
  if (jvmtiEnv* jvmti = environment.load())
    jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_THREAD_END, nullptr);
}

const BackendTable* enter(JavaVM* vm, const BackendTable* candidate, bool starts) {
  const std::scoped_lock lock(succession);
  if (java_vm.load() == nullptr && !settle_in(vm, *candidate)) return nullptr;
  if (callers++ == 0) offer_succession(*candidate, starts);
  return active_backend();
}

void leave() {
  const std::scoped_lock lock(succession);
  --callers;
}

constinit ResidentTable table{
    .header = {.version = kTableVersion, .size = sizeof(ResidentTable)},
    .enter = enter,
    .leave = leave,
    .find_backend = find_backend,
    .vm = [] { return java_vm.load(); },
    .jvmti = [] { return environment.load(); },
    .guard_faults = [] { return guard_faults(java_vm.load()); },
    .faults_guarded = faults_guarded,
    .claim_signal = claim_signal,
    .holds_signal = holds_signal,
    .hook_park = hook_park,
    .hook_function = [](JNIEnv* jni,
                        void* function) { return hook_function(environment.load(), jni, function); },
    .hook_thread_births = hook_thread_births,
    .set_context = set_context,
    .get_context = get_context,
    .add_to_total = add_to_total,
    .read_context = read_context,
    .edit_context = [](JNIEnv* jni, void* argument,
                       ContextEdit edit) { return edit_context(Caller::find(jni), argument, edit); },
    .adopt_span_client = adopt_span_client,
    .link_pyroscope = link_pyroscope,
    .tally = sum_of,
    .want_spans = want_spans,
    .list_virtual_spans = list_virtual_spans,
    .find_virtual_thread = find_virtual_thread,
    .sweep_contexts = sweep_contexts,
    .watch_native_memory = watch_native_memory,
    .watch_native_locks = watch_native_locks,
    .probe_function = probe_function,
};

}  // namespace

const ResidentTable& own_table(const char* build) {
  table.header.build = build;
  return table;
}

}  // namespace belay::resident
