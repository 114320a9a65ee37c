// The summary, for programs.

#include <ranges>

#include "agent/plumbing/text.h"
#include "agent/profile/views/ranking.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

constexpr size_t kJsonRows = 100;

template <typename Items, typename Spell>
std::string json_array(Items&& items, Spell spell) {
  std::string out;
  for (const auto& item : items) out += concat({out.empty() ? "" : ",", spell(item)});
  return concat({"[", out, "]"});
}

std::string json_member(std::string_view name, std::string_view value) {
  return concat({"\"", name, "\":", value});
}
std::string json_member(std::string_view name, uint64_t value) {
  return json_member(name, std::to_string(value));
}

std::string json_object(const std::vector<std::string>& members) {
  std::string text = json_array(members, std::identity());
  text.front() = '{';
  text.back() = '}';
  return text;
}

std::string json_counts(std::span<const uint64_t> counts, std::span<const std::string_view> names) {
  std::vector<std::string> members;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) members.push_back(json_member(names[i], counts[i]));
  }
  return json_object(members);
}

std::string json_event(const Profile& profile, const OutputSettings& settings, Metric metric) {
  const bool weighted = profile.totals(metric).weight > 0;
  const Ranking ranking = rank(profile, settings, metric, weighted);
  const EventInfo* known = profile.info().find(metric);
  const EventInfo event = known != nullptr ? *known : EventInfo{};
  const auto method = [](const Ranking::Row& row) {
    std::vector<std::string> members = {json_member("name", json_string(row.name)),
                                        json_member("self", row.self), json_member("total", row.total),
                                        json_member("hot_line", row.hot_line)};
    if (!row.compiled_unit.empty())
      members.push_back(json_member("compiled_unit", json_string(row.compiled_unit)));
    return json_object(members);
  };
  const auto share = [](const Ranking::Row& row) {
    return json_object({json_member("name", json_string(row.name)), json_member("total", row.total)});
  };
  return json_object(
      {json_member("event", json_string(traits_of(metric).name)),
       json_member("engine", json_string(event.engine)), json_member("fallback", json_string(event.fallback)),
       json_member("interval", event.interval), json_member("samples", ranking.samples),
       json_member("unit", json_string(weighted ? traits_of(metric).unit : "samples")),
       json_member("total", ranking.whole),
       json_member("methods", json_array(ranking.methods | std::views::take(kJsonRows), method)),
       json_member("classes", json_array(ranking.classes | std::views::take(kJsonRows), share)),
       json_member("labels", json_array(ranking.labels | std::views::take(kJsonRows), share)),
       json_member("threads", json_array(ranking.threads | std::views::take(kJsonRows), share))});
}

std::string json_quality(const Quality& quality) {
  return json_object({json_member("attempted", quality.attempted), json_member("recorded", quality.recorded),
                      json_member("lost", json_counts(quality.lost, record::kLossNames)),
                      json_member("broken_stacks", json_counts(quality.broken, record::kBreakNames)),
                      json_member("contained_faults", quality.contained_faults),
                      json_member("cpu_kernel_ns", quality.cpu_kernel_ns),
                      json_member("cpu_unsampled_ns", quality.cpu_unsampled_ns),
                      json_member("alloc_jvm_bytes", quality.alloc_jvm_bytes),
                      json_member("alloc_unsampled_bytes", quality.alloc_unsampled_bytes),
                      json_member("profiler_cpu_ns", quality.profiler_cpu_ns),
                      json_member("memory_bytes", quality.memory_bytes)});
}

}  // namespace

template <>
void write_as<Format::kJson>(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  const Info& info = profile.info();
  const auto event = [&](Metric metric) { return json_event(profile, settings, metric); };
  sink.write(json_object(
      {json_member("profiler", json_string(info.profiler)), json_member("service", json_string(info.service)),
       json_member("pid", info.pid), json_member("jvm", json_string(info.jvm)),
       json_member("start_ms", info.start_wall_ns / 1'000'000), json_member("duration_ns", info.duration_ns),
       json_member("events", json_array(shown_metrics(profile, settings), event)),
       json_member("quality", json_quality(profile.quality())),
       json_member("warnings", json_array(quality_warnings(info, profile.quality()), json_string))}));
  sink.write("\n");
}

}  // namespace belay::profile
