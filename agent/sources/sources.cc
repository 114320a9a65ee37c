#include "agent/sources/sources.h"

#include <algorithm>
#include <ranges>

#include "agent/plumbing/formatted.h"
#include "agent/sources/tasks.h"

namespace belay::sources {

Status Sources::start(const SamplingSettings& settings, Outlet& outlet) {
  for (const Source* source : all_) {
    if (Status checked = source->needed_for(settings) ? source->check(settings) : Ok{}; !checked)
      return checked;
  }
  settings_ = settings;
  host_.outlet = &outlet;
  Status started = start_needed();
  if (!started) stop();
  return started;
}

Status Sources::start_needed() {
  for (Source* source : all_) {
    if (!source->needed_for(settings_)) continue;
    running_.push_back(source);  // First, so that it is stopped after a fault half-way.
    if (Status started = source->start(settings_); !started) {
      running_.pop_back();
      return started;
    }
  }
  return follow_all_threads();
}

Status Sources::begin() {
  host_.sampling.store(true);
  for (Source* source : std::views::reverse(running_)) {
    if (Status begun = source->begin(); !begun) return begun;
  }
  threads_.record_names();
  return Ok{};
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
  if (host_.sampling.exchange(false)) wait_for_readers(host_.epochs);
}

void Sources::forget() {
  for (Source* source : all_) source->forget();
}

Report Sources::describe(Metric metric) const {
  for (const Source* source : all_) {
    if (source->records(metric)) return source->describe(metric);
  }
  return {};
}

uint64_t Sources::next_tick() const {
  uint64_t next = kNever;
  for (const Source* source : running_) next = std::min(next, source->next_tick());
  return next;
}

void Sources::tick(uint64_t now) {
  for (Source* source : running_) {
    if (now >= source->next_tick()) source->tick(now);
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
  const auto lost = [&](int signal) { return signal != 0 && !host_.resident.holds_signal(signal); };
  if (std::ranges::none_of(running_, lost, &Source::signal)) return;
  for (int* asked_for : {&settings_.cpu_signal, &settings_.wall_signal}) {
    if (lost(*asked_for)) *asked_for = 0;
  }
  refuse_samples();
  Status moved = Ok{};
  for (Source* source : std::vector(running_)) {
    if (source->signal() == 0) continue;
    source->stop();
    if (Status started = source->start(settings_); !started) {
      moved = started;
      std::erase(running_, source);
    }
  }
  threads_.stop();
  if (Status followed = follow_all_threads(); !followed) moved = followed;
  host_.sampling.store(true);
  threads_.record_names();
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
  for (Source* source : all_) source->on_birth(thread);
  host_.capture.name_thread(thread, 0, {}, true);
  if (at_death_) pthread_setspecific(*at_death_, this);
}

void Sources::on_thread_dying() {
  const Pin pin = host_.epochs.pin();
  if (!pin || !host_.sampling.load() || !threads_.in_own_process()) return;
  contain(host_.breaker, "a thread's end", [&] {
    const pid_t thread = current_task();
    threads_.record_own_name(thread);
    for (Source* source : all_) source->on_death(thread);
  });
}

void Sources::on_java_thread(JNIEnv* jni, jthread thread, bool started) {
  for (Source* source : all_) source->on_java_thread(jni, started);
  threads_.on_thread(jni, thread, started);
}

}  // namespace belay::sources
