#include "agent/sources/alloc.h"

#include <cmath>

#include "agent/resident/clock.h"
#include "agent/sources/jvmti_text.h"

namespace belay::sources {
namespace {

constexpr jint kJvmDefaultInterval = 512 * 1024;

jvmtiCapabilities sampling_capability() {
  jvmtiCapabilities capabilities{};
  capabilities.can_generate_sampled_object_alloc_events = 1;
  return capabilities;
}

// Gaps between samples are exponential, so this is the size over the chance that the object was sampled.
uint64_t bytes_stood_for(uint64_t size, uint64_t interval) {
  if (interval == 0 || size == 0) return size;
  const auto bytes = static_cast<double>(size);
  return static_cast<uint64_t>(bytes / -std::expm1(-bytes / static_cast<double>(interval)));
}

}  // namespace

Alloc::Alloc(const Host& host) : host_(host), interval_(kJvmDefaultInterval), live_(host), hooks_(host) {
  if (pthread_key_t key = 0; pthread_key_create(&key, nullptr) == 0) interval_of_gap_ = key;
}

// The JVM draws a thread's next gap when it is born and at each sample, and a change of the interval leaves
// that gap as it is. So a sample stands for the interval of that time. Returns it, and notes today's.
uint64_t Alloc::exchange_interval_of_gap() const {
  const uint64_t current = interval_.load();
  if (!interval_of_gap_) return current;
  const auto earlier_plus_one = reinterpret_cast<uintptr_t>(pthread_getspecific(*interval_of_gap_));
  pthread_setspecific(*interval_of_gap_, reinterpret_cast<void*>(current + 1));
  return earlier_plus_one == 0 ? kJvmDefaultInterval : earlier_plus_one - 1;
}

void Alloc::on_allocation(JNIEnv* jni, jobject object, jclass type, jlong size) {
  const uint64_t time = resident::now();
  const ClassName name(host_.jvmti, type);
  host_.record_in_callback({.event = record::Event::kAlloc,
                            .time = time,
                            .weight = bytes_stood_for(size, exchange_interval_of_gap()),
                            .detail = static_cast<uint64_t>(size),
                            .live_slot = tracking_.load() ? live_.track(jni, object, time) : uint16_t{0},
                            .class_name = name.view()});
}

Status Alloc::start(const AllocPlan& plan) {
  if (!has_sampler()) {
    if (plan.live) return Error{"live needs JDK 11 or later, whose sampler hands over the objects"};
    return hooks_.start(plan.interval);
  }
  jvmtiCapabilities capabilities = sampling_capability();
  capabilities.can_generate_garbage_collection_events = plan.live ? 1 : 0;
  if (host_.jvmti->AddCapabilities(&capabilities) != JVMTI_ERROR_NONE) {
    return Error{
        "Allocations cannot be sampled: another agent in this JVM holds the capability "
        "can_generate_sampled_object_alloc_events, and the JVM grants it to only one"};
  }
  interval_.store(plan.interval);
  if (plan.live) host_.set_event(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, true);
  tracking_.store(plan.live);
  host_.jvmti->SetHeapSamplingInterval(static_cast<jint>(plan.interval));
  host_.set_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, true);
  return Ok{};
}

void Alloc::stop() {
  if (!has_sampler()) {
    hooks_.stop();
    return;
  }
  host_.set_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, false);
  host_.jvmti->SetHeapSamplingInterval(kJvmDefaultInterval);
  interval_.store(kJvmDefaultInterval);
  const jvmtiCapabilities capabilities = sampling_capability();
  host_.jvmti->RelinquishCapabilities(&capabilities);
  if (tracking_.exchange(false)) host_.set_event(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, false);
}

Report Alloc::report() const { return {.engine = has_sampler() ? "jvmti" : "tlab"}; }

}  // namespace belay::sources
