#include "agent/profile/model/span_thinning.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

namespace belay::profile {
namespace {

struct Candidate {
  uint64_t length;
  uint64_t time;
  uint32_t strand;
  ThreadId thread;

  Sample span() const {
    return {
        .event = record::Event::kSpan, .thread = thread, .time = time, .weight = length, .strand = strand};
  }
  auto operator<=>(const Candidate&) const = default;
};
using Candidates = std::vector<Candidate>;

// For each period, the slowest first. The periods with the fewest come first, and pass on what they leave.
std::vector<Candidates> find_candidates(const SampleLogs& logs, const SampleLog& later,
                                        const SpanShare& share, Breather& breather) {
  constexpr size_t kLeastEntriesOfASlowSpan = 4;
  const size_t most = (share.entries / kLeastEntriesOfASlowSpan / share.periods) + 1;
  std::map<size_t, Candidates> heaps;
  const auto consider = [&](const Sample& span) {
    breather.step();
    const std::optional<size_t> period = is_unthinned(span) ? share.period_of(span) : std::nullopt;
    if (!period) return;
    Candidates& heap = heaps[*period];
    heap.push_back({span.weight, span.time, static_cast<uint32_t>(span.strand), span.thread});
    std::ranges::push_heap(heap, std::greater());
    if (heap.size() <= most) return;
    std::ranges::pop_heap(heap, std::greater());
    heap.pop_back();
  };
  logs[static_cast<size_t>(record::Event::kSpan)].for_each(consider);
  if (later.entries() > 0) {
    uint64_t end = 0;
    for (const SampleLog& log : logs)
      log.for_each([&](const Sample& sample) { end = std::max(end, end_of(sample)); });
    later.for_each([&](const Sample& span) { span.time < end ? consider(span) : void(); });
  }
  std::vector<Candidates> periods;
  for (auto& [period, heap] : heaps)
    std::ranges::sort_heap(periods.emplace_back(std::move(heap)), std::greater());
  std::ranges::sort(periods, {}, &Candidates::size);
  return periods;
}

// The entries in each candidate, its own too, in their order.
std::vector<uint32_t> costs_of(const std::vector<Candidates>& periods, const SampleLogs& logs,
                               Breather& breather) {
  SpanIndex index;
  for (const Candidates& period : periods) {
    for (const Candidate& candidate : period) index.add(candidate.span());
  }
  index.seal();
  std::vector<uint32_t> costs(index.size());
  for (const SampleLog& log : logs) {
    log.for_each([&](const Sample& sample) {
      breather.step();
      index.for_each_around(sample, [&](const SpanIndex::Entry& span) { ++costs[span.number]; });
    });
  }
  return costs;
}

SpanIndex choose(const std::vector<Candidates>& periods, const std::vector<uint32_t>& costs, size_t entries) {
  SpanIndex kept;
  auto cost = costs.begin();
  for (size_t i = 0; i < periods.size(); ++i) {
    size_t room = entries / (periods.size() - i);
    for (const Candidate& candidate : periods[i]) {
      const size_t needed = *cost++;
      if (needed > room) continue;
      kept.add(candidate.span());
      room -= needed;
      entries -= needed;
    }
  }
  kept.seal();
  return kept;
}

}  // namespace

void loosen(Sample& sample, uint64_t strand) {
  if (sample.strand != 0) sample.trace.span_id = sample.trace.trace_high = sample.trace.trace_low = 0;
  sample.strand = strand;
}

SpanIndex keep_slowest_spans(SampleLogs& logs, const SampleLog& later, const SpanShare& share,
                             Breather& breather) {
  SpanIndex kept;
  {
    const std::vector<Candidates> periods = find_candidates(logs, later, share, breather);
    kept = choose(periods, costs_of(periods, logs, breather), share.entries);
  }
  const auto gives_way = [&](const Sample& span) { return share.period_of(span) && !kept.holds(span); };
  std::array<std::vector<bool>, kEvents.size()> typical;
  for_each_index(logs[static_cast<size_t>(record::Event::kSpan)], gives_way, [&](const SpanIndex& spans) {
    for (size_t event = 0; event < logs.size(); ++event) {
      if (kEvents[event].metric == Metric::kSpan || traits_of(kEvents[event].metric).snapshot) continue;
      typical[event].resize(logs[event].entries());
      auto place = typical[event].begin();
      logs[event].for_each([&](const Sample& sample) {
        breather.step();
        if (spans.holds(sample) && !kept.holds(sample)) *place = true;
        ++place;
      });
    }
  });
  for (size_t event = 0; event < logs.size(); ++event) {
    const bool of_spans = kEvents[event].metric == Metric::kSpan;
    if (!of_spans && typical[event].empty()) continue;
    size_t place = 0;
    std::exchange(logs[event], {}).consume([&](Sample sample) {
      breather.step();
      if (of_spans ? gives_way(sample) : typical[event][place++]) loosen(sample, kInSomeSpan);
      logs[event].append(sample);
    });
  }
  return kept;
}

}  // namespace belay::profile
