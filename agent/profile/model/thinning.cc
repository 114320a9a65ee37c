#include "agent/profile/model/thinning.h"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "agent/profile/model/span_thinning.h"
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

  // How many entries a sample deserves. Zero if the band stays as it is.
  double share_of(const Sample& sample) const {
    if (entries <= allowed) return 0;
    const auto part = [](uint64_t own, uint64_t all) {
      return static_cast<double>(own) / static_cast<double>(std::max<uint64_t>(all, 1));
    };
    const double of_count = part(sample.count, totals.count);
    const double of_weight = totals.weight == 0 ? of_count : part(sample.weight, totals.weight);
    return static_cast<double>(allowed) * (of_count + of_weight) / 2;
  }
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

// A heavy sample needs one entry whatever it weighs, so the others share the rest.
void discount_heavy(const SampleLog& log, uint64_t now, const SpanIndex& kept, Bands& bands,
                    Breather& breather) {
  Bands heavy;
  log.for_each([&](const Sample& sample) {
    const size_t band = band_of(sample, now);
    breather.step();
    if (bands[band].share_of(sample) < 1 || kept.holds(sample)) return;
    heavy[band].totals.add(sample);
    ++heavy[band].entries;
  });
  for (size_t band = 0; band < bands.size(); ++band) {
    if (heavy[band].entries > bands[band].allowed / 2) continue;
    bands[band].totals.count -= heavy[band].totals.count;
    bands[band].totals.weight -= heavy[band].totals.weight;
    bands[band].allowed -= heavy[band].entries;
  }
}

// A thread that stays asleep is recorded again and again. Joining those samples loses nothing.
void join_unbroken(SampleLog& log, Breather& breather) {
  std::map<std::pair<ThreadId, uint64_t>, Sample> open;  // Unmounted threads differ only by their strands.
  size_t seen = 0;
  const auto close_all = [&] {
    for (const auto& [thread, sample] : std::exchange(open, {})) log.append(sample);
  };
  std::exchange(log, {}).consume([&](const Sample& sample) {
    breather.step();
    if (++seen % kBatch == 0) close_all();
    const auto [place, is_first] = open.try_emplace({sample.thread, sample.strand}, sample);
    if (is_first) return;
    Sample& last = place->second;
    Sample joined = sample;
    joined.time = last.time;
    joined.count = last.count;
    joined.weight = last.weight;
    const uint64_t end = last.time + last.weight;
    const uint64_t gap = std::max(end, sample.time) - std::min(end, sample.time);
    if (joined == last && sample.detail == 0 && gap < sample.weight / sample.count) {
      last.count += sample.count;
      last.weight += sample.weight;
    } else {
      log.append(std::exchange(last, sample));
    }
  });
  close_all();
}

// Takes the samples of the spans that are kept out of the bands, which then share their entries among the
// rest.
SpanIndex set_slowest_aside(SampleLogs& logs, const SampleLog& later, uint64_t now, size_t entries,
                            std::span<Bands> events, Breather& breather) {
  std::bitset<std::tuple_size_v<Bands>> thinned;
  for (const Bands& bands : events) {
    for (size_t band = 0; band < bands.size(); ++band) {
      if (bands[band].entries > bands[band].allowed) thinned.set(band);
    }
  }
  if (thinned.none()) return {};
  const auto period_of = [&](const Sample& span) -> std::optional<size_t> {
    for (size_t band = band_of(span, now); band <= band_of({.time = span.time}, now); ++band) {
      if (thinned[band]) return band;
    }
    return std::nullopt;
  };
  SpanIndex kept = keep_slowest_spans(logs, later, {entries, thinned.count(), period_of}, breather);
  for (size_t event = 0; event < logs.size(); ++event) {
    if (is_snapshot(event)) continue;
    logs[event].for_each([&](const Sample& sample) {
      breather.step();
      if (!kept.holds(sample)) return;
      Band& band = events[event][band_of(sample, now)];
      band.totals.count -= sample.count;
      band.totals.weight -= sample.weight;
      --band.entries;
    });
  }
  return kept;
}

class Thinner {
 public:
  // `kept` is null if there are no spans.
  Thinner(const Bands& bands, const SpanIndex* kept, uint64_t now, size_t spare, SampleLog& out)
      : bands_(bands), kept_(kept), now_(now), spare_(spare), out_(out) {}

