#include "agent/sources/alloc/alloc_audit.h"

#include "agent/resident/clock.h"

namespace belay::sources {

// Empty for a thread that has gone without an event, as the compilers' do.
std::optional<uint64_t> AllocAudit::position_of(const Meter& meter, Address java_thread) const {
  if (!java_thread) return meter.last.load();
  const std::optional<Tlab> tlab = tlabs_.read(java_thread);
  const auto thread = host_.vm.java_thread_at(java_thread);
  if (!tlab || !thread || thread->id != meter.thread.load()) return std::nullopt;
  return tlab->allocated;
}

// A thread that is just past its sample point is on its way to the callback.
uint64_t AllocAudit::take_waiting(Meter& meter, uint64_t position, bool ended) const {
  Frontier old = meter.frontier.load();
  const uint64_t of_point = old.is_sample_point != 0 ? interval_ * meter.stride.load() : 0;
  const uint64_t beyond = excess(position, old.position);
  const bool taken =
      beyond > (ended ? 0 : of_point) && meter.frontier.compare_exchange_strong(old, {.position = position});
  return meter.owed.exchange(0) + (taken ? beyond + of_point : 0);
}

void AllocAudit::look(bool settles) {
  constexpr size_t kRecordsBetweenDrains = 1024;
  if (!host_.resident.faults_guarded()) return;
  close_idle_accounts();
  uint64_t bytes_seen = 0;
  meters_.sweep([&](Meter& meter, Address java_thread) {
    const std::optional<uint64_t> seen = position_of(meter, java_thread);
    const uint64_t position = std::max({seen.value_or(0), meter.last.load(), meter.audited.load()});
    const bool ended = !java_thread || !seen;
    bytes_seen += position - meter.audited.exchange(position);
    Account& account = accounts_[meter.thread.load()];
    account.in_use = true;
    account.samples.attempted += meter.sampled.exchange(0);
    account.missed +=
        meter.missed.exchange(0) + (settles || ended ? take_waiting(meter, position, ended) : 0);
    return !ended;
  });
  host_.outlet->count(&ProfileCounters::alloc_jvm_bytes, bytes_seen);
  bytes_seen_ += bytes_seen;

  // A sample counts in its meter only once it is in a ring or lost.
  host_.outlet->drain();
  size_t records = 0;
  for (auto& [thread, account] : accounts_) {
    const uint64_t fresh = round_to_interval(std::exchange(account.missed, 0) + account.samples.take_lost());
    host_.outlet->count(&ProfileCounters::alloc_unsampled_bytes, fresh);
    // What loses samples loses the audit's too.
    const uint64_t bytes = fresh + (settles ? account.own.take_lost() : 0);
    if (bytes == 0) continue;
    account.own.attempted += bytes;
    record_missed(thread, bytes);
    if (++records % kRecordsBetweenDrains == 0) host_.outlet->drain();
  }
  if (meters_.take_overflowed())
    host_.outlet->warn(
        "There were too many threads to check the allocations of all against the JVM's count.");
}

// What they still owe goes under no thread.
void AllocAudit::close_idle_accounts() {
  Account& of_none = accounts_[0];
  of_none.in_use = true;
  for (auto entry = accounts_.begin(); entry != accounts_.end();) {
    Account& account = entry->second;
    const bool idle = !std::exchange(account.in_use, false);
    if (idle) of_none.own.attempted += account.own.take_lost();
    entry = idle ? accounts_.erase(entry) : std::next(entry);
  }
}

// Amounts below an interval are added up, and the thread that completes one gets it: a chance by size.
uint64_t AllocAudit::round_to_interval(uint64_t bytes) {
  if (bytes >= interval_) return bytes;
  small_change_ += bytes;
  if (small_change_ < interval_) return 0;
  small_change_ -= interval_;
  return interval_;
}

void AllocAudit::record_missed(pid_t thread, uint64_t bytes) const {
  constexpr uint64_t kMostSamples = 1024;  // A JFR file has an event for each.
  const uint64_t intervals = interval_ == 0 ? 1 : (bytes + (interval_ / 2)) / interval_;
  const auto count = static_cast<uint32_t>(std::clamp<uint64_t>(intervals, 1, kMostSamples));
  host_.count_attempts(count);
  host_.record_without_stack(
      {.event = record::Event::kAlloc, .time = resident::now(), .weight = bytes, .count = count}, thread);
}

}  // namespace belay::sources
