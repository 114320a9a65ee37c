#include "agent/sources/alloc/live_horizon.h"

#include <algorithm>

#include "agent/plumbing/jni_support.h"
#include "agent/resident/clock.h"

namespace belay::sources {

using hotspot::static_value;

LiveHorizon::LiveHorizon(const Host& host, const Tlabs& tlabs)
    : host_(host),
      tlabs_(tlabs),
      concurrent_(collects_concurrently(host.vm)),
      collection_count_(host.vm.tables().heap_field({"CollectedHeap::_total_collections"})) {}

// G1 counts its cleanup pause as a collection, but that leaves the threads' buffers as they are.
bool LiveHorizon::has_just_collected() {
  if (collection_count_) {
    const auto count = static_value<uint32_t>(collection_count_);
    if (collections_seen_.exchange(count) == count) return false;
  }
  return !host_.resident.faults_guarded() ||
         std::ranges::none_of(host_.vm.java_threads(), [&](const hotspot::JavaThread& thread) {
           return tlabs_.refilled_since_collection(thread.address);
         });
}

void LiveHorizon::on_pause() {
  const uint64_t now = resident::now();
  if (concurrent_) {
    uint64_t none = 0;
    first_pause_.compare_exchange_strong(none, now);
    if (uint32_t left = pauses_until_markers_.load())
      pauses_until_markers_.compare_exchange_strong(left, left - 1);
  } else if (has_just_collected()) {
    horizon_.store(now);
  }
  last_pause_.store(now);
}

void LiveHorizon::date_newest_marker() {
  if (!markers_.empty() && markers_.back().next_pause == 0) markers_.back().next_pause = first_pause_.load();
}

// One marker serves for all the time between two pauses.
void LiveHorizon::tend() {
  constexpr size_t kMostMarkers = 1024;
  date_newest_marker();
  if (!concurrent_ || pauses_until_markers_.load() != 0 ||
      (!markers_.empty() && markers_.back().next_pause == 0))
    return;
  if (markers_.size() == kMostMarkers) drop_oldest_marker();
  first_pause_.store(0);
  const LocalFrame frame(host_.jni);
  jobject garbage = host_.jni->NewByteArray(0);
  jweak marker = threw(host_.jni) ? nullptr : host_.jni->NewWeakGlobalRef(garbage);
  if (!threw(host_.jni) && marker != nullptr) markers_.push_back({.object = marker});
}

uint64_t LiveHorizon::read() {
  date_newest_marker();
  while (!markers_.empty() && markers_.front().next_pause != 0 &&
         host_.jni->IsSameObject(markers_.front().object, nullptr) == JNI_TRUE) {
    advance_to(markers_.front().next_pause);
    drop_oldest_marker();
  }
  return horizon_.load();
}

// Allocating a marker would stall the worker when the collector is behind. Then samples die, and serve as
// well.
void LiveHorizon::on_sample_collected(uint64_t allocated_at) {
  constexpr uint32_t kPausesOfSomeCycles = 12;
  pauses_until_markers_.store(kPausesOfSomeCycles);
  advance_to(allocated_at);
}

void LiveHorizon::advance_to(uint64_t time) {
  if (concurrent_) horizon_.store(std::max(horizon_.load(), time));
}

void LiveHorizon::drop_oldest_marker() {
  host_.jni->DeleteWeakGlobalRef(markers_.front().object);
  markers_.pop_front();
}

void LiveHorizon::reset() {
  while (!markers_.empty()) drop_oldest_marker();
  if (collection_count_) collections_seen_.store(static_value<uint32_t>(collection_count_));
  horizon_.store(0);
  pauses_until_markers_.store(0);
}

}  // namespace belay::sources
