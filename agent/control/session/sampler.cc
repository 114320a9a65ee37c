#include "agent/control/session/sampler.h"

#include <algorithm>

#include "agent/control/shared_state.h"
#include "agent/plumbing/formatted.h"
#include "agent/resident/clock.h"

namespace belay::control {
namespace {

using resident::kNanosPerSecond;
using sources::Source;

constexpr uint64_t kTendingPeriod = kNanosPerSecond / 10;
constexpr size_t kMostBlackboxes = 8;

}  // namespace

Status Sampler::start(Subscriber& first) {
  if (Status started = sources_.start(options_, *this); !started) return started;
  // At a call, positions are always exact.
  if (sources_.any(&Source::samples_anywhere)) debug_info_hint_ = runtime_.debug_info_hint();
  for (Source* source : sources_.running()) {
    if (sources::Tracker* tracker = source->tracker()) trackers_.push_back(tracker);
  }
  started_at_ = counted_until_ = resident::now();
  cpu_counted_ = runtime_.own_cpu_ns();
  if (first.recording_ == nullptr) {
    first.recording_ = begin_recording();
    sources_.forget();
  }
  feeds_ = {{&first, first.recording_}};
  auto opened = Drain::open(runtime_, options_, feeds_, trackers_);
  if (!opened) {
    sources_.stop();
    return opened.error();
  }
  drain_ = *std::move(opened);
  Status begun = sources_.begin();
  if (!begun) {
    shut_down();
    release_blackboxes()();
  }
  return begun;
}

void Sampler::subscribe(Subscriber& subscriber) {
  update_recordings();
  if (subscriber.recording_ == nullptr) subscriber.recording_ = begin_recording();
  attach({&subscriber, subscriber.recording_});
  sources_.threads().record_names();
}

void Sampler::unsubscribe(Subscriber& subscriber) {
  update_recordings();
  detach(subscriber);
}

std::shared_ptr<Recording> Sampler::renew(Subscriber& subscriber) {
  update_recordings();
  const Feed fresh{&subscriber, begin_recording()};
  if (&subscriber == feeds_.front().subscriber) {
    std::vector<Feed> feeds = feeds_;
    feeds.front() = fresh;
    if (!next_generation(feeds)) return nullptr;
  } else {
    detach(subscriber);
    attach(fresh);
  }
  fresh.recording->inherit(*subscriber.recording_, sources_.threads());
  return std::exchange(subscriber.recording_, fresh.recording);
}

void Sampler::attach(const Feed& feed) { drain_->attach(feeds_.emplace_back(feed)); }

void Sampler::detach(const Subscriber& subscriber) {
  std::erase_if(feeds_, [&](const Feed& feed) { return feed.subscriber == &subscriber; });
  drain_->detach(subscriber);
}

std::shared_ptr<Recording> Sampler::begin_recording() const {
  auto recording = std::make_shared<Recording>();
  recording->profile().info() = runtime_.begin_info(options_.service);
  describe_sources(recording->profile());
  if (debug_info_hint_) recording->quality().note(*debug_info_hint_);
  return recording;
}

void Sampler::describe_sources(profile::Profile& profile) const {
  std::vector<profile::EventInfo>& events = profile.info().events;
  for (const Metric metric : options_.events) {
    const sources::Report report = sources_.describe(metric);
    for (const std::string& text : report.notes) profile.quality().note(text);
    if (report.engine.empty()) continue;
    const auto known = std::ranges::find(events, metric, &profile::EventInfo::metric);
    (known == events.end() ? events.emplace_back() : *known) = {metric, report.engine, report.interval,
                                                                report.fallback};
  }
}

void Sampler::work() {
  if (sources_.any(&Source::records_kernel_frames)) read_kernel_symbols();  // Before anything that drains.
  const uint64_t now = resident::now();
  const bool tending_due = now >= next_tending_;
  if (tending_due) tend(now);
  sources_.tick(now);
  drain();
  for (const pid_t thread : drain_->take_started_threads()) sources_.on_java_thread_started(thread);
  if (!options_.blackbox.empty() && (tending_due || drain_->blackbox_cut())) tend_blackbox(now);
  if (tending_due && !jvm_crashing_ && drain_->nearly_full()) next_generation(feeds_);
}

void Sampler::tend(uint64_t now) {
  next_tending_ = now + kTendingPeriod;
  const resident::Guard guard = runtime_.guard_faults();
  if (guard == resident::Guard::kJvmCrashing && !std::exchange(jvm_crashing_, true))
    note("The JVM crashed. No stack was read after that.");
  if (jvm_crashing_) return;
  if (guard != resident::Guard::kInPlace)
    warn(
        "Another library replaced the handler for SIGSEGV. No stack is read while ours is not in front of "
        "it.");
  if (runtime_.capture().take_modules_stale() && runtime_.scan_modules()) {
    for (Source* source : sources_.running()) source->forget_native_frames();
  }
  sources_.tend(now);
  runtime_.reclaimer().reclaim();
}

void Sampler::tend_blackbox(uint64_t now) {
  if (const std::optional<Error> failure = drain_->take_journal_failure()) {
    totals_.add(Totals::kBlackboxFailures, 1);
    warn(formatted("The blackbox has gaps: {}", failure->message));
  }
  if (now < next_blackbox_attempt_) return;
  if (const std::optional<std::string> trouble = drain_->check_blackbox()) {
    totals_.add(Totals::kBlackboxFailures, 1);
    warn(formatted("The blackbox {}. Earlier samples are now in memory only.", *trouble));
    if (!next_generation(feeds_)) next_blackbox_attempt_ = now + kNanosPerSecond;
    sources_.threads().record_names();  // Some may have been in its rings.
  } else if (!drain_->has_blackbox()) {
    commit_kept_stacks();
    auto next = Drain::open(runtime_, options_, feeds_, trackers_);
    if (next) return move_on_to(*std::move(next), feeds_);
    next_blackbox_attempt_ = now + kNanosPerSecond;
  }
}

// Left to the decoder, this would keep new threads waiting for their first sample.
void Sampler::read_kernel_symbols() {
  runtime_.symbols().read_kernel([&] {
    sources_.discover_threads();
    // Tending names them as the kernel does, unless Java's names have had time to arrive.
    next_tending_ = resident::now() + kTendingPeriod;
  });
}

void Sampler::drain() { drain_->drain(); }

void Sampler::count(uint64_t ProfileCounters::* counter, uint64_t amount) {
  for (const Feed& feed : feeds_) feed.recording->quality().*counter += amount;
}

void Sampler::note(std::string_view text) const {
  for (const Feed& feed : feeds_) feed.recording->quality().note(text);
}

void Sampler::warn(const std::string& text) {
  note(text);
  log_.warn_unless_repeated(text);
}

void Sampler::commit_kept_stacks() {
  for (Source* source : sources_.running()) source->commit_kept_stacks();
}

void Sampler::update_counts() {
  drain();
  const uint64_t now = resident::now();
  const uint64_t cpu = runtime_.own_cpu_ns();
  for (const Feed& feed : feeds_) {
    profile::Profile& profile = feed.recording->profile();
    profile.info().duration_ns += now - counted_until_;
    profile.quality().profiler_cpu_ns += cpu - cpu_counted_;
    profile.quality().memory_bytes = memory_budget().used();
    describe_sources(profile);
  }
  counted_until_ = now;
  cpu_counted_ = cpu;
  feeds_.front().recording->add_news_to(totals_);
}

void Sampler::update_recordings() {
  sources_.settle(false);
  update_counts();
  update_snapshots();
}

void Sampler::update_snapshots() const {
  for (sources::Tracker* tracker : trackers_) {
    tracker->refresh(shared_state().jvm_exiting.load());
    for (const Feed& feed : feeds_) feed.recording->update_snapshot(*tracker);
  }
}

void Sampler::stop() {
  sources_.settle(true);
  update_counts();
  shut_down();
}

void Sampler::shut_down() {
  sources_.stop();
  runtime_.capture().publish(static_cast<capture::Generation*>(nullptr));
  close_generation(*std::exchange(drain_, nullptr));
  update_snapshots();
  for (const sources::Tracker* tracker : trackers_) {
    for (const std::string& text : tracker->notes()) note(text);
  }
  feeds_.clear();
}

// Capture moves on to the new generation before the old one closes, so there is no gap.
bool Sampler::next_generation(const std::vector<Feed>& feeds) {
  commit_kept_stacks();
  auto next = Drain::open(runtime_, options_, feeds, trackers_);
  if (!next && !options_.blackbox.empty()) {
    totals_.add(Totals::kBlackboxFailures, 1);
    warn(formatted("Recording goes on without a blackbox. {}", next.error().message));
    options::Options without = options_;
    without.blackbox.clear();
    next = Drain::open(runtime_, without, feeds, trackers_);
  }
  if (!next) {
    warn(next.error().message);
    return false;
  }
  move_on_to(*std::move(next), feeds);
  return true;
}

void Sampler::move_on_to(std::unique_ptr<Drain> next, const std::vector<Feed>& feeds) {
  for (Source* source : sources_.running()) source->forget_stacks();
  close_generation(*std::exchange(drain_, std::move(next)));
  feeds_ = feeds;
}

void Sampler::close_generation(Drain& closed) {
  auto blackbox = closed.close();
  feeds_.front().recording->add_news_to(totals_);
  if (blackbox != nullptr) blackboxes_.push_back(std::move(blackbox));
  if (blackboxes_.size() >= kMostBlackboxes) {
    blackboxes_.front()->remove();
    blackboxes_.erase(blackboxes_.begin());
    warn("The blackbox no longer holds the start of this recording: its names filled up too many times.");
  }
}

std::function<void()> Sampler::release_blackboxes() {
  return [blackboxes = std::exchange(blackboxes_, {})] {
    for (const auto& blackbox : blackboxes) blackbox->remove();
  };
}

}  // namespace belay::control
