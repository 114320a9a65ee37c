// The summary, for programs.

#include <ranges>

#include "agent/profile/views/latencies.h"
#include "agent/profile/views/ranking.h"
#include "agent/profile/views/spelling.h"
#include "agent/profile/writers/json_jvm.h"
#include "agent/profile/writers/json_spans.h"
#include "agent/profile/writers/json_text.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

constexpr size_t kJsonRows = 100;

Json json_counts(std::span<const uint64_t> counts, std::span<const std::string_view> names) {
  Json out = Json::object();
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) out[names[i]] = counts[i];
  }
  return out;
}

Json json_methods(const std::vector<Ranking::Row>& rows) {
  Json out = Json::array();
  for (const Ranking::Row& row : rows | std::views::take(kJsonRows)) {
    out.push_back({{"name", row.name}, {"self", row.self}, {"total", row.total}, {"hot_line", row.hot_line}});
    if (!row.compiled_unit.empty()) out.back()["compiled_unit"] = row.compiled_unit;
  }
  return out;
}

Json json_shares(const std::vector<Ranking::Row>& rows) {
  Json out = Json::array();
  for (const Ranking::Row& row : rows | std::views::take(kJsonRows))
    out.push_back({{"name", row.name}, {"total", row.total}});
  return out;
}

Json json_event(const Profile& profile, const OutputSettings& settings, Metric metric) {
  const bool weighted = profile.totals(metric).weight > 0;
  const Ranking ranking = rank(profile, settings, metric, weighted);
  const EventInfo* known = profile.info().find(metric);
  const EventInfo event = known != nullptr ? *known : EventInfo{};
  return {{"event", name_of(metric)},
          {"engine", to_utf8(event.engine)},
          {"fallback", to_utf8(event.fallback)},
          {"interval", event.interval},
          {"samples", ranking.samples},
          {"unit", weighted ? traits_of(metric).unit : "samples"},
          {"total", ranking.whole},
          {"methods", json_methods(ranking.methods)},
          {"classes", json_shares(ranking.classes)},
          {"labels", json_shares(ranking.labels)},
          {"threads", json_shares(ranking.threads)}};
}

Json json_latencies(const std::vector<Latency>& latencies) {
  Json out = Json::array();
  for (const Latency& one : latencies) {
    Json row = {{"name", one.name}, {"calls", one.totals.count}, {"total_ns", one.totals.weight}};
    for (size_t i = 0; i < Latency::kPercents.size() && !one.only_sums; ++i)
      row["p" + std::to_string(Latency::kPercents[i]) + "_ns"] = one.percentiles[i];
    if (!one.only_sums) row["max_ns"] = one.longest;
    out.push_back(std::move(row));
  }
  return out;
}

Json json_quality(const Quality& quality) {
  Json out = {{"attempted", quality.attempted},
              {"recorded", quality.recorded},
              {"lost", json_counts(quality.lost, record::kLossNames)},
              {"broken_stacks", json_counts(quality.broken, record::kBreakNames)}};
  for (const CounterTraits& counter : kCounters) out[counter.name] = quality.*counter.field;
  return out;
}

Json json_part(const SlowSpans::Part& part) {
  return {{"activity", kActivityNames[static_cast<size_t>(part.activity)]},
          {"subject", part.subject},
          {"site", part.site},
          {"holder", part.holder},
          {"text", part.text()},
          {"time_ns", part.ns}};
}

Json json_span(const Info& info, const SlowSpans::Span& span) {
  Json out = {{"name", span.name},
              {"labels", span.labels},
              {"trace_id", trace_id_text(span.sample.trace)},
              {"span_id", span_id_text(span.sample.trace)},
              {"start_ms", info.wall_time_of(span.sample) / 1'000'000},
              {"duration_ns", span.sample.weight}};
  for (const SlowSpans::Part& part : span.parts) out["parts"].push_back(json_part(part));
  return out;
}

}  // namespace

Json json_slow_spans(const SlowSpans& spans) {
  Json out = {{"text", spans.headline()},
              {"slower_than_ns", spans.least_ns},
              {"count", spans.slow.count},
              {"total_ns", spans.slow.weight},
              {"thinned_count", spans.part.quality().thinned_slow},
              {"typical_count", spans.typical.count},
              {"typical_total_ns", spans.typical.weight},
              {"reasons", Json::array()},
              {"slowest", Json::array()}};
  for (const SlowSpans::Reason& reason : spans.reasons) {
    out["reasons"].push_back(json_part(reason.part));
    out["reasons"].back()["count"] = reason.spans.count;
    out["reasons"].back()["slowest"] = reason.slowest;
  }
  for (const SlowSpans::Span& span : spans.slowest)
    out["slowest"].push_back(json_span(spans.part.info(), span));
  return out;
}

template <>
void write_as<Format::kJson>(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  const Info& info = profile.info();
  Json out = {{"profiler", to_utf8(info.profiler)},
              {"service", to_utf8(info.service)},
              {"pid", info.pid},
              {"jvm", to_utf8(info.jvm)},
              {"start_ms", info.start_wall_ns / 1'000'000},
              {"duration_ns", info.duration_ns}};
  for (const Metric metric : shown_metrics(profile, settings)) {
    out["events"].push_back(json_event(profile, settings, metric));
    if (metric == Metric::kTrace)
      out["events"].back()["latencies"] = json_latencies(latencies_of(profile, settings));
  }
  if (const auto spans = explain_slow_spans(profile, settings)) out["slow_spans"] = json_slow_spans(*spans);
  out.update(json_jvm_totals(profile.jvm_log()));
  out["quality"] = json_quality(profile.quality());
  out["warnings"] = quality_warnings(info, profile.quality());
  sink.write(json_text(out) + "\n");
}

}  // namespace belay::profile
