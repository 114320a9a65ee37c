#pragma once

#include <array>

#include "agent/sources/safepoints.h"
#include "agent/sources/source.h"

namespace belay::sources {

// Records the spans that the application ends. The resident has their natives, and counts them.
class Spans final : public Source {
 public:
  Spans(const Host& host, const Safepoints& safepoints)
      : Source(host, {Metric::kSpan}), safepoints_(safepoints) {}

  Status start(const SamplingSettings& settings) override;
  Status begin() override;
  void stop() override;
  Report describe(Metric metric) const override;
  bool goes_on(const SamplingSettings& before, const SamplingSettings& after) override;
  void tend() override;
  void settle(bool last) override;

  // On the thread that ended it.
  void on_span(const resident::EndedSpan& span) const;

 private:
  static constexpr auto kTallied = std::to_array<std::pair<resident::Tally, uint64_t ProfileCounters::*>>({
      {resident::Tally::kEnded, &ProfileCounters::spans_ended},
      {resident::Tally::kNanoseconds, &ProfileCounters::spans_ended_ns},
      {resident::Tally::kSuperseded, &ProfileCounters::spans_superseded},
      {resident::Tally::kRefused, &ProfileCounters::contexts_refused},
      {resident::Tally::kCut, &ProfileCounters::spans_cut},
  });

  void want(uint64_t threshold) const;
  void count_news();

  const Safepoints& safepoints_;
  uint64_t threshold_ = 0;
  std::array<uint64_t, kTallied.size()> counted_{};
};

}  // namespace belay::sources
