#include "agent/sources/cpu/newborn_timers.h"

#include <pthread.h>

#include <algorithm>

#include "agent/resident/clock.h"
#include "agent/resident/task.h"
#include "safety/hash.h"

namespace belay::sources {
namespace {

constexpr uint64_t kMostTicksByChance = 8;

bool is_blocked(int signal) {
  sigset_t blocked;
  return pthread_sigmask(SIG_BLOCK, nullptr, &blocked) == 0 && sigismember(&blocked, signal) == 1;
}

}  // namespace

void NewbornTimers::start(uint64_t interval, int signal) {
  interval_.store(interval);
  tick_.store(kernel_tick());
  signal_.store(signal);
}

void NewbornTimers::stop() {
  signal_.store(0);
  for (Slot& slot : slots_) {
    if (const pid_t thread = slot.thread.load(); thread > 0) free(slot, thread);
  }
  for (auto& remainder : remainders_) remainder.store(0);
}

void NewbornTimers::remove(pid_t thread) {
  if (Slot* slot = find(thread); slot != nullptr && resident::has_ended(thread)) free(*slot, thread);
}

void NewbornTimers::on_birth(pid_t thread) {
  const int signal = signal_.load();
  if (signal == 0) return;
  if (Slot* namesake = find(thread)) free(*namesake, thread);
  Slot* slot = claim(thread);
  if (slot == nullptr) return;
  slot->timer = CpuTimer::create(thread, signal, slot);
  if (!slot->timer) return free(*slot, thread);
  slot->inherited = inherit(thread);
  slot->intervals.store(0);
  const uint64_t interval = interval_.load();
  const uint64_t passed = slot->inherited + resident::read_clock(CLOCK_THREAD_CPUTIME_ID);
  slot->timer->set(std::max(interval - std::min(passed, interval), CpuTimer::kSoonest));
}

// More than chance would leave, or the time of a thread that blocks the signal, is for the audit to show.
void NewbornTimers::on_death(pid_t thread) {
  Slot* slot = find(thread);
  if (slot == nullptr) return;
  slot->timer->set(0);
  const uint64_t interval = interval_.load();
  const uint64_t passed = slot->inherited + resident::read_clock(CLOCK_THREAD_CPUTIME_ID);
  const uint64_t remainder = passed - std::min(passed, slot->intervals.load() * interval);
  bequeath(is_blocked(signal_.load()) ? slot->inherited
                                      : std::min(remainder, interval + (kMostTicksByChance * tick_.load())));
  free(*slot, thread);
}

NewbornTimers::Slot* NewbornTimers::claim(pid_t thread) {
  for (size_t attempt = 0; attempt < kProbes; ++attempt) {
    pid_t none = 0;
    if (Slot& slot = probe(thread, attempt); slot.thread.compare_exchange_strong(none, thread)) return &slot;
  }
  return nullptr;
}

void NewbornTimers::free(Slot& slot, pid_t thread) {
  if (!slot.thread.compare_exchange_strong(thread, kBeingFreed)) return;
  slot.timer.reset();
  slot.thread.store(0);
}

uint64_t NewbornTimers::inherit(pid_t thread) {
  for (auto& remainder : remainders_) {
    if (const uint64_t found = remainder.load() != 0 ? remainder.exchange(0) : 0) return found;
  }
  const uint64_t random = hash_word(resident::now(), thread);
  return (random % interval_.load()) + (hash_word(random, 1) % tick_.load());
}

void NewbornTimers::bequeath(uint64_t remainder) {
  for (auto& place : remainders_) {
    if (uint64_t none = 0; place.compare_exchange_strong(none, remainder)) return;
  }
}

}  // namespace belay::sources
