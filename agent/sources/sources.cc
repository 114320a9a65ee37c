#include "agent/sources/sources.h"

#include <algorithm>
#include <ranges>

#include "agent/plumbing/formatted.h"
#include "agent/sources/tasks.h"

namespace belay::sources {

namespace {

std::string lack_of_jvm(Metric metric) {
  return formatted("The event {} needs a JVM, and the profiler began in this process without one",
                   name_of(metric));
}

}  // namespace

Status Sources::check(const SamplingSettings& settings) const {
  const auto is_out_of_reach = [&](Metric metric) {
    return std::ranges::any_of(all_,
                               [&](const Source* one) { return one->records(metric) && !one->can_run(); });
  };
  if (!settings.events.empty() && std::ranges::all_of(settings.events, is_out_of_reach))
    return Error{lack_of_jvm(settings.events.front())};
  for (const Source* source : all_) {
    if (Status checked = source->needed_for(settings) ? source->check(settings) : Ok{}; !checked)
      return checked;
  }
  return Ok{};
}

Status Sources::start(const SamplingSettings& settings, Outlet& outlet) {
  settings_ = settings;
  lost_signals_.clear();
  host_.outlet = &outlet;
  std::vector<Source*> fresh;
  Status started = start_missing(fresh);
  if (started) started = follow_all_threads();
  if (!started) stop();
  return started;
}

// One that fails keeps no other from starting, since those may be another session's.
Status Sources::start_missing(std::vector<Source*>& started) {
  for (int* asked_for : {&settings_.cpu_signal, &settings_.wall_signal}) {
    if (std::ranges::count(lost_signals_, *asked_for) != 0) *asked_for = 0;
  }
  Status all_started = Ok{};
  auto place = running_.begin();
  for (Source* source : all_) {
    if (place != running_.end() && *place == source) {
      ++place;
    } else if (source->needed_for(settings_)) {
      place = running_.insert(place, source);  // First, so that it is stopped after a fault half-way.
      const Status status = source->start(settings_);
      place = status ? std::next(place) : running_.erase(place);
      if (status) started.push_back(source);
      if (all_started) all_started = status;
    }
  }
  return all_started;
}

Status Sources::begin() {
  host_.sampling.store(true);
  return begin_each(std::vector(running_));
}

Status Sources::begin_each(const std::vector<Source*>& started) {
  for (Source* source : started) source->set_admits(true);
  Status all_begun = Ok{};
  for (Source* source : std::views::reverse(started)) {
    const Status begun = source->begin();
    if (!begun) stop_each({source});
    if (all_begun) all_begun = begun;
  }
  threads_.record_java_names();  // The next poll names the others.
  return all_begun;
}

Status Sources::change(const SamplingSettings& settings) {
  const SamplingSettings before = std::exchange(settings_, settings);
  std::vector<Source*> stale;
  for (Source* source : running_) {
    if (!source->needed_for(settings) || !source->goes_on(before, settings)) stale.push_back(source);
  }
  return restart(stale);
}

Status Sources::restart(const std::vector<Source*>& stale) {
  for (Source* source : stale) source->settle(true);
  stop_each(stale);
  std::vector<Source*> fresh;
  const Status started = start_missing(fresh);
  hook_births();
  for (const pid_t thread : threads_.all()) {
    for (Source* source : fresh) source->add_thread(thread);
  }
  const Status begun = begin_each(fresh);
  return started ? begun : started;
}

void Sources::stop_each(const std::vector<Source*>& stale) {
  for (Source* source : stale) source->set_admits(false);
  if (!stale.empty()) wait_for_readers(host_.epochs);
  for (Source* source : std::views::reverse(stale)) {
    source->stop();
    std::erase(running_, source);
  }
}

void Sources::stop() {
  refuse_samples();
  for (; !running_.empty(); running_.pop_back()) running_.back()->stop();
  threads_.stop();
}

void Sources::stop_after_fault() {
  refuse_samples();
  for (; !running_.empty(); running_.pop_back()) host_.contain_sampling([&] { running_.back()->stop(); });
  stop();
}

void Sources::refuse_samples() const {
  for (Source* source : all_) source->set_admits(false);
  if (host_.sampling.exchange(false)) wait_for_readers(host_.epochs);
}

void Sources::forget() {
  for (Source* source : all_) {
    if (source->can_run()) source->forget();
  }
}

Report Sources::describe(Metric metric) const {
  for (const Source* source : all_) {
    if (!source->records(metric)) continue;
    if (source->can_run()) return source->describe(metric);
    return traits_of(metric).unasked ? Report{} : Report{.notes = {lack_of_jvm(metric) + "."}};
  }
  return {};
}

Tracker* Sources::tracker_of(Metric metric) const {
  for (Source* source : all_) {
    if (Tracker* tracker = source->tracker(); tracker != nullptr && metric_of(tracker->event()) == metric)
      return tracker;
  }
  return nullptr;
}

Tracker* Sources::tracker_holding(uint16_t slot, uint64_t time) const {
  for (Source* source : all_) {
    if (Tracker* tracker = source->tracker(); tracker != nullptr && tracker->holds(slot, time))
      return tracker;
  }
  return nullptr;
}

uint64_t Sources::next_tick() const {
  uint64_t next = kNever;
  for (const Source* source : running_) next = std::min(next, source->next_tick());
  return next;
}

void Sources::tick(uint64_t now, bool with_audits) {
  for (Source* source : running_) {
    if (now >= source->next_tick() && (with_audits || !source->audits())) source->tick(now);
  }
}

void Sources::tend(uint64_t now) {
  hook_births();
  follow(threads_.poll(now));
  for (Source* source : running_) source->tend();
  leave_lost_signals();
}

void Sources::settle(bool last) {
  for (Source* source : running_) source->settle(last);
  threads_.record_names();
}

// Sources can share a signal, so all that use one start again.
void Sources::leave_lost_signals() {
  std::vector<Source*> users;
  bool any_lost = false;
  for (Source* source : running_) {
    if (source->signal() == 0) continue;
    users.push_back(source);
    if (host_.resident.holds_signal(source->signal())) continue;
    any_lost = true;
    if (std::ranges::count(lost_signals_, source->signal()) == 0) lost_signals_.push_back(source->signal());
  }
  if (!any_lost) return;
  const Status moved = restart(users);
  host_.outlet->warn(
      formatted("Another library took or reset a profiling signal, so some samples were never attempted. {}.",
                moved ? "Sampling went on" : moved.error().message));
}

void Sources::hook_births() const {
  if (any(&Source::samples_anywhere)) host_.resident.hook_thread_births();
}

Status Sources::follow_all_threads() {
  hook_births();
  const auto all = threads_.start();
  if (!all) return all.error();
  follow(*all);
  return Ok{};
}

void Sources::follow(const Threads::Changes& changes) {
  for (const pid_t thread : changes.ended) {
    for (Source* source : running_) source->remove_thread(thread);
  }
  // Their descriptors and buffers no longer count towards the limits, so they must go before others come.
  host_.reclaimer.reclaim();
  for (const pid_t thread : changes.born) {
    for (Source* source : running_) source->add_thread(thread);
  }
}

void Sources::on_java_thread_started(pid_t thread) {
  // Its id may be that of a thread which ended since the last scan.
  if (threads_.add(thread)) follow({.born = {thread}, .ended = {thread}});
}

// The name goes last: its record is what tells the worker.
void Sources::on_thread_born() {
  const Pin pin = host_.epochs.pin();
  if (!pin || !host_.sampling.load() || !threads_.in_own_process()) return;
  const pid_t thread = current_task();
  for (Source* source : all_) {
    if (source->admits()) source->on_birth(thread);
  }
  host_.capture.name_thread(thread, 0, {}, true);
  if (at_death_) pthread_setspecific(*at_death_, this);
}

void Sources::on_thread_dying() {
  const Pin pin = host_.epochs.pin();
  if (!pin || !host_.sampling.load() || !threads_.in_own_process()) return;
  contain(host_.breaker, "a thread's end", [&] {
    const pid_t thread = current_task();
    threads_.record_own_name(thread);
    for (Source* source : all_) {
      if (source->admits()) source->on_death(thread);
    }
  });
}

void Sources::on_java_thread(JNIEnv* jni, jthread thread, bool started) {
  if (!host_.has_jvm()) return;
  for (Source* source : all_) source->on_java_thread(jni, started);
  threads_.on_thread(jni, thread, started);
}

}  // namespace belay::sources
