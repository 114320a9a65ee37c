#include "agent/profile/model/span_index.h"

#include <tuple>

namespace belay::profile {

// Zero for one that can be in no span. A holder's own thread does not tell whom it held up.
uint64_t SpanIndex::owner_of(const Sample& sample) {
  if (!is_unthinned(sample)) return 0;
  if (sample.strand != 0) return sample.strand;
  return sample.event == record::Event::kHolder ? 0 : kInSomeSpan + sample.thread;
}

void SpanIndex::add(const Sample& span) {
  entries_.push_back({owner_of(span), span.time, end_of(span), static_cast<uint32_t>(entries_.size()), 1});
  from_ = std::min(from_, span.time);
  to_ = std::max(to_, end_of(span));
}

void SpanIndex::seal() {
  std::ranges::sort(entries_, {}, [](const Entry& entry) { return std::tuple(entry.owner, entry.from); });
  for (size_t i = 1; i < entries_.size(); ++i) {
    for (Entry& entry = entries_[i]; entry.back <= i;) {
      const Entry& earlier = entries_[i - entry.back];
      if (earlier.owner != entry.owner || earlier.to > entry.to) break;
      entry.back += earlier.back;
    }
  }
}

bool SpanIndex::holds(const Sample& sample) const {
  bool found = false;
  for_each_around(sample, [&](const Entry& entry) {
    found |=
        sample.event != record::Event::kSpan || (entry.from <= sample.time && end_of(sample) <= entry.to);
  });
  return found;
}

bool SpanIndex::encloses(const Sample& span) const {
  bool found = false;
  for_each_around(span, [&](const Entry& entry) {
    found |= entry.from <= span.time && end_of(span) <= entry.to &&
             entry.to - entry.from > end_of(span) - span.time;
  });
  return found;
}

void for_each_index(const SampleLog& spans, const std::function<bool(const Sample&)>& takes,
                    const std::function<void(const SpanIndex&)>& visit) {
  const size_t most = std::max<size_t>(spans.entries() / 16, 4096);
  SpanIndex index;
  const auto flush = [&] {
    index.seal();
    if (index.size() > 0) visit(index);
    index = {};
  };
  spans.for_each([&](const Sample& span) {
    if (!is_unthinned(span) || !takes(span)) return;
    index.add(span);
    if (index.size() == most) flush();
  });
  flush();
}

}  // namespace belay::profile
