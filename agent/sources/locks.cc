#include "agent/sources/locks.h"

#include <algorithm>
#include <array>

#include "agent/resident/clock.h"
#include "agent/resident/jni_support.h"
#include "agent/sources/jvmti_text.h"

namespace belay::sources {
namespace {

using Kind = hotspot::Lock::Kind;

// A park on anything else, such as a condition or a queue, is a thread with nothing to do.
std::optional<Kind> lock_kind_of(std::string_view class_name) {
  constexpr auto kLockClasses = std::to_array<std::pair<std::string_view, Kind>>(
      {{"java/util/concurrent/locks/ReentrantLock$", Kind::kExclusive},
       {"java/util/concurrent/locks/ReentrantReadWriteLock$", Kind::kSharable},
       {"java/util/concurrent/locks/StampedLock", Kind::kOwnerless},
       {"java/util/concurrent/Semaphore", Kind::kOwnerless}});
  for (const auto& [prefix, kind] : kLockClasses) {
    if (class_name.starts_with(prefix)) return kind;
  }
  return std::nullopt;
}

}  // namespace

// JVMTI's storage follows a virtual thread to its next carrier, which the thread's own would not.
void Locks::on_monitor_wait(JNIEnv* jni, jobject monitor) const {
  uint64_t began = resident::now();
  if (holders_.running() && host_.resident.faults_guarded()) {
    const Address self = host_.vm.current_java_thread();
    const ClassName name(host_.jvmti, jni->GetObjectClass(monitor));
    began =
        holders_.on_wait(began, {hotspot::Lock::awaited_monitor(host_.vm.layout(), self), name.view(), self});
  }
  host_.jvmti->SetThreadLocalStorage(nullptr, reinterpret_cast<void*>(began));
}

void Locks::on_monitor_entered(JNIEnv* jni, jobject monitor) const {
  void* began = nullptr;
  host_.jvmti->GetThreadLocalStorage(nullptr, &began);
  // Without a time, the wait began before the session.
  if (began != nullptr) {
    holders_.on_wait_over(reinterpret_cast<uint64_t>(began));
    host_.jvmti->SetThreadLocalStorage(nullptr, nullptr);
  }
  auto sample = finish_wait(record::Event::kMonitor, reinterpret_cast<uint64_t>(began));
  if (!sample) return;
  const ClassName name(host_.jvmti, jni->GetObjectClass(monitor));
  sample->class_name = name.view();
  host_.record_in_callback(*sample);
}

// The local reference lasts until Unsafe.park returns, and the collector keeps it up to date.
uint64_t Locks::on_parking(JNIEnv* jni) const {
  const uint64_t began = resident::now();
  jobject blocker = holders_.running() ? park_blocker(jni) : nullptr;
  if (blocker == nullptr) return began;
  const ClassName name(host_.jvmti, jni->GetObjectClass(blocker));
  const std::optional<Kind> kind = lock_kind_of(name.view());
  return kind ? holders_.on_wait(began, {{*kind, Address::of(blocker)}, name.view()}) : began;
}

void Locks::on_unparked(JNIEnv* jni, uint64_t parked_at) const {
  holders_.on_wait_over(parked_at);
  auto sample = finish_wait(record::Event::kPark, parked_at);
  jobject blocker = sample ? park_blocker(jni) : nullptr;
  if (!sample || blocker == nullptr) return;
  const ClassName name(host_.jvmti, jni->GetObjectClass(blocker));
  sample->class_name = name.view();
  if (lock_kind_of(name.view())) host_.record_in_callback(*sample);
}

jobject Locks::park_blocker(JNIEnv* jni) const {
  jthread thread = nullptr;
  if (park_blocker_.load() == nullptr || jni->ExceptionCheck() == JNI_TRUE ||
      host_.jvmti->GetCurrentThread(&thread) != JVMTI_ERROR_NONE || thread == nullptr) {
    return nullptr;
  }
  return jni->GetObjectField(thread, park_blocker_.load());
}

// Only the part of a wait that lies inside this session counts.
std::optional<capture::Sample> Locks::finish_wait(record::Event event, uint64_t began) const {
  const uint64_t session_began = started_at_.load();
  if (session_began == 0) return std::nullopt;
  began = std::max(began, session_began);
  const uint64_t waited = resident::now() - began;
  if (waited < threshold_.load()) return std::nullopt;
  return capture::Sample{.event = event, .time = began, .weight = waited};
}

Status Locks::start(const LockPlan& plan) {
  jvmtiCapabilities capabilities{};
  capabilities.can_generate_monitor_events = 1;
  if (host_.jvmti->AddCapabilities(&capabilities) != JVMTI_ERROR_NONE) {
    return Error{"This JVM does not report contended monitors"};
  }
  report_ = {.engine = "jvmti"};
  if (const char* failure = hook_park()) report_.fallback = std::string("monitors only, because ") + failure;
  threshold_.store(plan.threshold);
  started_at_.store(resident::now());
  host_.set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, true);
  host_.set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTER, true);
  return Ok{};
}

const char* Locks::hook_park() {
  if (park_blocker_.load() == nullptr) {
    const resident::LocalFrame frame(host_.jni);
    jclass thread = host_.jni->FindClass("java/lang/Thread");
    if (!resident::threw(host_.jni)) {
      park_blocker_.store(host_.jni->GetFieldID(thread, "parkBlocker", "Ljava/lang/Object;"));
    }
    if (resident::threw(host_.jni) || park_blocker_.load() == nullptr) return "Thread.parkBlocker is missing";
  }
  return host_.resident.hook_park(host_.jni, &host_.vm, [](const void* vm, jmethodID method) {
    return reinterpret_cast<void*>(static_cast<const hotspot::Vm*>(vm)->native_function(method).value());
  });
}

void Locks::stop() {
  started_at_.store(0);
  host_.set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTER, false);
  host_.set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, false);
}

}  // namespace belay::sources