  void add(const Sample& sample) {
    const size_t band = band_of(sample, now_);
    const double share = kept_ != nullptr && kept_->holds(sample) ? 0 : bands_[band].share_of(sample);
    batch_.push_back({sample, share, (2 * band) + (sample.strand == kInSomeSpan ? 1 : 0)});
    if (batch_.size() == kBatch) flush();
  }

  void flush() {
    std::vector<Entry*> order;
    for (Entry& entry : batch_) {
      if (entry.share != 0 && entry.share < 1) order.push_back(&entry);
    }
    order = merge_groups(order, [](const Entry* entry) { return stack_of(entry); }, 1);
    // Each thread gets an entry, unless that would leave far more than the batch deserves.
    std::set<std::pair<size_t, ThreadId>> threads;
    for (const Entry* entry : order) threads.insert(thread_of(entry));
    const bool few = static_cast<double>(threads.size()) <= share_of(order) + static_cast<double>(spare_);
    order = merge_groups(order, [](const Entry* entry) { return thread_of(entry); }, few ? 0 : 1);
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
    size_t band;    // Two for each age, so that weight never moves into spans or out of them.
  };
  using Group = std::span<Entry* const>;

  static std::pair<size_t, ThreadId> thread_of(const Entry* entry) {
    return {entry->band, entry->sample.thread};
  }
  static std::array<size_t, 6> stack_of(const Entry* entry) {
    const Sample& sample = entry->sample;
    return {entry->band,       sample.thread, sample.stack,
            sample.class_name, sample.labels, static_cast<size_t>(sample.state)};
  }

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
    uint64_t drawn_count = 0;
    SampleTotals totals;
    uint64_t from = UINT64_MAX;
    uint64_t until = 0;
    uint64_t longest = 0;
    for (Entry* entry : run) {
      if (point >= 0) drawn = &entry->sample;
      if (point >= 0) drawn_count = drawn->count;
      point -= entry->share;
      totals.add(entry->sample);
      from = std::min(from, entry->sample.time);
      until = std::max(until, entry->sample.time + entry->sample.span());
      longest = std::max(longest, entry->sample.span());
      entry->sample.count = 0;
    }
    if (traits_of(metric_of(drawn->event)).lasts) {
      // It stays around its own time, and within that of the run, which several threads' weight can exceed.
      const uint64_t span = drawn->event == record::Event::kSpan
                                ? longest
                                : std::min(std::max(totals.weight, drawn->span()), until - from);
      const uint64_t middle = drawn->time + (drawn->span() / 2);
      drawn->time = std::clamp(middle - std::min(middle, span / 2), from, until - span);
      drawn->detail = span == totals.weight ? 0 : span;
    }
    if (drawn->strand != kInSomeSpan && (drawn->strand != 0 || kept_ != nullptr)) loosen(*drawn, kInNoSpan);
    if (drawn->event == record::Event::kTrace && drawn_count == 1) drawn->detail = drawn->weight;
    drawn->count = totals.count;
    drawn->weight = totals.weight;
    newest_merged_ = std::max(newest_merged_, until);
  }

  const Bands& bands_;
  const SpanIndex* kept_;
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

uint64_t thin(SampleLogs& logs, uint64_t now, const Allowance& allowance, Breather breather,
              const SampleLog& later_spans) {
  std::vector<Bands> events(logs.size());
  for (size_t event = 0; event < logs.size(); ++event) {
    if (is_snapshot(event)) continue;
    const MetricTraits& metric = traits_of(kEvents[event].metric);
    if (metric.lasts && metric.is_timer()) join_unbroken(logs[event], breather);
    logs[event].for_each([&](const Sample& sample) {
      Band& band = events[event][band_of(sample, now)];
      band.totals.add(sample);
      ++band.entries;
      breather.step();
    });
  }
  const bool has_spans =
      logs[static_cast<size_t>(record::Event::kSpan)].entries() + later_spans.entries() > 0;
  const size_t for_slowest = has_spans ? allowance.entries / 4 : 0;
  allot(events, allowance.entries - for_slowest);
  const SpanIndex kept =
      has_spans ? set_slowest_aside(logs, later_spans, now, for_slowest, events, breather) : SpanIndex();

  uint64_t newest_merged = 0;
  for (size_t event = 0; event < logs.size(); ++event) {
    if (is_snapshot(event)) continue;
    discount_heavy(logs[event], now, kept, events[event], breather);
    Thinner thinner(events[event], has_spans ? &kept : nullptr, now, allowance.spare, logs[event]);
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
