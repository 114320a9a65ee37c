#include "agent/sources/cpu/cpu_audit.h"

#include <algorithm>

#include "agent/resident/clock.h"
#include "agent/sources/cpu/process_clock.h"
#include "agent/sources/cpu_timer.h"
#include "agent/sources/pacer.h"
#include "agent/sources/tasks.h"

namespace belay::sources {
namespace {

using resident::read_clock;

constexpr uint64_t kUnsampledDetail = 1;  // Marks the audit's own samples.
constexpr uint64_t kMillisecond = 1'000'000;

}  // namespace

Status CpuAudit::start(const SamplingSettings& settings) {
  longest_interval_ = interval_ = settings.interval_of(Metric::kCpu);
  by_thread_ = settings.engine != CpuEngine::kItimer;
  on_one_cpu_ = settings.target_cpu >= 0;
  began_at_ = kNever;
  lagging_ = false;
  return Ok{};
}

Status CpuAudit::begin() {
  began_at_ = next_look_ = resident::now();
  for (auto& [thread, account] : accounts_) account.before = account.seen = read_clock(cpu_clock_of(thread));
  const uint64_t clock = process_clock_without(current_task());
  process_ = {.before = clock, .seen = clock};
  return Ok{};
}

// It stays on while the timers are set anew, so that what they miss meanwhile is recorded.
bool CpuAudit::goes_on(const SamplingSettings& /*before*/, const SamplingSettings& after) {
  interval_ = after.interval_of(Metric::kCpu);
  longest_interval_ = std::max(longest_interval_, interval_);
  return by_thread_ == (after.engine != CpuEngine::kItimer) && on_one_cpu_ == (after.target_cpu >= 0);
}

// One that has run for longer than the session was there at its start, and the listing skipped it.
void CpuAudit::add_thread(pid_t thread) {
  const auto [account, is_new] = accounts_.try_emplace(thread);
  if (!is_new || began_at_ == kNever) return;
  const uint64_t clock = read_clock(cpu_clock_of(thread));
  account->second = {.before = clock > resident::now() - began_at_ ? clock : 0, .seen = clock};
}

void CpuAudit::on_recorded(record::Event event, pid_t thread, uint64_t weight, uint64_t detail) {
  if (event != record::Event::kCpu || detail == kUnsampledDetail) return;
  if (by_thread_) add_thread(thread);  // Its first samples can come before the news of its birth.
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

void CpuAudit::tend() {
  constexpr uint64_t kNearEnough = 50 * kMillisecond;
  if (!lagging_ && resident::now() + kNearEnough >= next_look_) look(false);
}

void CpuAudit::look(bool settles) {
  lagging_ = false;
  if (on_one_cpu_) {
    accounts_.clear();
    next_look_ = resident::now() + resident::kNanosPerSecond;
    return;
  }
  constexpr size_t kRecordsBetweenDrains = 1024;
  const uint64_t process_clock = std::max(process_.seen, process_clock_without(current_task()));
  host_.outlet->count(&ProfileCounters::cpu_kernel_ns,
                      process_clock - std::exchange(process_.seen, process_clock));
  if (!by_thread_) accounts_.clear();
  read_clocks();
  host_.outlet->drain();

  uint64_t of_living_threads = 0;
  size_t records = 0;
  for (auto& [thread, account] : accounts_) {
    const uint64_t used = account.seen - account.before;
    const uint64_t missing =
        record_missing(thread, excess(used, settles || account.ended ? 0 : kLongestPutOff), account.covered);
    account.covered += missing;
    lagging_ = lagging_ || excess(used, account.covered) > 2 * (longest_interval_ + kernel_tick());
    account.ended ? process_.covered += account.covered : of_living_threads += used;
    if (missing != 0 && ++records % kRecordsBetweenDrains == 0) host_.outlet->drain();
  }
  std::erase_if(accounts_, [](const auto& entry) { return entry.second.ended; });
  // What ended threads have handed on is put off too.
  process_.covered += record_missing(
      0, excess(process_.seen - process_.before, of_living_threads + (settles ? 0 : kLongestPutOff)),
      process_.covered);

  // A thread's clock goes with it, so one that gets no samples is watched closely.
  next_look_ =
      resident::now() + (std::clamp<uint64_t>(accounts_.size(), lagging_ ? 20 : 100, 1000) * kMillisecond);
}

uint64_t CpuAudit::record_missing(pid_t thread, uint64_t used, uint64_t covered) const {
  if (excess(used, covered) <= longest_interval_ + (2 * kernel_tick())) return 0;
  const auto count = static_cast<uint32_t>(std::min<uint64_t>((used - covered) / interval_, UINT32_MAX));
  host_.count_attempts(count);
  host_.record_without_stack({.event = record::Event::kCpu,
                              .time = resident::now(),
                              .weight = count * interval_,
                              .detail = kUnsampledDetail,
                              .count = count},
                             thread);
  host_.outlet->count(&ProfileCounters::cpu_unsampled_ns, count * interval_);
  return count * interval_;
}

}  // namespace belay::sources
