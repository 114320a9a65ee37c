#include "agent/sources/span/spans.h"

#include <utility>

namespace belay::sources {

Status Spans::start(const SamplingSettings& settings) {
  threshold_ = settings.interval_of(Metric::kSpan);
  for (size_t i = 0; i < kTallied.size() && host_.resident.has_spans(); ++i)
    counted_[i] = host_.resident.tally(kTallied[i].first);
  return Ok{};
}

Status Spans::begin() {
  want(threshold_);
  return Ok{};
}

void Spans::stop() { want(resident::kNoSpans); }

Report Spans::describe(Metric /*metric*/) const {
  if (host_.resident.has_spans()) return {.engine = "api", .interval = threshold_};
  return {
      .notes = {"Spans, and labels on virtual threads, need a restart of the JVM, which loaded an earlier "
                "release of Belay first."}};
}

bool Spans::goes_on(const SamplingSettings& /*before*/, const SamplingSettings& after) {
  threshold_ = after.interval_of(Metric::kSpan);
  want(threshold_);
  return true;
}

void Spans::tend() {
  count_news();
  // The other sources need the worker during a pause.
  if (!host_.resident.faults_guarded() || safepoints_.pauses_calls()) return;
  want(threshold_);  // async-profiler's class may have overwritten its state as it was initialised.
  if (host_.resident.has_spans()) host_.resident.sweep_contexts(host_.jni);
}

void Spans::settle(bool /*last*/) { count_news(); }

void Spans::want(uint64_t threshold) const {
  if (host_.resident.has_spans()) host_.resident.want_spans(host_.jni, threshold);
}

void Spans::count_news() {
  for (size_t i = 0; i < kTallied.size() && host_.resident.has_spans(); ++i) {
    const uint64_t sum = host_.resident.tally(kTallied[i].first);
    host_.outlet->count(kTallied[i].second, sum - std::exchange(counted_[i], sum));
  }
}

void Spans::on_span(const resident::EndedSpan& span) const {
  host_.record_stackless({.event = record::Event::kSpan,
                          .time = span.start,
                          .weight = span.length,
                          .class_name = {span.name, span.name_size}},
                         span.thread != 0 ? span.thread : static_cast<pid_t>(record::kUnmountedThreads),
                         span.context);
}

}  // namespace belay::sources
