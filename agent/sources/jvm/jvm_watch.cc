#include "agent/sources/jvm/jvm_watch.h"

#include <unistd.h>

#include "agent/hotspot/perf_counters.h"
#include "agent/hotspot/reader.h"
#include "agent/resident/clock.h"

namespace belay::sources {

using record::JvmEvent;

Status JvmWatch::start(const SamplingSettings& /*settings*/) {
  if (prepared_.load() || !host_.resident.faults_guarded()) return Ok{};
  const hotspot::Tables& tables = host_.vm.tables();
  gauge_.emplace(tables);
  counters_ = {hotspot::find_perf_counter(tables, "sun.rt.safepoints"),
               hotspot::find_perf_counter(tables, "sun.rt.safepointTime"),
               hotspot::find_perf_counter(tables, "sun.rt.applicationTime"),
               hotspot::find_perf_counter(tables, "sun.rt.safepointSyncTime")};
  prepared_.store(true);
  return Ok{};
}

// The end is enabled first and disabled last, so that no pause is left open.
Status JvmWatch::begin() {
  jvmtiCapabilities capabilities{};
  capabilities.can_generate_garbage_collection_events = 1;
  jvmtiEventCallbacks on{};
  on.GarbageCollectionStart = [](jvmtiEnv* jvmti) {
    OwnEvents<JvmWatch>::handle(jvmti, [](JvmWatch& self) { self.on_pause_start(); });
  };
  on.GarbageCollectionFinish = [](jvmtiEnv* jvmti) {
    OwnEvents<JvmWatch>::handle(jvmti, [](JvmWatch& self) { self.on_pause_end(); });
  };
  taken_.store(written_.load());
  spilled_.store(0);
  spilled_ns_.store(0);
  unreported_pause_ns_ = next_heap_reading_ = 0;
  last_pause_end_ = resident::now();
  ledger_.reset();
  report(true);
  if (events_.enable(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, capabilities, on))
    events_.enable(JVMTI_EVENT_GARBAGE_COLLECTION_START, capabilities, on);
  return Ok{};
}

void JvmWatch::stop() {
  events_.disable(JVMTI_EVENT_GARBAGE_COLLECTION_START);
  events_.disable(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
}

void JvmWatch::on_pause_start() {
  if (depth_++ != 0) return;
  edges_.fetch_add(1);
  current_ = {.start = resident::now(), .safepoints = read_safepoints(), .before = read_heap()};
}

void JvmWatch::on_pause_end() {
  if (depth_ == 0 || --depth_ != 0) return;
  current_.end = resident::now();
  current_.after = read_heap();
  const uint64_t written = written_.load();
  if (written - taken_.load() < ring_.size()) {
    ring_[written % ring_.size()] = current_;
    written_.store(written + 1);
  } else {
    spilled_ns_.fetch_add(current_.end - current_.start);
    spilled_.fetch_add(1);
  }
  edges_.fetch_add(1);
}

JvmWatch::Reading JvmWatch::read_heap() const {
  return prepared_.load() && host_.resident.faults_guarded() ? gauge_->read() : std::nullopt;
}

// On Linux the JVM's ticks are nanoseconds.
std::optional<SafepointCounters> JvmWatch::read_safepoints() const {
  if (!prepared_.load() || !host_.resident.faults_guarded() || std::ranges::count(counters_, Address()) != 0)
    return std::nullopt;
  hotspot::Reader<SafeAccess> read;
  // In this order no time comes without its count, and none is later than the clock.
  SafepointCounters counters;
  counters.stopped_ns = counters.ends = read.u64(counters_[1]);
  // From JDK 13, that leaves out the time that threads took to stop.
  if (host_.vm.java_version() >= 13) counters.stopped_ns += read.u64(counters_[3]);
  counters.running_ns = read.u64(counters_[2]);
  order_reads();
  counters.count = read.u64(counters_[0]);
  counters.at = resident::now();
  return read.failed() ? std::nullopt : std::optional(counters);
}

// No later reading makes up for this one. The JVM lets threads go before it adds up their safepoint.
void JvmWatch::settle(bool /*last*/) {
  constexpr int kMostTries = 8;
  for (int tries = 0; tries < kMostTries && !report(true); ++tries) usleep(1000);
}

bool JvmWatch::report(bool with_heap) {
  // These are read first, and count only if no pause begins or ends before the ring is read.
  const uint64_t edges = edges_.load();
  const uint64_t now = resident::now();
  const std::optional<SafepointCounters> safepoints = read_safepoints();
  const Reading heap = with_heap || now >= next_heap_reading_ ? read_heap() : std::nullopt;
  order_reads();
  const uint64_t written = written_.load();
  const bool undisturbed = edges_.load() == edges;
  const bool in_pause = edges % 2 != 0;

  std::vector<JvmEvent> news;
  for (uint64_t next = taken_.load(); next < written; taken_.store(++next))
    take_pause(ring_[next % ring_.size()], news);
  if (const uint64_t count = spilled_.exchange(0)) {
    const uint64_t paused = spilled_ns_.exchange(0);
    news.push_back({.time = last_pause_end_,
                    .length = std::max(excess(now, last_pause_end_), paused),
                    .count = count,
                    .amount = paused,
                    .most = paused / count});
  }
  if (undisturbed && safepoints) take_safepoints(*safepoints, in_pause, news);
  if (undisturbed && !in_pause && heap) {
    news.push_back(JvmEvent::heap(JvmEvent::Kind::kHeap, now, heap->used, heap->committed));
    next_heap_reading_ = now + resident::kNanosPerSecond;
  }
  if (!news.empty()) host_.outlet->add_jvm_events(news);
  return undisturbed && (!ledger_ || unreported_pause_ns_ == 0);
}

void JvmWatch::take_pause(const Pause& pause, std::vector<JvmEvent>& news) {
  using enum JvmEvent::Kind;
  if (pause.safepoints) take_safepoints(*pause.safepoints, true, news);
  const auto add = [&](const JvmEvent& event) { news.emplace_back(event).pause_id = pause_id_; };
  const bool frees = gauge_ && !gauge_->collects_concurrently();
  if (pause.before && frees)
    add(JvmEvent::heap(kHeapBeforePause, pause.start, pause.before->used, pause.before->committed));
  add(JvmEvent::stop(kPause, pause.start, pause.end - pause.start));
  if (pause.after)
    add(JvmEvent::heap(frees ? kHeapAfterPause : kHeap, pause.end, pause.after->used,
                       pause.after->committed));
  ++pause_id_;
  unreported_pause_ns_ = std::max(unreported_pause_ns_, pause.end - pause.start);
  last_pause_end_ = pause.end;
}

void JvmWatch::take_safepoints(const SafepointCounters& counters, bool in_one, std::vector<JvmEvent>& news) {
  if (!ledger_) ledger_.emplace(counters);
  if (const std::optional<JvmEvent> ended = ledger_->advance(counters, in_one, unreported_pause_ns_)) {
    news.push_back(*ended);
    unreported_pause_ns_ = 0;
  }
}

}  // namespace belay::sources
