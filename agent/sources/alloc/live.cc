#include "agent/sources/alloc/live.h"

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/resident/clock.h"

namespace belay::sources {

uint16_t LiveObjects::track(JNIEnv* jni, jobject object, uint64_t time) {
  constexpr uint32_t kMostProbes = 256;
  constexpr uint32_t kStride = 4099;  // A burst of survivors fills adjacent slots.
  jweak reference = jni->NewWeakGlobalRef(object);
  if (reference == nullptr) return 0;
  const uint32_t first = cursor_.fetch_add(1, std::memory_order_relaxed);
  for (uint32_t attempt = 0; attempt < kMostProbes; ++attempt) {
    const uint32_t index = (first + (attempt * kStride)) % kSlots;
    jweak none = nullptr;
    if (slots_[index].object.compare_exchange_strong(none, reference)) {
      slots_[index].time.store(time);
      return static_cast<uint16_t>(index + 1);
    }
  }
  jni->DeleteWeakGlobalRef(reference);
  overflowed_.store(true);
  return 0;
}

// The JVM has just collected all that it can, and is about to throw.
void LiveObjects::on_heap_exhausted(JNIEnv* jni) {
  ++exhausted_threads_;
  const uint64_t pause = horizon_.last_pause();
  for (size_t index = 0; index < kSlots; ++index) {
    jweak object = freeing_.load() == index ? nullptr : slots_[index].object.load();
    held_at_exhaustion_[index] = object != nullptr && slots_[index].time.load() < pause &&
                                 jni->IsSameObject(object, nullptr) == JNI_FALSE;
  }
  exhausted_at_.store(resident::now());
  --exhausted_threads_;
}

void LiveObjects::start() {
  jvmtiCapabilities capabilities{};
  capabilities.can_generate_resource_exhaustion_heap_events = 1;
  jvmtiEventCallbacks on{};
  on.ResourceExhausted = [](jvmtiEnv* jvmti, JNIEnv* jni, jint flags, const void*, const char*) {
    if ((flags & JVMTI_RESOURCE_EXHAUSTED_JAVA_HEAP) == 0) return;
    OwnEvents<LiveObjects>::handle(jvmti, [&](LiveObjects& live) { live.on_heap_exhausted(jni); });
  };
  events_.enable(JVMTI_EVENT_RESOURCE_EXHAUSTED, capabilities, on);
}

// Long enough for shutdown hooks.
bool LiveObjects::remembers_exhaustion() const {
  constexpr uint64_t kLongestExit = 60 * resident::kNanosPerSecond;
  const uint64_t exhausted_at = exhausted_at_.load();
  return exhausted_at != 0 && resident::now() - exhausted_at < kLongestExit;
}

void LiveObjects::tend() {
  if (horizon_.last_pause() != swept_pause_) sweep();
  horizon_.tend();
}

void LiveObjects::refresh(bool jvm_exits) {
  sweep();
  shows_exhaustion_ = jvm_exits && remembers_exhaustion();
}

// A pause during the sweep may have cleared objects that it had passed.
void LiveObjects::sweep() {
  swept_pause_ = horizon_.last_pause();
  swept_horizon_ = horizon_.read();
  if (const uint64_t newest = free_collected()) horizon_.on_sample_collected(newest);
  if (const uint64_t later = horizon_.read(); horizon_.last_pause() == swept_pause_) swept_horizon_ = later;
}

// Returns when the newest of them was allocated.
uint64_t LiveObjects::free_collected() {
  uint64_t newest = 0;
  for (size_t index = 0; index < kSlots; ++index) {
    // Comparing makes no strong reference, which would keep the object for another cycle.
    jweak object = slots_[index].object.load();
    if (object == nullptr || (!collected_[index] && host_.jni->IsSameObject(object, nullptr) == JNI_FALSE))
      continue;
    newest = std::max(newest, slots_[index].time.load());
    free(index);
  }
  return newest;
}

void LiveObjects::free_all() {
  exhausted_at_.store(0);
  for (size_t index = 0; index < kSlots; ++index) {
    if (slots_[index].object.load() != nullptr) free(index);
  }
  overflowed_.store(false);
  horizon_.reset();
  swept_horizon_ = 0;
}

// A slot that is still needed is left to a later sweep.
void LiveObjects::free(size_t index) {
  freeing_.store(index);
  collected_[index] =
      exhausted_threads_.load() != 0 || (held_at_exhaustion_[index].load() && remembers_exhaustion());
  if (!collected_[index]) {
    held_at_exhaustion_[index].store(false);
    slots_[index].time.store(0);
    host_.jni->DeleteWeakGlobalRef(slots_[index].object.exchange(nullptr));
  }
  freeing_.store(kSlots);
}

bool LiveObjects::holds(uint16_t slot, uint64_t time) const {
  return slot >= 1 && slot <= kSlots && slots_[slot - 1].time.load() == time;
}

bool LiveObjects::survived(uint16_t slot, uint64_t time) const {
  if (!holds(slot, time)) return false;
  return shows_exhaustion_ ? held_at_exhaustion_[slot - 1].load()
                           : !collected_[slot - 1] && time < swept_horizon_;
}

std::vector<std::string> LiveObjects::notes() const {
  std::vector<std::string> notes;
  if (shows_exhaustion_) {
    notes.emplace_back(
        "Live objects are those at the last OutOfMemoryError, which came shortly before the exit.");
  } else if (swept_horizon_ == 0) {
    notes.emplace_back("No garbage collection has run since the start, so no object is known to be live.");
  }
  if (overflowed_.load()) {
    notes.push_back(
        formatted("Live bytes are undercounted: more than {} sampled objects existed at once. Use a longer "
                  "alloc interval.",
                  kSlots));
  }
  return notes;
}

}  // namespace belay::sources
