// Gives each thread its counter, and takes it back.

#include "agent/sources/counter/counter.h"

#include <cerrno>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/words.h"
#include "agent/resident/clock.h"
#include "agent/sources/tasks.h"
#include "safety/hash.h"

namespace belay::sources {
namespace {

uint64_t time_queued(pid_t thread) {
  const std::string text =
      read_file_at(AT_FDCWD, formatted("/proc/self/task/{}/schedstat", thread)).value_or("");
  const std::vector<std::string_view> numbers = pieces(text, ' ');
  return numbers.size() < 2 ? 0 : to_integer(numbers[1]).value_or(0);
}

}  // namespace

// A new thread and the worker can both try. If both give way, the worker tries again when it hears of the
// birth.
ThreadCounter* ThreadCounters::claim(pid_t thread) {
  ThreadCounter* claimed = nullptr;
  for (size_t attempt = 0; attempt < kProbes && claimed == nullptr; ++attempt) {
    if (pid_t none = 0; probe(thread, attempt).thread.compare_exchange_strong(none, thread))
      claimed = &probe(thread, attempt);
  }
  for (size_t attempt = 0; attempt < kProbes; ++attempt) {
    if (&probe(thread, attempt) == claimed || probe(thread, attempt).thread.load() != thread) continue;
    if (claimed != nullptr) claimed->thread.store(0);
    errno = EEXIST;
    return nullptr;
  }
  errno = EUSERS;
  return claimed;
}

Descriptor Counter::open_descriptor(pid_t thread, uint64_t period) const {
  perf::Opening opening = opening_;
  opening.thread = thread;
  opening.period = std::max(period, 1 + repeated_hits());
  return helper_ != nullptr ? helper_->open(opening) : event_.open(opening);
}

// The application keeps at least half of the descriptors that it may have, and the profile most of the
// memory.
ThreadCounter* Counter::open(pid_t thread, uint64_t first_period) {
  if (event_.name.is_probe() && open_count_.load() >= kMostProbes &&
      counters_.load()->find(thread) == nullptr) {
    errno = EUSERS;
    return nullptr;
  }
  ThreadCounter* counter = counters_.load()->claim(thread);
  if (counter == nullptr) return nullptr;
  const size_t others = open_count_.fetch_add(1);
  const bool has_room = others < static_cast<size_t>(descriptor_limit_) / 4;
  Descriptor opened = has_room ? open_descriptor(thread, first_period) : Descriptor();
  const int error = !has_room || opened.get() >= descriptor_limit_ / 2 ? EMFILE
                    : !opened                                          ? errno
                    : resident::has_ended(thread)                      ? ESRCH
                                                                       : 0;
  if (error != 0) {
    opened.close();
    close(*counter);
    errno = error;
    return nullptr;
  }
  const bool with_ring = kernel_frames_ && others * PerfEvent::ring_bytes() < host_.budget.limit() / 8;
  PerfEvent& event = counter->event.emplace();
  event.adopt(std::move(opened), thread,
              with_ring ? &host_.budget : nullptr);  // It counts without a ring too.
  counter->accounted.store(std::min(first_period, interval_) - interval_);
  counter->throttle = Throttle(least_period_);
  counter->period = first_period;
  counter->allowance = {};
  counter->may_be_closed = !host_.has_jvm();
  counter->descriptor.store(event.descriptor());
  opening_.by_trap ? event.enable() : event.start(signal_);
  return counter;
}

// The first period is random, so that a thread with less than one interval still has its fair chance of a
// sample.
void Counter::count_on(pid_t thread) {
  constexpr uint64_t kShortestPart = 100;  // It repeats until the thread answers.
  const uint64_t random =
      std::max(1 + (hash_word(resident::now(), thread) % interval_), interval_ / kShortestPart);
  const bool has_echo = echo_ != 0 || repeats_waits_;
  if (open(thread, has_echo ? least_period_ : random) == nullptr && errno != ESRCH && errno != EEXIST)
    failure_.store(errno);
}

void Counter::close(ThreadCounter& counter) {
  counter.descriptor.store(-1);
  counter.event.reset();
  open_count_.fetch_sub(1);
  counter.thread.store(0);
}

// What no signal came for: the end of a throttled period, a wait that is not over, or a thread that blocks
// it.
void Counter::record_rest(ThreadCounter& counter) const {
  const uint64_t due = counter.take_due(counter.count(), interval_);
  if (due == 0) return;
  const capture::Sample sample = sample_of(due);
  host_.count_attempts(sample.count);
  host_.record_without_stack(sample, std::abs(counter.thread.load()));
}

void Counter::count_everywhere() {
  resumes_at_ = kNever;
  counting_.store(true);
  for (const pid_t thread : threads_) count_on(thread);
}

void Counter::close_everywhere() {
  if (counting_.exchange(false)) wait_for_readers(host_.epochs);
  for (ThreadCounter& counter : counters_.load()->all()) {
    if (counter.is_open()) close(counter);
  }
}

void Counter::stop() {
  close_everywhere();
  threads_.clear();
  signal_ = 0;
}

// A helper or a probe would keep the new thread waiting for milliseconds.
void Counter::on_birth(pid_t thread) {
  if (counting_.load() && helper_ == nullptr && !event_.name.is_probe()) count_on(thread);
}

void Counter::on_death(pid_t thread) {
  ThreadCounter* counter = counting_.load() ? counters_.load()->find(thread) : nullptr;
  if (counter == nullptr) return;
  counter->event->stop();
  counter->thread.store(-thread);
}

void Counter::add_thread(pid_t thread) {
  threads_.insert(thread);
  if (counting_.load()) count_on(thread);
}

// A thread that has announced its birth is removed and added again, and keeps its counter.
void Counter::remove_thread(pid_t thread) {
  threads_.erase(thread);
  ThreadCounter* counter = counters_.load()->find(thread);
  if (counter != nullptr && resident::has_ended(thread)) counter->thread.store(-thread);
  if (open_count_.load() > threads_.size() + kMostKeptForDead) close_dead();
}

void Counter::close_dead() {
  for (ThreadCounter& counter : counters_.load()->all()) {
    if (counter.thread.load() >= 0) continue;
    record_rest(counter);
    close(counter);
  }
}

void Counter::tend() {
  constexpr uint64_t kRestPerThread = 200'000;
  close_dead();
  const uint64_t now = resident::now();
  if (now >= resumes_at_) count_everywhere();
  if (!event_.name.traps() || now < next_look_) return;
  next_look_ = now + (threads_.size() * kRestPerThread);
  pause_if_stalling(now);
}

// On all threads, since a uprobe traps them all while any has it.
void Counter::pause_if_stalling(uint64_t now) {
  constexpr uint64_t kPauseSeconds = 10;
  const auto stalls = [&](ThreadCounter& counter) {
    return counter.is_open() && counter.allowance.is_exceeded(
                                    counter.count(), now, [&] { return time_queued(counter.thread.load()); });
  };
  if (std::ranges::none_of(counters_.load()->all(), stalls)) return;
  settle(true);
  close_everywhere();
  resumes_at_ = resident::now() + (kPauseSeconds * resident::kNanosPerSecond);
  host_.outlet->warn(
      formatted("{} was hit over {} times a second on one thread, which would stall it. It was paused for {} "
                "s at a time, and "
                "hits in those pauses are not counted.",
                event_.name.text, HitAllowance::kPerSecond, kPauseSeconds));
}

void Counter::settle(bool last) {
  close_dead();
  for (ThreadCounter& counter : counters_.load()->all()) {
    if (last && counter.is_open()) record_rest(counter);
  }
}

}  // namespace belay::sources
