// Every row of a comparison, for programs.

#include <algorithm>
#include <cmath>

#include "agent/profile/writers/diff/diff.h"
#include "agent/profile/writers/json_text.h"

namespace belay::profile {
namespace {

uint64_t json_amount(double amount) { return static_cast<uint64_t>(std::min(std::round(amount), 1e19)); }

Json json_side(const std::string& name, const Info& info) {
  return {{"name", to_utf8(name)}, {"recorded_ns", recorded_ns(info)}, {"runs", whole_runs(info).size()}};
}

Json json_change(const Change& change) {
  return {{"before", json_amount(change.total.before)},
          {"after", json_amount(change.total.after)},
          {"noise", json_amount(change.noise)},
          {"failed", change.failed}};
}

}  // namespace

void write_json_diff(const DiffReport& report, ByteSink& sink) {
  const Comparison& comparison = report.comparison;
  Json events = Json::array();
  bool failed = false;
  for (const EventChanges& event : report.events) {
    Json methods = Json::array();
    for (const Change& change : event.methods) {
      Json row = {{"name", change.name},
                  {"self_before", json_amount(change.self.before)},
                  {"self_after", json_amount(change.self.after)}};
      row.update(json_change(change));
      methods.push_back(std::move(row));
    }
    failed = failed || event.whole.failed || std::ranges::any_of(event.methods, &Change::failed);
    events.push_back({{"event", name_of(event.metric)},
                      {"unit", event.weighted ? traits_of(event.metric).unit : "samples"},
                      {"scale", comparison.scale(event.metric)},
                      {"total", json_change(event.whole)},
                      {"methods", std::move(methods)}});
  }
  const Json out = {{"before", json_side(comparison.before_name, comparison.before.info())},
                    {"after", json_side(comparison.after_name, comparison.after.info())},
                    {"scaling", kScalingNames[static_cast<size_t>(comparison.scaling())]},
                    {"fail_above", report.limit_percent ? Json(*report.limit_percent) : Json()},
                    {"failed", failed},
                    {"events", std::move(events)},
                    {"warnings", report.warnings}};
  sink.write(json_text(out) + "\n");
}

}  // namespace belay::profile
