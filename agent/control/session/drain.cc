#include "agent/control/session/drain.h"

#include <unistd.h>
#include <algorithm>
#include <cstring>

#include "agent/control/shared_state.h"
#include "agent/plumbing/formatted.h"
#include "agent/profile/writers/output.h"
#include "agent/resident/clock.h"
#include "safety/failpoint.h"

namespace belay::control {
namespace {

// Rings, names and the walker's cache each get a sixteenth of memlimit, so two generations fit during a
// rotation.
size_t share_of(uint64_t memlimit) {
  constexpr size_t kGrain = size_t{64} << 10;
  return std::min<size_t>(memlimit / 16 / kGrain * kGrain, size_t{64} << 20);
}

bool memory_is_spent() { return memory_budget().available() < memory_budget().limit() / 16; }

record::StoreShape shape_for(const options::Options& options) {
  const size_t share = share_of(options.memlimit_bytes);
  uint32_t ring_bytes = share >= (size_t{2} << 20) ? capture::Generation::kRingBytes : 128 * 1024;
  while (capture::Generation::most_depth(ring_bytes) < options.jstackdepth &&
         size_t{ring_bytes} * 4 <= share) {
    ring_bytes *= 2;
  }
  return {.ring_count =
              static_cast<uint32_t>(std::min<size_t>(share / ring_bytes, record::StoreShape::kMostRings)),
          .ring_bytes = ring_bytes,
          .dictionary_bytes = share};
}

}  // namespace

Result<std::unique_ptr<Drain>> Drain::open(Runtime& runtime, const options::Options& options,
                                           const profile::Info& info, Feeds& feeds) {
  const record::StoreShape shape = shape_for(options);
  std::unique_ptr<profile::Blackbox> blackbox;
  if (!options.blackbox.empty()) {
    auto created = profile::Blackbox::create(options.blackbox, info, shape,
                                             profile::Blackbox::journal_within(options.maxsize_bytes));
    if (!created) return created.error();
    blackbox = *std::move(created);
  }
  auto memory = blackbox ? runtime.mapper().map(blackbox->mapped_bytes(), blackbox->descriptor())
                         : runtime.mapper().map(shape.bytes());
  auto cache = runtime.mapper().map(share_of(options.memlimit_bytes));
  if (!memory || !cache) {
    if (blackbox) blackbox->remove();
    return Error{formatted("Cannot make room for samples: {}", (memory ? cache : memory).error().message)};
  }
  auto generation = std::make_shared<capture::Generation>(
      *std::move(memory), blackbox ? profile::Blackbox::kStoreOffset : 0, shape, *std::move(cache),
      capture::Settings{.max_depth = options.jstackdepth,
                        .native_frames = options.native_frames,
                        .virtual_names = options.output.threads,
                        .cpu_frames = options.record_cpu,
                        .policy_frames = options.record_policy,
                        .features = options.features,
                        .store_in_file = blackbox != nullptr});
  BELAY_FAILPOINT(kReclamationStep);
  runtime.capture().publish(generation.get());
  return std::make_unique<Drain>(runtime, feeds, std::move(generation), std::move(blackbox));
}

Drain::Drain(Runtime& runtime, Feeds& feeds, std::shared_ptr<capture::Generation> generation,
             std::unique_ptr<profile::Blackbox> blackbox)
    : runtime_(runtime), feeds_(feeds), generation_(std::move(generation)), blackbox_(std::move(blackbox)) {
  pulse(profile::blackbox::Pulse::State::kRunning);
  drained_.reserve(generation_->store().shape().ring_bytes);
  sizes_.reserve(drained_.capacity() / sizeof(record::SampleRecord));
}

// False if the work was not done to its end.
template <typename Work>
bool Drain::in_store(Work work) const {
  if (blackbox_ == nullptr) {
    work();
    return true;
  }
  if (blackbox_cut()) return false;
  Breaker& breaker = generation_->breaker();
  const Outcome outcome = contain(breaker, "the worker", work);
  if (outcome == Outcome::kAbandoned)
    shared_state().breaker.trip(breaker.first_fault().value_or(Fault{"the worker"}));
  return outcome == Outcome::kCompleted;
}

// A file that was cut and has grown again raises no fault. It reads as zeros, and its names are others.
bool Drain::blackbox_is_whole() const {
  if (blackbox_ != nullptr && !blackbox_cut() && !blackbox_->intact()) generation_->breaker().lose_file();
  return !blackbox_cut();
}

std::optional<std::string> Drain::check_blackbox() const {
  if (!blackbox_is_whole()) return blackbox_->path() + " was truncated or overwritten";
  if (blackbox_ != nullptr && !blackbox_->has_name()) return blackbox_->path() + " was deleted or replaced";
  return std::nullopt;
}

void Drain::drain() {
  BELAY_FAILPOINT(kWildPointerInWorker);
  const Pin pin = runtime_.epochs().owner_pin();
  for (; !set_aside_.empty(); set_aside_.pop_front()) take(pin, set_aside_.front());
  for (size_t ring = 0; ring < generation_->store().shape().ring_count; ++ring) drain_ring(pin, ring, false);
  count(pin);
}

void Drain::set_aside() {
  const Pin pin = runtime_.epochs().owner_pin();
  for (size_t ring = 0; ring < generation_->store().shape().ring_count && !memory_is_spent(); ++ring)
    drain_ring(pin, ring, true);
}

size_t Drain::next_generation_bytes() const {
  return generation_->memory().size() + share_of(memory_budget().limit());
}

// The records are copied first, so that a file which is cut short cannot leave the profile half changed.
void Drain::drain_ring(const Pin& pin, size_t index, bool sets_aside) {
  const record::Ring ring = generation_->store().ring(pin, index);
  uint64_t from = 0;
  record::Ring::Progress progress{};
  drained_.clear();
  sizes_.clear();
  const bool read = in_store([&] {
    from = ring.consumed(pin);
    progress = ring.read(pin, from, [&](std::span<const std::byte> bytes) {
      drained_.insert(drained_.end(), bytes.begin(), bytes.end());
      sizes_.push_back(static_cast<uint32_t>(bytes.size()));
    });
  });
  if (!read || progress.position == from || !blackbox_is_whole()) return;
  damaged_ = damaged_ || progress.damaged;
  std::span<const std::byte> rest = drained_;
  for (const uint32_t size : sizes_) {
    if (blackbox_ != nullptr) blackbox_->append(rest.first(size));
    sets_aside ? (void)set_aside_.emplace_back(rest.begin(), rest.begin() + size)
               : take(pin, rest.first(size));
    rest = rest.subspan(size);
  }
  if (blackbox_ != nullptr && blackbox_is_whole())
    note_journal(blackbox_->commit(index, progress.position, feeds_.leader().recording()->profile()));
  in_store([&] { ring.consume(pin, progress.position); });
}

void Drain::note_journal(const Status& journaled) {
  if (!std::exchange(journal_failing_, !journaled) && !journaled) journal_failure_ = journaled.error();
}

void Drain::pulse(profile::blackbox::Pulse::State state) const {
  if (blackbox_ != nullptr && blackbox_is_whole()) blackbox_->pulse({resident::now(), state});
}

// A merge copies only the stacks that are needed, which keeps the writer's tables small.
void Drain::save_outline(std::span<const profile::Sample> outline) {
  if (blackbox_ == nullptr || !blackbox_is_whole()) return;
  profile::Profile chosen = feeds_.leader().recording()->profile();
  chosen.logs() = {};
  chosen.jvm_log().clear();
  chosen.quality() = {};
  for (const profile::Sample& sample : outline) chosen.add(sample);
  profile::Profile small;
  small.merge(chosen);
  profile::StringSink sink;
  if (write_profile(small, {.format = Format::kJfr}, sink))
    note_journal(blackbox_->commit_outline(sink.take(), chosen));
}

void Drain::save_jvm_events(std::span<const profile::JvmEvent> events) {
  if (blackbox_ != nullptr && blackbox_is_whole())
    note_journal(blackbox_->commit_jvm_events(events, feeds_.leader().recording()->profile()));
}

void Drain::take(const Pin& pin, std::span<const std::byte> bytes) {
  constexpr uint64_t kRecordsBetweenChecks = 16;
  // The sampler makes room in good time, unless a burst comes between two of its turns.
  if (records_++ % kRecordsBetweenChecks == 0 && memory_is_spent())
    feeds_.stay_within_memory(next_generation_bytes(), profile::Breather());
  if (const auto sample = profile::sample_in(bytes)) return take_sample(pin, *sample, bytes);
  uint64_t damaged = 0;
  for (Feed& feed : feeds_) damaged = decode(pin, feed, bytes).lost;
  lose(record::Loss::kDamagedRecord, damaged);

  record::ThreadRecord thread{};
  std::memcpy(&thread, bytes.data(), std::min(bytes.size(), sizeof thread));
  if (thread.header.type == record::RecordType::kThread && thread.just_started != 0) {
    started_threads_.push_back(static_cast<pid_t>(thread.thread));
  }
}

void Drain::take_sample(const Pin& pin, const record::SampleRecord& raw, std::span<const std::byte> bytes) {
  sources::Tracker* tracker =
      raw.live_slot != 0 ? runtime_.sources().tracker_holding(raw.live_slot, raw.time) : nullptr;
  bool tracked = false;
  uint32_t first_break = profile::Decoded::kWhole;
  for (Feed& feed : feeds_) {
    const profile::Decoded decoded = decode(pin, feed, bytes);
    if (!decoded.sample) continue;
    first_break = decoded.first_break;
    feed.recording().quality().attempted += decoded.sample->count;
    feed.subscriber.on_sample(*decoded.sample);
    if (tracker == nullptr || !feed.subscriber.options().has(metric_of(tracker->event()))) continue;
    tracked = feeds_.track(feed, *tracker, raw.live_slot, *decoded.sample) || tracked;
  }
  if (tracker != nullptr && !tracked) tracker->release(raw.live_slot, raw.time);
  counts_.recorded += raw.count;
  if (first_break < counts_.broken.size()) counts_.broken[first_break] += raw.count;
  for (sources::Source* source : runtime_.sources().running())
    source->on_recorded(raw.event, static_cast<pid_t>(raw.thread), raw.weight, raw.detail);
}

profile::Decoded Drain::decode(const Pin& pin, Feed& feed, std::span<const std::byte> bytes) const {
  if (!feed.decoder) {
    // JVMs in containers share a pid, but not their addresses.
    const uint64_t of_process = hash_word(getpid(), reinterpret_cast<uintptr_t>(&runtime_));
    feed.decoder.emplace(generation_->store(), feed.recording().profile(), runtime_.symbols(),
                         &feed.reweigher, static_cast<uint32_t>(of_process >> 32));
  }
  return feed.decoder->decode(pin, bytes);
}

// Attempts are read last, so they exceed the rest by the samples that are still on their way.
void Drain::count(const Pin& pin) {
  const record::Counters& counters = generation_->counters();
  for (size_t loss = 0; loss < losses_counted_.size(); ++loss) {
    const uint64_t lost = counters.lost[loss].load(std::memory_order_acquire);
    const uint64_t more = lost - std::exchange(losses_counted_[loss], lost);
    if (more == 0) continue;
    lose(static_cast<record::Loss>(loss), more);
    in_store([&] {
      generation_->store().counters(pin).attempted += more;
      generation_->store().counters(pin).lost[loss] += more;
    });
  }
  counts_.attempted = counters.attempted.load(std::memory_order_relaxed);

  const uint64_t faults = generation_->breaker().faults();
  const std::optional<Fault> fault = generation_->breaker().first_fault();
  for (const Feed& feed : feeds_) {
    profile::Quality& quality = feed.recording().quality();
    quality.contained_faults += faults - faults_counted_;
    if (fault) quality.fault = formatted("{}; sampling is off until the next start", describe(*fault));
  }
  faults_counted_ = faults;
}

// Whose samples they would have been is not known, so all hear of them.
void Drain::lose(record::Loss reason, uint64_t count) {
  counts_.lose(reason, count);
  for (const Feed& feed : feeds_) {
    feed.recording().quality().lose(reason, count);
    feed.recording().quality().attempted += count;
  }
}

bool Drain::nearly_full() const {
  constexpr size_t kPercent = 75;
  size_t percent = 0;
  in_store([&] { percent = generation_->names_percent_full(runtime_.epochs().owner_pin()); });
  return percent >= kPercent;
}

std::unique_ptr<profile::Blackbox> Drain::close() {
  BELAY_FAILPOINT(kReclamationStep);
  const bool readers_gone = wait_for_readers(runtime_.epochs());
  drain();
  const uint64_t accounted_for = counts_.recorded + counts_.lost_total();
  const bool cut = blackbox_cut();
  if ((cut || damaged_ || !readers_gone) && counts_.attempted > accounted_for)
    lose(cut ? record::Loss::kBlackboxCut : record::Loss::kDamagedRecord, counts_.attempted - accounted_for);
  for (Feed& feed : feeds_) {
    feed.decoder.reset();
    feed.outline.reset();
    if (readers_gone) continue;
    feed.recording().quality().note(
        "A thread has stayed inside the profiler for seconds; the memory that it may use is kept for it.");
  }
  using enum profile::blackbox::Pulse::State;
  pulse(shared_state().jvm_exiting.load() ? kExiting : kClosed);
  BELAY_FAILPOINT(kReclamationStep);
  runtime_.reclaimer().retire(std::move(generation_));
  runtime_.reclaimer().reclaim();
  if (cut) std::exchange(blackbox_, nullptr)->remove();
  if (blackbox_ != nullptr) blackbox_->seal();
  return std::move(blackbox_);
}

}  // namespace belay::control
