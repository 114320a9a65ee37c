#include "agent/sources/wall/wall.h"

#include <algorithm>

#include "agent/hotspot/walk/blocked_frames.h"
#include "agent/resident/clock.h"
#include "agent/sources/tasks.h"

namespace belay::sources {
namespace {

constexpr size_t kThreadsBetweenDrains = 128;
constexpr size_t kPrefetchedThreads = 4;
constexpr uint64_t kLongestCredibleDelay = 20'000'000;

}  // namespace

Status Wall::start(const SamplingSettings& settings) {
  const auto signal = choose_signal(host_.resident, settings.wall_signal);
  if (!signal) return signal.error();
  signal_ = *signal;
  safepoints_.prepare();
  for (Birth& birth : births_) birth.thread.store(0);
  interval_.store(settings.interval_of(Metric::kWall));
  first_tick_ = next_tick_ = resident::now() + (interval_.load() / 2);
  return Ok{};
}

void Wall::stop() {
  for (auto& [thread, watched] : threads_) release(thread, watched);
  threads_.clear();
  in_order_ = decltype(in_order_)();
  host_.lose_unanswered(pacer_.take_leftovers());
  signal_ = 0;
}

void Wall::on_birth(pid_t thread) {
  birth_of(thread).time.store(resident::now());
  birth_of(thread).ended.store(0);
  birth_of(thread).thread.store(thread);
}

void Wall::on_death(pid_t thread) {
  if (birth_of(thread).thread.load() == thread) birth_of(thread).ended.store(resident::now());
}

uint32_t Wall::ticks_between(uint64_t from, uint64_t until) const {
  const uint64_t interval = interval_.load();
  const auto before = [&](uint64_t time) {
    return (std::max(time, first_tick_) - first_tick_ + interval - 1) / interval;
  };
  return static_cast<uint32_t>(before(std::max(from, until)) - before(from));
}

void Wall::add_thread(pid_t thread) {
  threads_[thread].last_clock = resident::read_clock(cpu_clock_of(thread));
  const Birth& birth = birth_of(thread);
  threads_[thread].counted_until = birth.thread.load() == thread ? birth.time.load() : resident::now();
  has_new_threads_ = true;
  in_order_.clear();
}

void Wall::remove_thread(pid_t thread) {
  if (auto removed = threads_.extract(thread)) {
    in_order_.clear();
    release(thread, removed.mapped());
    // A Java thread announces itself twice, and so is added again.
    if (Birth& birth = birth_of(thread); birth.thread.load() == thread)
      birth.time.store(std::max(birth.time.load(), removed.mapped().counted_until));
  }
  host_.lose_unanswered(pacer_.take_leftovers(thread));
}

void Wall::tick(uint64_t now) {
  const uint64_t interval = interval_.load();
  const auto ticks = static_cast<uint32_t>(1 + ((now - next_tick_) / interval));
  next_tick_ += ticks * interval;
  if (!host_.resident.faults_guarded()) {
    host_.attempt_in_vain(record::Loss::kHandlerDisplaced, ticks * threads_.size());
    for (auto& [thread, watched] : threads_) watched.counted_until = next_tick_;
    return;
  }
  if (has_new_threads_) find_java_threads();
  const std::string_view safepoint = safepoints_.current();
  if (in_order_.empty()) {
    for (auto& entry : threads_) in_order_.push_back(&entry);
  }
  for (size_t seen = 0; seen < in_order_.size();) {
    if (seen + kPrefetchedThreads < in_order_.size()) {
      const Watched& later = in_order_[seen + kPrefetchedThreads]->second;
      hotspot::prefetch_blocked_frames(host_.vm.layout(), later.java_thread, later.stack.java_root);
    }
    look_at(in_order_[seen]->first, in_order_[seen]->second, now, safepoint);
    if (++seen % kThreadsBetweenDrains == 0) host_.outlet->drain();
  }
}

void Wall::find_java_threads() {
  for (const hotspot::JavaThread& java : host_.vm.java_threads()) {
    if (const auto found = threads_.find(java.id); found != threads_.end()) {
      found->second.java_thread = java.address;
    }
  }
  has_new_threads_ = false;
}

// Reading a thread's clock is a system call, and most threads sleep for long. The clock is still read now and
// then, to confirm the hash and to notice native frames that have changed.
bool Wall::still_asleep(pid_t thread, Watched& watched) {
  constexpr uint32_t kLooksBetweenClocks = 32;
  if (watched.cpu_time == 0 || watched.looks == 0 || watched.context ||
      watched.state != record::ThreadState::kSleeping)
    return false;
  const uint64_t hash =
      hotspot::hash_blocked_frames(host_.vm.layout(), watched.java_thread, watched.stack.java_root);
  const bool same = std::exchange(watched.frames_hash, hash) == hash && hash != 0;
  return same && (watched.looks + thread) % kLooksBetweenClocks != 0 &&
         !host_.contexts().of_thread(thread, watched.java_thread, spare_context_);
}

void Wall::look_at(pid_t thread, Watched& watched, uint64_t now, std::string_view safepoint) {
  watched.wanted = watched.wanted || host_.outlet->wants(thread);
  if (!watched.wanted) watched.counted_until = next_tick_;
  uint32_t ticks = ticks_between(watched.counted_until, next_tick_);
  if (ticks == 0) return;
  const bool asleep = still_asleep(thread, watched);
  const uint64_t cpu_time = asleep ? watched.cpu_time : resident::read_clock(cpu_clock_of(thread));
  if (cpu_time == 0) {
    watched.cpu_time = 0;  // It has ended, and another thread may get its stack.
    return;
  }
  watched.counted_until = next_tick_;
  host_.count_attempts(ticks);
  if (std::exchange(watched.last_clock, cpu_time) != cpu_time) {
    // Where it is now says nothing of where it was while the worker was held up.
    const auto recent =
        static_cast<uint32_t>(std::min<uint64_t>(ticks, 1 + (kLongestCredibleDelay / interval_.load())));
    commit_unsampled(thread, std::exchange(ticks, recent) - recent);
  }
  if (cpu_time == watched.cpu_time) {
    ++watched.looks;
  } else {
    watched.looks = 0;
    watched.frames_hash = 0;
    const auto state = reader_.read(thread, watched.java_thread, cpu_time);
    const Context* context = reader_.context();
    const std::vector<record::Frame>& frames = reader_.stack().frames;
    // A thread that went back to the same place, as one in a loop of short sleeps does, adds to its count.
    if (state != watched.state || frames != watched.stack.frames ||
        (watched.context && context != nullptr ? *watched.context != *context
                                               : watched.context || context != nullptr)) {
      commit(thread, watched);
    }
    watched.cpu_time = state ? cpu_time : 0;
    if (!state) {
      ask(thread, watched, ticks);
      return;
    }
    watched.state = *state;
    watched.stack.frames.assign(frames.begin(), frames.end());
    watched.stack.java_root = reader_.stack().java_root;
    watched.context = context != nullptr ? std::make_unique<Context>(*context) : nullptr;
  }
  const bool held = !safepoint.empty() && safepoints_.would_hold(watched.java_thread, watched.stack);
  if (const std::string_view note = held ? safepoint : ""; note != watched.stack.note) {
    commit(thread, watched);
    watched.stack.note = note;
  }
  if (const uint8_t marks = host_.capture.marks().of(thread); marks != watched.marks) {
    commit(thread, watched);
    watched.marks = marks;
  }
  if (watched.ticks == 0) watched.since = now;
  watched.ticks += ticks;
  if (host_.budget.available() < host_.budget.limit() / 8) {
    commit(thread, watched);
    watched.stack = {};
    watched.cpu_time = 0;
  }
}

void Wall::ask(pid_t thread, Watched& watched, uint32_t ticks) {
  if (watched.request == nullptr) {
    auto* free = std::ranges::find_if(requests_, [](const Request& request) { return request.thread == 0; });
    if (free != requests_.end()) watched.timer = CpuTimer::create(thread, signal_, free);
    if (!watched.timer) {
      host_.capture.lose(record::Loss::kTooManyThreads, ticks);
      return;
    }
    free->thread.store(thread);
    watched.request = free;
  }
  if (watched.request->ticks.fetch_add(ticks) == 0) watched.timer->set(CpuTimer::kSoonest);
}

void Wall::commit_kept_stacks() {
  size_t seen = 0;
  for (auto& [thread, watched] : threads_) {
    commit(thread, watched);
    if (++seen % kThreadsBetweenDrains == 0) host_.outlet->drain();
  }
}

void Wall::forget_stacks() {
  for (auto& [thread, watched] : threads_) watched.cpu_time = 0;
}

void Wall::commit(pid_t thread, Watched& watched) const {
  if (watched.ticks == 0) return;
  host_.record_stopped({.event = record::Event::kWall,
                        .state = watched.state,
                        .time = watched.since,
                        .weight = watched.ticks * interval_.load(),
                        .count = watched.ticks,
                        .marks = watched.marks},
                       thread, watched.stack, watched.context.get());
  watched.ticks = 0;
}

void Wall::commit_unsampled(pid_t thread, uint32_t ticks) const {
  if (ticks == 0) return;
  const uint64_t weight = ticks * interval_.load();
  host_.record_without_stack({.event = record::Event::kWall,
                              .state = record::ThreadState::kRunnable,
                              .time = resident::now() - weight,
                              .weight = weight,
                              .count = ticks},
                             thread);
}

void Wall::release(pid_t thread, Watched& watched) {
  commit(thread, watched);
  if (const Birth& birth = birth_of(thread); birth.thread.load() == thread) {
    const uint64_t ended = std::max(birth.ended.load(), watched.counted_until);
    const uint32_t missed = ticks_between(std::exchange(watched.counted_until, ended), ended);
    host_.count_attempts(missed);
    commit_unsampled(thread, missed);
  }
  if (watched.request == nullptr) return;
  watched.timer.reset();
  commit_unsampled(thread, watched.request->ticks.exchange(0));
  watched.request->thread.store(0);
}

}  // namespace belay::sources
