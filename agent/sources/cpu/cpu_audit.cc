#include "agent/sources/cpu/cpu_audit.h"

#include <algorithm>

#include "agent/resident/clock.h"
#include "agent/sources/cpu_timer.h"
#include "agent/sources/tasks.h"

namespace belay::sources {
namespace {

using resident::read_clock;

constexpr uint64_t kMillisecond = 1'000'000;
constexpr uint64_t kLongestPutOff = 200 * kMillisecond;  // A rest, and the sample before it.

uint64_t minus(uint64_t amount, uint64_t less) { return amount - std::min(amount, less); }

// The worker's clock is read last, so that the result is never too great.
uint64_t process_clock_without_worker() {
  const uint64_t process = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  return minus(process, read_clock(CLOCK_THREAD_CPUTIME_ID));
}

}  // namespace

void CpuAudit::start(uint64_t interval, bool by_thread, const std::vector<pid_t>& threads) {
  interval_ = interval;
  by_thread_ = by_thread;
  started_at_ = next_look_ = resident::now();
  for (const pid_t thread : threads) {
    const uint64_t clock = read_clock(cpu_clock_of(thread));
    accounts_[thread] = {.before = clock, .seen = clock};
  }
  const uint64_t clock = process_clock_without_worker();
  process_ = {.before = clock, .seen = clock};
}

void CpuAudit::stop() {
  interval_ = 0;
  accounts_.clear();
}

// One that has run for longer than the session was there at its start, and the listing skipped it.
void CpuAudit::follow(pid_t thread) {
  if (!running() || accounts_.contains(thread)) return;
  const uint64_t clock = read_clock(cpu_clock_of(thread));
  accounts_[thread] = {.before = clock > resident::now() - started_at_ ? clock : 0, .seen = clock};
}

void CpuAudit::count_recorded(pid_t thread, uint64_t weight) {
  if (by_thread_) follow(thread);  // Its first samples can come before the news of its birth.
  const auto found = by_thread_ ? accounts_.find(thread) : accounts_.end();
  (found != accounts_.end() ? found->second : process_).covered += weight;
}

// A clock that has gone back is that of a new thread with the same id.
void CpuAudit::read_clocks() {
  for (auto& [thread, account] : accounts_) {
    const uint64_t clock = read_clock(cpu_clock_of(thread));
    account.ended = clock == 0 || clock < account.seen;
    if (!account.ended) account.seen = clock;
  }
}

CpuAudit::Coverage CpuAudit::look(bool settles, const std::function<void()>& drain) {
  constexpr size_t kRecordsBetweenDrains = 1024;
  const uint64_t process_clock = std::max(process_.seen, process_clock_without_worker());
  Coverage news{.kernel_ns = process_clock - std::exchange(process_.seen, process_clock)};
  if (!by_thread_) accounts_.clear();
  read_clocks();
  drain();

  uint64_t of_living_threads = 0;
  size_t records = 0;
  bool lagging = false;
  for (auto& [thread, account] : accounts_) {
    const uint64_t used = account.seen - account.before;
    const uint64_t missing =
        record_missing(thread, minus(used, settles || account.ended ? 0 : kLongestPutOff), account.covered);
    account.covered += missing;
    news.unsampled_ns += missing;
    lagging = lagging || minus(used, account.covered) > 2 * (interval_ + kernel_tick());
    account.ended ? process_.covered += account.covered : of_living_threads += used;
    if (missing != 0 && ++records % kRecordsBetweenDrains == 0) drain();
  }
  std::erase_if(accounts_, [](const auto& entry) { return entry.second.ended; });
  // What ended threads have handed on is put off too.
  const uint64_t missing = record_missing(
      0, minus(process_.seen - process_.before, of_living_threads + (settles ? 0 : kLongestPutOff)),
      process_.covered);
  process_.covered += missing;
  news.unsampled_ns += missing;

  // A thread's clock goes with it, so one that gets no samples is watched closely.
  next_look_ =
      resident::now() + (std::clamp<uint64_t>(accounts_.size(), lagging ? 20 : 100, 1000) * kMillisecond);
  return news;
}

uint64_t CpuAudit::record_missing(pid_t thread, uint64_t used, uint64_t covered) const {
  if (minus(used, covered) <= interval_ + (2 * kernel_tick())) return 0;
  const auto count = static_cast<uint32_t>(std::min<uint64_t>((used - covered) / interval_, UINT32_MAX));
  host_.count_attempts(count);
  host_.record_stopped({.event = record::Event::kCpu,
                        .time = resident::now(),
                        .weight = count * interval_,
                        .detail = kUnsampledDetail,
                        .count = count},
                       thread, {.frames = {record::Frame::in_place_of_stack(record::NoStack::kUnsampled)}},
                       nullptr);
  return count * interval_;
}

}  // namespace belay::sources
