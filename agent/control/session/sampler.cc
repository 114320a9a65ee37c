#include "agent/control/session/sampler.h"

#include <algorithm>

#include "agent/control/shared_state.h"
#include "agent/perf/helper.h"
#include "agent/profile/model/outline.h"
#include "agent/resident/clock.h"

namespace belay::control {
namespace {

using resident::kNanosPerSecond;
using sources::Source;

constexpr uint64_t kTendingPeriod = kNanosPerSecond / 10;
// Waking costs as much as tending, so a worker that is awake anyway tends and saves this much early.
constexpr uint64_t kTendingLead = kTendingPeriod * 3 / 10;
constexpr uint64_t kSavingPeriod = kNanosPerSecond * 3 / 10;
constexpr uint64_t kOutlinePeriod = 2 * kNanosPerSecond;

bool has_timer(const SamplingSettings& settings) {
  return std::ranges::any_of(settings.events, [](Metric metric) { return traits_of(metric).is_timer(); });
}

// Its options outlive the session, and its helper must not.
void dismiss_helper(const Subscriber& subscriber) {
  if (const auto& helper = subscriber.options().cpu_helper) helper->hang_up();
}

}  // namespace

Status Sampler::subscribe(Subscriber& subscriber, bool takes_lead) {
  const options::Options& options = subscriber.options();
  if (Status checked = sources_.check(options); !checked) return checked;
  if (running()) {
    update_recordings();
    leave_tripped_generation();
  }
  const bool resumes = subscriber.recording_ != nullptr;
  if (!resumes) subscriber.recording_ = std::make_shared<Recording>();
  std::optional<Recording> untouched;
  if (resumes && options.loop) untouched.emplace(*subscriber.recording_);
  if (!resumes || options.loop)
    subscriber.recording_->begin_period(runtime_.begin_info(options.service), resumes);
  feeds_.add(subscriber, takes_lead);
  Status started = running() ? join(subscriber, takes_lead) : start(subscriber, resumes);
  if (!started) dismiss_helper(subscriber);
  if (!started && untouched) *subscriber.recording_ = *std::move(untouched);
  return started;
}

Status Sampler::start(Subscriber& first, bool resumes) {
  narrow_capture();
  Status started = sources_.start(first.options(), *this);
  if (started) {
    counted_until_ = resident::now();
    cpu_counted_ = runtime_.own_cpu_ns();
    next_tending_ = next_saving_ = 0;
    if (!resumes) sources_.forget();
    introduce(first);
    started = follow_choices(first);
    if (started) started = generations_.open(first.options().memlimit_bytes);
    if (started) started = sources_.begin();
    if (started) return started;
    sources_.stop();
    if (running()) generations_.close();
  }
  feeds_.remove(first);
  first.release_blackboxes()();
  return started;
}

Status Sampler::join(Subscriber& subscriber, bool takes_lead) {
  set_sampled(feeds_.wanted());
  Status joined = follow_choices(subscriber);
  if (joined) joined = follow_wishes();
  if (joined) introduce(subscriber);
  if (joined && takes_lead) joined = generations_.open(subscriber.options().memlimit_bytes);
  if (joined) {
    sources_.threads().record_names();
    return joined;
  }
  feeds_.remove(subscriber);
  if (const Status restored = follow_wishes(); !restored) warn(restored.error().message);
  return joined;
}

// Samples that were taken at the earlier intervals are drained as such.
Status Sampler::follow_wishes() {
  const SamplingSettings wanted = feeds_.wanted();
  Status changed = sources_.change(wanted);
  drain();
  set_sampled(wanted);
  return changed;
}

void Sampler::set_sampled(const SamplingSettings& sampled) {
  for (Feed& feed : feeds_) feed.reweigher.set_sampled(sampled);
  narrow_capture();
}

// A stack that no session would keep is not walked.
void Sampler::narrow_capture() {
  uint8_t needed = mark::kInWindow | mark::kChosenThread;
  for (const Feed& feed : feeds_) needed &= feed.subscriber.options().narrowing.needed_marks();
  runtime_.capture().marks().needed.store(needed);
}

Status Sampler::follow_choices(const Subscriber& subscriber) {
  const auto filters = [](const Feed& feed) { return feed.subscriber.options().narrowing.to_threads; };
  const bool is_first =
      subscriber.options().narrowing.to_threads && std::ranges::count_if(feeds_, filters) == 1;
  return is_first ? sources_.threads().copy_choices() : Ok{};
}

bool Sampler::wants(pid_t thread) {
  return std::ranges::any_of(feeds_, [&](const Feed& feed) {
    return feed.subscriber.options().narrowing.keeps_thread(thread, runtime_.capture().marks().of(thread));
  });
}

void Sampler::unsubscribe(Subscriber& subscriber) {
  dismiss_helper(subscriber);
  if (feeds_.size() == 1) {
    sources_.settle(true);
    update_counts();
    sources_.stop();
    generations_.close();
    update_snapshots();
    note_trackers(subscriber);
    return feeds_.remove(subscriber);
  }
  update_recordings();
  note_trackers(subscriber);
  const bool led = &feeds_.leader() == &subscriber;
  feeds_.remove(subscriber);
  if (const Status changed = follow_wishes(); !changed) warn(changed.error().message);
  if (led) generations_.renew(feeds_.leader().recording()->profile().info());
  generations_.forget(subscriber);
}

bool Sampler::next_period(Subscriber& subscriber, bool keep_last, const std::function<void()>& use_last) {
  update_recordings();
  profile::Info next = runtime_.begin_info(subscriber.options().service);
  next.events = subscriber.recording()->profile().info().events;
  next.narrowing = subscriber.options().narrowing;
  if (&subscriber == &feeds_.leader() && !subscriber.options().blackbox.empty()) {
    if (!generations_.renew(next)) return false;
    sources_.threads().record_names();
  }
  leave_tripped_generation();
  use_last();
  subscriber.recording()->begin_period(std::move(next), keep_last);
  for (Feed& feed : feeds_) {
    if (&feed.subscriber == &subscriber) feed.outline.reset();
  }
  next_outline_ = 0;
  if (!keep_last) feeds_.prune(subscriber);
  return true;
}

void Sampler::leave_tripped_generation() {
  if (generations_.drain()->tripped() && generations_.renew(feeds_.leader().recording()->profile().info()))
    sources_.threads().record_names();
}

void Sampler::introduce(const Subscriber& subscriber) {
  // At a call, positions are always exact.
  if (sources_.any(&Source::samples_anywhere)) debug_info_hint_ = runtime_.debug_info_hint();
  describe_sources(subscriber);
}

void Sampler::describe_sources(const Subscriber& subscriber) {
  const options::Options& options = subscriber.options();
  profile::Profile& profile = subscriber.recording()->profile();
  std::vector<profile::EventInfo>& events = profile.info().events;
  std::vector<Metric> taken = options.events;
  for (const Metric metric : kEveryMetric) {
    if (traits_of(metric).unasked && !options.has(metric)) taken.push_back(metric);
  }
  for (const Metric metric : taken) {
    sources::Report report = sources_.describe(metric);
    for (const std::string& text : report.notes) profile.quality().note(text);
    if (report.engine.empty() || (!options.has(metric) && profile.totals(metric).count == 0)) continue;
    if (traits_of(metric).interval_from == metric || traits_of(metric).snapshot)
      report.interval = options.interval_of(metric);
    const auto known = std::ranges::find(events, metric, &profile::EventInfo::metric);
    (known == events.end() ? events.emplace_back() : *known) = {metric, report.engine, report.interval,
                                                                report.fallback};
  }
  profile.info().narrowing = options.narrowing;
  if (options.narrowing.any()) profile.quality().note(options.narrowing.note());
  if (debug_info_hint_ && has_timer(options)) profile.quality().note(*debug_info_hint_);
}

void Sampler::work() {
  if (sources_.any(&Source::records_kernel_frames)) read_kernel_symbols();  // Before anything that drains.
  const uint64_t now = resident::now();
  const bool tending_due = now + kTendingLead >= next_tending_;
  if (tending_due) tend(now);
  sources_.tick(now, true);
  // Samples cost less in batches, since the tables that they go into are then in the processor's cache.
  if (runtime_.capture().take_rung() || tending_due) {
    make_room();
    drain();
  }
  for (const pid_t thread : generations_.drain()->take_started_threads())
    sources_.on_java_thread_started(thread);
  const Subscriber& leader = feeds_.leader();
  if (!leader.options().blackbox.empty() && (tending_due || generations_.drain()->blackbox_cut()))
    generations_.tend_blackbox(now);
  if (tending_due && !jvm_crashing_ && generations_.drain()->nearly_full())
    generations_.renew(leader.recording()->profile().info());
  if (now + kTendingLead < next_saving_) return;
  next_saving_ = now + kSavingPeriod;
  save(now);
}

// Shrinking a large recording takes tenths of a second, for which neither the rings nor the wall clock can
// wait.
void Sampler::make_room() {
  shrinking_ = true;
  feeds_.stay_within_memory(generations_.drain()->next_generation_bytes(), profile::Breather([this] {
                              sources_.tick(resident::now(), false);
                              drain();
                            }));
  shrinking_ = false;
}

// What lives only in the worker's memory would be lost in a crash.
void Sampler::save(uint64_t now) {
  if (std::ranges::any_of(feeds_, [](const Feed& feed) { return feed.subscriber.saves_as_it_goes(); })) {
    for (Source* source : sources_.running()) source->commit_kept_stacks();
  }
  update_counts();
  using enum profile::blackbox::Pulse::State;
  generations_.drain()->pulse(jvm_crashing_ ? kCrashing : kRunning);
  if (now >= next_outline_ && !jvm_crashing_) {
    next_outline_ = now + kOutlinePeriod;
    save_outlines();
  }
  for (const Feed& feed : feeds_) feed.subscriber.keep_up();
}

void Sampler::save_outlines() {
  for (Feed& feed : feeds_) {
    if (!feed.subscriber.saves_as_it_goes()) continue;
    std::optional<std::vector<profile::Sample>> outline;
    for (const Metric metric : feed.subscriber.options().events) {
      sources::Tracker* tracker = sources_.tracker_of(metric);
      if (tracker == nullptr) continue;
      tracker->refresh(false);
      feed.recording().update_snapshot(*tracker);
      if (!outline) outline.emplace();
      std::ranges::copy(outline_of(feed.recording().profile(), metric), std::back_inserter(*outline));
    }
    if (!outline) continue;
    feed.subscriber.on_snapshots();
    if (outline == feed.outline) continue;
    feed.subscriber.on_outline(*outline);
    if (&feed.subscriber == &feeds_.leader()) generations_.drain()->save_outline(*outline);
    feed.outline = std::move(outline);
  }
}

void Sampler::tend(uint64_t now) {
  next_tending_ = std::max(now, next_tending_) + kTendingPeriod;
  const resident::Guard guard = runtime_.guard_faults();
  if (guard == resident::Guard::kJvmCrashing && !std::exchange(jvm_crashing_, true)) {
    for (const Feed& feed : feeds_) feed.recording().quality().note(profile::kCrashNote);
    next_saving_ = 0;
  }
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

// Left to the decoder, this would keep new threads waiting for their first sample.
void Sampler::read_kernel_symbols() {
  Descriptor kallsyms;
  for (const Feed& feed : feeds_) {
    if (const auto& helper = feed.subscriber.options().cpu_helper; helper && !kallsyms)
      kallsyms = helper->take_kernel_symbols();
  }
  const auto meanwhile = [&] {
    sources_.discover_threads();
    // Tending names them as the kernel does, unless Java's names have had time to arrive.
    next_tending_ = resident::now() + kTendingPeriod;
  };
  runtime_.symbols().read_kernel(meanwhile, kallsyms);
}

void Sampler::count(uint64_t ProfileCounters::* counter, uint64_t amount) {
  const std::optional<Metric> audited = std::ranges::find(kCounters, counter, &CounterTraits::field)->audits;
  for (const Feed& feed : feeds_) {
    // An audit is of the whole process, and says nothing of a part.
    if (audited && traits_of(*audited).can_be_narrowed() && feed.subscriber.options().narrowing.any())
      continue;
    if (!audited || feed.subscriber.options().takes(*audited)) feed.recording().quality().*counter += amount;
  }
}

void Sampler::add_jvm_events(std::span<const profile::JvmEvent> events) {
  generations_.drain()->save_jvm_events(events);
  for (const Feed& feed : feeds_) {
    feed.recording().add_jvm_events(events);
    feed.subscriber.on_jvm_events(events);
  }
}

void Sampler::update_counts() {
  drain();
  const uint64_t now = resident::now();
  const uint64_t cpu = runtime_.own_cpu_ns();
  for (const Feed& feed : feeds_) {
    feed.recording().count_time(counted_until_, now);
    feed.recording().quality().profiler_cpu_ns += cpu - cpu_counted_;
    feed.recording().quality().memory_bytes = memory_budget().used();
    describe_sources(feed.subscriber);
  }
  counted_until_ = now;
  cpu_counted_ = cpu;
  generations_.drain()->add_news_to(totals_);
}

void Sampler::update_recordings() {
  sources_.settle(false);
  update_counts();
  update_snapshots();
}

void Sampler::update_snapshots() {
  for (const Metric metric : feeds_.wanted().events) {
    sources::Tracker* tracker = sources_.tracker_of(metric);
    if (tracker == nullptr) continue;
    tracker->refresh(shared_state().jvm_exiting.load());
    for (const Feed& feed : feeds_) {
      if (feed.subscriber.options().has(metric)) feed.recording().update_snapshot(*tracker);
    }
  }
}

void Sampler::note_trackers(const Subscriber& subscriber) const {
  for (const Metric metric : subscriber.options().events) {
    if (const sources::Tracker* tracker = sources_.tracker_of(metric)) {
      for (const std::string& text : tracker->notes()) subscriber.recording()->quality().note(text);
    }
  }
}

}  // namespace belay::control
