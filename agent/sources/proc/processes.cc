#include "agent/sources/proc/processes.h"

#include <unistd.h>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/formatted.h"
#include "agent/resident/clock.h"
#include "agent/sources/proc/process_stat.h"
#include "agent/sources/tasks.h"
#include "safety/platform/machine.h"

namespace belay::sources {

Status Processes::start(const SamplingSettings& settings) {
  period_ = settings.interval_of(Metric::kProc);
  began_ = resident::read_clock(CLOCK_BOOTTIME);
  next_round_ = resident::now();
  return Ok{};
}

void Processes::stop() {
  unseen_ = {};
  seen_.clear();
}

// A few at a time, since the other sources need the worker too.
void Processes::tick(uint64_t now) {
  constexpr size_t kMostAtOnce = 64;
  if (unseen_.empty()) {
    next_round_ = now + period_;
    begin_round();
  }
  look_at_some(kMostAtOnce);
}

// So that a profile which is shorter than the period has its processes too.
void Processes::settle(bool /*last*/) {
  look_at_some(unseen_.size());
  begin_round();
  look_at_some(unseen_.size());
}

void Processes::begin_round() {
  Result<std::vector<pid_t>> all = list_tasks("/proc");
  if (!all) return host_.outlet->warn(all.error().message);
  unseen_ = *std::move(all);
  std::erase_if(seen_, [&](const auto& entry) { return !std::ranges::binary_search(unseen_, entry.first); });
}

void Processes::look_at_some(size_t most) {
  for (; most > 0 && !unseen_.empty(); --most, unseen_.pop_back()) look_at(unseen_.back());
}

void Processes::look_at(pid_t pid) {
  constexpr uint64_t kLeastPercent = 1;                           // Of one CPU, or of the machine's memory.
  constexpr uint64_t kShortest = resident::kNanosPerSecond / 10;  // The kernel counts in hundredths.
  std::array<char, 1024> line;  // One read gives all the fields that are needed.
  const Descriptor file(formatted("/proc/{}/stat", pid), O_RDONLY);
  const ssize_t size = file ? pread(file.get(), line.data(), line.size(), 0) : 0;
  const auto stat = parse_process_stat({line.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))});
  if (!stat) return;
  const Seen now{stat->started, stat->user_time + stat->system_time, resident::read_clock(CLOCK_BOOTTIME)};
  Seen& before = seen_[pid];
  if (before.time == 0 || before.started != now.started)
    before = now.started > began_ ? Seen{now.started, 0, now.started} : now;
  const uint64_t passed = excess(now.time, before.time);
  if (passed < kShortest) return;
  const uint64_t used = excess(now.cpu, std::exchange(before, now).cpu);
  const uint64_t memory = sysconf(_SC_PHYS_PAGES) * machine::page_size();
  if (used * 100 < passed * kLeastPercent && stat->resident_bytes * 100 < memory * kLeastPercent) return;
  const std::string name = formatted("{} ({})", stat->name, pid);
  const std::string values = process_values(pid, *stat, used / (passed / 1000));
  host_.count_attempts(1);
  host_.record_stopped({.event = record::Event::kProcess,
                        .time = resident::now(),
                        .weight = used,
                        .class_name = name,
                        .labels = values},
                       0, {}, nullptr);
}

}  // namespace belay::sources
