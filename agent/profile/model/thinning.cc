#include "agent/profile/model/thinning.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <span>
#include <tuple>

#include "safety/hash.h"

namespace belay::profile {
namespace {

// Samples are merged only with others of their batch, so they stay close to their time.
constexpr size_t kBatch = 2048;

// One event's samples whose ages have the same number of bits.
struct Band {
  SampleTotals totals;
  size_t entries = 0;
  size_t allowed = SIZE_MAX;
};
using Bands = std::array<Band, 65>;  // Youngest first.

bool is_snapshot(size_t event) { return traits_of(kEvents[event].metric).snapshot; }

size_t band_of(const Sample& sample, uint64_t now) {
  return std::bit_width(now - std::min(now, sample.time + sample.span()));
}

void allot(std::span<Bands> events, size_t most) {
  const auto entries_within = [&](size_t first_band, size_t end_band, size_t each) {
    size_t entries = 0;
    for (const Bands& bands : events) {
      for (size_t band = first_band; band < end_band; ++band) entries += std::min(bands[band].entries, each);
    }
    return entries;
  };
  const size_t band_count = events.front().size();
  size_t whole = 0;
  while (whole < band_count && entries_within(0, whole + 1, SIZE_MAX) <= most / 2) ++whole;
  const size_t left = most - entries_within(0, whole, SIZE_MAX);
  size_t each = 1;
  for (size_t step = std::bit_floor(left); step != 0; step /= 2) {
    if (entries_within(whole, band_count, each + step) <= left) each += step;
  }
  for (Bands& bands : events) {
    for (size_t band = whole; band < band_count; ++band) bands[band].allowed = each;
  }
}

class Thinner {
 public:
  Thinner(const Bands& bands, uint64_t now, size_t spare, SampleLog& out)
      : bands_(bands), now_(now), spare_(spare), out_(out) {}

  void add(const Sample& sample) {
    const size_t number = band_of(sample, now_);
    const Band& band = bands_[number];
    const auto part = [](uint64_t own, uint64_t all) {
      return static_cast<double>(own) / static_cast<double>(all);
    };
    const double of_count = part(sample.count, band.totals.count);
    const double of_weight = band.totals.weight == 0 ? of_count : part(sample.weight, band.totals.weight);
    const double share =
        band.entries <= band.allowed ? 0 : static_cast<double>(band.allowed) * (of_count + of_weight) / 2;
    batch_.push_back({sample, share, number});
    if (batch_.size() == kBatch) flush();
  }

  void flush() {
    std::vector<Entry*> order;
    for (Entry& entry : batch_) {
      if (entry.share != 0) order.push_back(&entry);
    }
    order = merge_groups(order, stack_of, 1);
    // Each thread gets an entry, unless that would leave far more than the batch deserves.
    std::set<std::pair<size_t, ThreadId>> threads;
    for (const Entry* entry : order) threads.insert(thread_of(entry));
    const bool few = static_cast<double>(threads.size()) <= share_of(order) + static_cast<double>(spare_);
    order = merge_groups(order, thread_of, few ? 0 : 1);
    merge_groups(order, [](const Entry* entry) { return entry->band; }, 0);
    for (const Entry& entry : batch_) {
      if (entry.sample.count != 0) out_.append(entry.sample);
    }
    batch_.clear();
  }

  uint64_t newest_merged() const { return newest_merged_; }

 private:
  struct Entry {
    Sample sample;  // With a count of zero once another has taken its weight.
    double share;   // How many entries it deserves. Zero if it stays as it is.
    size_t band;
  };
  using Group = std::span<Entry* const>;

  static constexpr auto thread_of = [](const Entry* entry) {
    return std::pair(entry->band, entry->sample.thread);
  };
  static constexpr auto stack_of = [](const Entry* entry) {
    const Sample& sample = entry->sample;
    return std::tuple(entry->band, sample.thread, sample.stack, sample.class_name, sample.labels,
                      sample.state);
  };

