#include "agent/resident/resident.h"

#include <atomic>
#include <cstring>
#include <mutex>

#include "agent/resident/contexts.h"
#include "agent/resident/engines.h"
#include "agent/resident/faults.h"
#include "agent/resident/hooks.h"
#include "agent/resident/park.h"
#include "agent/resident/signals.h"
#include "agent/resident/thread_births.h"
#include "agent/resident/totals.h"

namespace belay::resident {
namespace {

constinit std::mutex succession;
constinit size_t callers = 0;
constinit std::atomic<JavaVM*> java_vm{nullptr};
constinit std::atomic<jvmtiEnv*> environment{nullptr};

template <bool Started>
void on_thread(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread thread) {
  // A context that a thread never cleared must not pass to the next one with its id.
  constexpr ThreadContext kNone{};
  set_context(&kNone);
  active_engine()->on_thread(jni, thread, Started);
}

jvmtiEventCallbacks callbacks() {
  jvmtiEventCallbacks on{};
  on.VMInit = [](jvmtiEnv*, JNIEnv* jni, jthread) { active_engine()->on_vm_init(jni); };
  on.VMDeath = [](jvmtiEnv*, JNIEnv*) {
    for (const EngineTable* engine : known_engines()) engine->on_vm_death();
  };
  on.ThreadStart = on_thread<true>;
  on.ThreadEnd = on_thread<false>;
  on.GarbageCollectionFinish = [](jvmtiEnv*) { active_engine()->on_collection(); };
  on.SampledObjectAlloc = [](jvmtiEnv*, JNIEnv* jni, jthread, jobject object, jclass type, jlong size) {
    active_engine()->on_allocation(jni, object, type, size);
  };
  on.MonitorContendedEnter = [](jvmtiEnv*, JNIEnv* jni, jthread, jobject monitor) {
    active_engine()->on_monitor_wait(jni, monitor);
  };
  on.MonitorContendedEntered = [](jvmtiEnv*, JNIEnv* jni, jthread, jobject monitor) {
    active_engine()->on_monitor_entered(jni, monitor);
  };
  return on;
}

const EngineTable* find_engine(const char* build) {
  for (const EngineTable* engine : known_engines()) {
    if (std::strcmp(engine->header.build, build) == 0) return engine;
  }
  return nullptr;
}

bool settle_in(JavaVM* vm, const EngineTable& first) {
  jvmtiEnv* jvmti = nullptr;
  if (vm == nullptr || vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0) != JNI_OK)
    return false;
  java_vm.store(vm);
  environment.store(jvmti);
  activate(first);
  const jvmtiEventCallbacks on = callbacks();
  jvmti->SetEventCallbacks(&on, sizeof on);
  for (const jvmtiEvent event : {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_THREAD_END}) {
    jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr);
  }
  return true;
}

void offer_succession(const EngineTable& candidate, bool starts) {
  const EngineTable* known = find_engine(candidate.header.build);
  if (known == active_engine() || (known == nullptr && known_engines().size() == kMostBuilds)) return;
  if (active_engine()->yield(starts)) activate(known != nullptr ? *known : candidate);
}

const EngineTable* enter(JavaVM* vm, const EngineTable* candidate, bool starts) {
  const std::scoped_lock lock(succession);
  if (active_engine() == nullptr && !settle_in(vm, *candidate)) return nullptr;
  if (callers++ == 0) offer_succession(*candidate, starts);
  return active_engine();
}

void leave() {
  const std::scoped_lock lock(succession);
  --callers;
}

constinit ResidentTable table{
    .header = {.version = kTableVersion, .size = sizeof(ResidentTable)},
    .enter = enter,
    .leave = leave,
    .find_engine = find_engine,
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
};

}  // namespace

const ResidentTable& own_table(const char* build) {
  table.header.build = build;
  return table;
}

}  // namespace belay::resident
