// The summary's part on slow spans.

#include <ranges>

#include "agent/plumbing/calendar.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/views/slow_spans.h"
#include "agent/profile/views/spelling.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

void write_columns(std::string_view first, std::string_view second, std::string_view text, ByteSink& sink) {
  sink.write(formatted("{:>10}{:>10}  {}\n", first, second, printable(text)));
}

void write_reasons(const SlowSpans& spans, size_t most, ByteSink& sink) {
  write_columns("spans", "each", "main reason", sink);
  uint64_t left = spans.slow.count;
  for (const SlowSpans::Reason& reason : spans.reasons | std::views::take(most)) {
    write_columns(std::to_string(reason.spans.count), readable_duration(reason.part.ns / reason.spans.count),
                  reason.part.text(), sink);
    left -= reason.spans.count;
  }
  if (left > 0) write_columns(std::to_string(left), "", "other reasons", sink);
}

void write_span(const Info& info, const SlowSpans::Span& span, ByteSink& sink) {
  constexpr size_t kMostParts = 4;
  constexpr uint64_t kMillisecond = calendar::kNanosInSecond / 1000;
  const uint64_t length = span.sample.weight;
  std::vector<std::string> words = {span.name, joined(span.labels, " ")};
  if (info.start_wall_ns != 0)
    words.push_back(calendar::instant_text(info.wall_time_of(span.sample) / kMillisecond * kMillisecond, {}));
  if (const std::string id = trace_id_text(span.sample.trace); !id.empty()) words.push_back("trace " + id);
  std::erase(words, "");
  sink.write(formatted("{:>10}  {}\n", readable_duration(length), printable(joined(words, "  "))));
  uint64_t left = length;
  for (const SlowSpans::Part& part : span.parts | std::views::take(kMostParts)) {
    if (part.ns < length / 50) break;
    write_columns(percent(part.ns, length, 0), readable_duration(part.ns), part.text(), sink);
    left -= part.ns;
  }
  if (left >= std::max<uint64_t>(length / 50, 1))
    write_columns(percent(left, length, 0), readable_duration(left), "smaller parts", sink);
}

}  // namespace

void write_slow_spans(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  const std::optional<SlowSpans> spans = explain_slow_spans(profile, settings);
  if (!spans) return;
  const bool asked = profile.quality().slower_than_ns != 0 || settings.event == Metric::kSpan;
  sink.write(formatted("\nslow spans: {}\n", spans->headline()));
  write_reasons(*spans, asked ? 10 : 3, sink);
  sink.write("the slowest:\n");
  for (const SlowSpans::Span& span : spans->slowest | std::views::take(asked ? 5 : 2))
    write_span(profile.info(), span, sink);
  if (profile.info().find(Metric::kWall) == nullptr && profile.totals(Metric::kWall).count == 0)
    sink.write(
        "Without the wall event, I/O and sleep are not sampled. To record it: belay --slower-than TIME "
        "PID\n");
}

}  // namespace belay::profile