  // A group that deserves at least so many entries keeps its own totals. Returns the entries of the others.
  std::vector<Entry*> merge_groups(std::vector<Entry*>& entries, auto group_of, double least_share) {
    std::ranges::sort(entries, {}, [&](const Entry* entry) {
      // Neighbours weigh about the same, so that counts stay as true as weights.
      const Sample& sample = entry->sample;
      return std::tuple(group_of(entry), std::bit_width(sample.weight / sample.count) / 2, sample.time);
    });
    std::vector<Entry*> rest;
    for (auto first = entries.begin(); first != entries.end();) {
      const auto end = std::find_if(first, entries.end(),
                                    [&](const Entry* next) { return group_of(next) != group_of(*first); });
      const Group group(std::exchange(first, end), end);
      share_of(group) >= least_share ? merge_runs(group)
                                     : (void)rest.insert(rest.end(), group.begin(), group.end());
    }
    return rest;
  }

  static double share_of(Group entries) {
    double share = 0;
    for (const Entry* entry : entries) share += entry->share;
    return share;
  }

  void merge_runs(Group entries) {
    const double share = share_of(entries);
    const double step = share / std::max(1.0, std::round(share));
    double due = 0;
    size_t first = 0;
    for (size_t end = 1; end <= entries.size(); ++end) {
      due += entries[end - 1]->share;
      if (due < step && end < entries.size()) continue;
      due = std::fmod(due, step);
      if (end - first > 1) merge(entries.subspan(first, end - first));
      first = end;
    }
  }

  void merge(Group run) {
    random_ = hash_word(random_, run.front()->sample.time);
    double point = share_of(run) * std::ldexp(static_cast<double>(random_), -64);
    Sample* drawn = nullptr;
    SampleTotals totals;
    uint64_t from = UINT64_MAX;
    uint64_t until = 0;
    for (Entry* entry : run) {
      if (point >= 0) drawn = &entry->sample;
      point -= entry->share;
      totals.add(entry->sample);
      from = std::min(from, entry->sample.time);
      until = std::max(until, entry->sample.time + entry->sample.span());
      entry->sample.count = 0;
    }
    drawn->count = totals.count;
    drawn->weight = totals.weight;
    if (traits_of(metric_of(drawn->event)).lasts) {
      drawn->time = from;
      drawn->detail = until - from;
    }
    newest_merged_ = std::max(newest_merged_, until);
  }

  const Bands& bands_;
  const uint64_t now_;
  const size_t spare_;  // Entries, in each batch.
  SampleLog& out_;
  std::vector<Entry> batch_;
  uint64_t random_ = now_;
  uint64_t newest_merged_ = 0;
};

}  // namespace

size_t thinnable_entries(const SampleLogs& logs) {
  size_t entries = 0;
  for (size_t event = 0; event < logs.size(); ++event)
    entries += is_snapshot(event) ? 0 : logs[event].entries();
  return entries;
}

uint64_t thin(SampleLogs& logs, uint64_t now, const Allowance& allowance, Breather breather) {
  std::vector<Bands> events(logs.size());
  for (size_t event = 0; event < logs.size(); ++event) {
    if (is_snapshot(event)) continue;
    logs[event].for_each([&](const Sample& sample) {
      Band& band = events[event][band_of(sample, now)];
      band.totals.add(sample);
      ++band.entries;
      breather.step();
    });
  }
  allot(events, allowance.entries);

  uint64_t newest_merged = 0;
  for (size_t event = 0; event < logs.size(); ++event) {
    if (is_snapshot(event)) continue;
    Thinner thinner(events[event], now, allowance.spare, logs[event]);
    std::exchange(logs[event], {}).consume([&](const Sample& sample) {
      thinner.add(sample);
      breather.step();
    });
    thinner.flush();
    newest_merged = std::max(newest_merged, thinner.newest_merged());
  }
  return newest_merged;
}

}  // namespace belay::profile
