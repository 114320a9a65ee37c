#include "agent/sources/sources.h"

#include <algorithm>

#include "agent/sources/tasks.h"

namespace belay::sources {

Status Sources::start(const Plan& plan) {
  Status started = start_each(plan);
  if (!started) stop();
  return started;
}

Status Sources::start_each(const Plan& plan) {
  if (plan.alloc) {
    if (Status started = alloc_.start(*plan.alloc); !started) return started;
    running_.alloc = plan.alloc;
  }
  if (plan.lock) {
    holders_.forget_waits();
    if (Status started = locks_.start(*plan.lock); !started) return started;
    running_.lock = plan.lock;
  }
  return start_clocks(plan);
}

Status Sources::start_clocks(const Plan& plan) {
  if (plan.cpu) {
    if (Status started = cpu_.start(*plan.cpu); !started) return started;
    running_.cpu = plan.cpu;
  }
  if (plan.wall) {
    if (Status started = wall_.start(*plan.wall); !started) return started;
    running_.wall = plan.wall;
  }
  if (plan.holders) {
    if (Status started = holders_.start(*plan.holders); !started) return started;
    running_.holders = plan.holders;
  }
  if (plan.cpu || plan.wall) host_.resident.hook_thread_births();
  const auto all = threads_.start();
  if (!all) return all.error();
  follow(*all);
  return Ok{};
}

void Sources::admit_samples() {
  host_.sampling.store(true);
  if (running_.lock) locks_.on_admitted();
  if (!running_.cpu || cpu_audit_.running()) return;
  cpu_audit_.start(running_.cpu->interval, running_.cpu->engine != CpuEngine::kItimer, threads_.all());
}

void Sources::stop() {
  stop_clocks();
  cpu_audit_.stop();
  if (running_.alloc) alloc_.stop();
  if (running_.lock) locks_.stop();
  running_ = {};
}

void Sources::stop_clocks() {
  if (host_.sampling.exchange(false)) wait_for_readers(host_.epochs);
  cpu_.stop();
  wall_.stop();
  holders_.stop();
  threads_.stop();
  running_.cpu.reset();
  running_.wall.reset();
  running_.holders.reset();
}

uint64_t Sources::next_tick() const {
  return std::min({running_.wall ? wall_.next_tick() : UINT64_MAX, locks_.next_tick(),
                   running_.holders ? holders_.next_tick() : UINT64_MAX});
}

void Sources::tick(uint64_t now, const std::function<void()>& drain) {
  if (running_.wall && now >= wall_.next_tick()) wall_.tick(now, drain);
  if (now >= locks_.next_tick()) locks_.tick(now, wall_.sees_safepoint(), drain);
  if (running_.holders && now >= holders_.next_tick()) holders_.tick(now, drain);
}

void Sources::commit_kept_stacks(const std::function<void()>& drain) {
  wall_.flush(drain);
  locks_.commit_kept_stacks(drain);
}

void Sources::forget_stacks() {
  wall_.forget_stacks();
  locks_.forget_stacks();
}

void Sources::settle(const std::function<void()>& drain) {
  wall_.flush(drain);
  if (running_.lock) locks_.flush(drain);
  threads_.record_names();
}

void Sources::on_thread_born() {
  const Pin pin = host_.epochs.pin();
  if (!pin || !host_.sampling.load() || !threads_.in_own_process()) return;
  const pid_t thread = current_task();
  wall_.on_birth(thread);
  host_.capture.name_thread(thread, 0, {}, true);
  cpu_.newborns().on_birth(thread);
  if (at_death_) pthread_setspecific(*at_death_, this);
}

void Sources::on_thread_dying() {
  const Pin pin = host_.epochs.pin();
  if (!pin || !host_.sampling.load() || !threads_.in_own_process()) return;
  contain(host_.breaker, "a thread's end", [&] {
    const pid_t thread = current_task();
    threads_.record_own_name(thread);
    wall_.on_death(thread);
    cpu_.newborns().on_death(thread);
  });
}

void Sources::on_java_thread(JNIEnv* jni, jthread thread, bool started) {
  alloc_.on_thread(jni, thread, started);
  threads_.on_thread(jni, thread, started);
}

void Sources::on_java_thread_started(pid_t thread) {
  // Its id may be that of a thread which ended since the last scan.
  if (threads_.add(thread)) follow({.born = {thread}, .ended = {thread}});
}

std::vector<std::string> Sources::tend(uint64_t now) {
  if (running_.cpu || running_.wall) host_.resident.hook_thread_births();
  follow(threads_.poll(now));
  if (running_.alloc) alloc_.tend();

  const auto lost = [&](int signal) { return signal != 0 && !host_.resident.holds_signal(signal); };
  if (!lost(cpu_.signal()) && !lost(wall_.signal()) && !lost(holders_.signal())) return {};
  Plan plan = running_;
  if (plan.cpu && lost(cpu_.signal())) plan.cpu->signal = 0;
  if (plan.wall && lost(wall_.signal())) plan.wall->signal = 0;
  if (plan.holders && lost(holders_.signal())) plan.holders->signal = 0;
  stop_clocks();
  const Status moved = start_clocks(plan);
  admit_samples();
  threads_.record_names();
  return {"Another library took or reset a profiling signal, so some samples were never attempted. " +
          (moved ? "Sampling went on." : moved.error().message + ".")};
}

void Sources::follow(const Threads::Changes& changes) {
  for (const pid_t thread : changes.ended) {
    cpu_.remove_thread(thread);
    wall_.remove_thread(thread);
  }
  // Their descriptors and buffers no longer count towards the limits, so they must go before others come.
  host_.reclaimer.reclaim();
  for (const pid_t thread : changes.born) {
    if (running_.cpu) cpu_.add_thread(thread);
    cpu_audit_.follow(thread);
    if (running_.wall) wall_.add_thread(thread);
  }
}

}  // namespace belay::sources
