#pragma once

#include "agent/sources/safepoints.h"
#include "agent/sources/source.h"
#include "agent/sources/trace/instrumenter.h"
#include "agent/sources/trace/probe.h"

namespace belay::sources {

// Records the calls of chosen Java methods. Reading the clock and walking a stack are throttled apart, so a
// method that is too hot for the second still has every slow call seen.
class Trace final : public Source {
 public:
  Trace(const Host& host, const Safepoints& safepoints)
      : Source(host, {Metric::kTrace}), safepoints_(safepoints) {}

  Status check(const SamplingSettings& settings) const override;
  Status start(const SamplingSettings& settings) override;
  Status begin() override;
  void stop() override;
  Report describe(Metric metric) const override;
  bool goes_on(const SamplingSettings& before, const SamplingSettings& after) override;
  void tend() override;
  void settle(bool last) override;

 private:
  // On the thread that made the call. It returns the probe's rule.
  jlong on_call(size_t id, uint64_t start, uint64_t length, uint32_t shift);
  void record(MethodTable::Entry& method, uint64_t start, uint64_t length, uint64_t calls);
  void note_throttling() const;

  const Safepoints& safepoints_;
  Probe probe_;
  Instrumenter instrumenter_{host_};
  // For each tending, which comes ten times a second.
  CallThrottle timing_{65'536};
  CallThrottle recording_{2048};
  std::atomic<uint64_t> began_{0};
  // A note stays in a profile, and a class may yet load. So an unmatched pattern is noted only for a reader.
  bool being_read_ = false;
};

}  // namespace belay::sources
