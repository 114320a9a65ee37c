#include "agent/profile/writers/output.h"

#include <algorithm>
#include <array>

#include "agent/plumbing/text.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

struct Writer {
  void (*write)(const Profile&, const OutputSettings&, ByteSink&);
  bool holds_one_event;
  bool shows_warnings;  // To a person who reads the output.
};

// By Format.
constexpr std::array<Writer, 8> kWriters = {{
    {write_summary, false, true},
    {write_text, true, true},
    {write_collapsed, true, false},
    {write_html, false, false},
    {write_jfr, false, false},
    {write_pprof, false, false},
    {write_otlp, false, false},
    {write_json, false, false},
}};

std::string list_of(const std::vector<Metric>& metrics) {
  std::string names;
  for (const Metric metric : metrics) names += concat({names.empty() ? "" : ", ", traits_of(metric).name});
  return names.empty() ? "none" : names;
}

Status check_event(const Profile& profile, const OutputSettings& settings) {
  const std::vector<Metric> held = profile.metrics();
  if (!settings.event || held.empty() || std::ranges::find(held, *settings.event) != held.end()) return Ok{};
  return Error{
      concat({"The profile has no ", traits_of(*settings.event).name, " event; it has ", list_of(held)})};
}

Notes notes_for(const Profile& profile, const OutputSettings& settings, const Writer& writer) {
  Notes notes = writer.shows_warnings ? Notes() : quality_warnings(profile.info(), profile.quality());
  const std::vector<Metric> held = profile.metrics();
  const Metric chosen = chosen_metric(profile, settings);
  if (writer.holds_one_event && held.size() > 1 && !settings.event) {
    notes.push_back(concat({"This format holds one event: wrote ", traits_of(chosen).name, ", of ",
                            list_of(held), ". Name an event to get another."}));
  }
  const Profile::Totals totals = profile.totals(chosen);
  if (totals.count == 0 && !writer.shows_warnings) notes.push_back(why_empty(profile, chosen));
  if (totals.count > 0 && totals.weight == 0 && settings.total) {
    notes.emplace_back("The input has no times or sizes, so the numbers are sample counts.");
  }
  return notes;
}

bool both_have_a_length(const Profile& one, const Profile& other) {
  return one.info().duration_ns > 0 && other.info().duration_ns > 0;
}

}  // namespace

Metric chosen_metric(const Profile& profile, const OutputSettings& settings) {
  const std::vector<Metric> held = profile.metrics();
  return settings.event.value_or(held.empty() ? Metric::kCpu : held.front());
}

std::vector<Metric> shown_metrics(const Profile& profile, const OutputSettings& settings) {
  if (settings.event || profile.metrics().empty()) return {chosen_metric(profile, settings)};
  return profile.metrics();
}

std::string describe(const Info& info) {
  std::string line;
  for (const std::string& part :
       {info.service, info.pid == 0 ? "" : "pid " + std::to_string(info.pid), info.jvm,
        info.duration_ns == 0 ? "" : readable_duration(info.duration_ns)}) {
    if (!part.empty()) line += concat({line.empty() ? "" : ", ", part});
  }
  return printable(line);
}

std::string why_empty(const Profile& profile, Metric metric) {
  // By Metric.
  constexpr std::array<std::string_view, kMetrics.size()> kCauses = {
      "the process was idle, or the recording was too short for the interval",
      "the recording was shorter than the interval",
      "less was allocated than the sampling interval",
      "none of the sampled objects is still reachable",
      "no thread waited for a lock as long as the threshold",
      "no thread was found waiting for a lock"};
  const bool all_lost = profile.quality().recorded == 0 && profile.quality().lost_total() > 0;
  return concat({"No ", traits_of(metric).name, " samples: ",
                 all_lost ? "every sample was lost" : kCauses[static_cast<size_t>(metric)], "."});
}

bool Baseline::weighted(const Profile& later, Metric metric) const {
  const auto has_weights = [](const Profile::Totals& totals) {
    return totals.weight > 0 || totals.count == 0;
  };
  return has_weights(profile.totals(metric)) && has_weights(later.totals(metric));
}

double Baseline::scale(const Profile& later, Metric metric) const {
  const auto ratio = [](uint64_t to, uint64_t from) {
    return from == 0 ? 1 : static_cast<double>(to) / static_cast<double>(from);
  };
  if (!both_have_a_length(profile, later))
    return ratio(later.totals(metric).count, profile.totals(metric).count);
  // Live objects are a state, and do not pile up with time as the other events do.
  return metric == Metric::kLive ? 1 : ratio(later.info().duration_ns, profile.info().duration_ns);
}

std::string Baseline::explain(const Profile& later) const {
  if (!both_have_a_length(profile, later))
    return "The earlier profile is scaled to the same number of samples.";
  return concat({"The earlier profile (", readable_duration(profile.info().duration_ns),
                 ") is scaled to the length of the later (", readable_duration(later.info().duration_ns),
                 ")."});
}

Result<Notes> write_profile(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  if (const Status usable = check_event(profile, settings); !usable) return usable.error();
  if (settings.format == Format::kJfr) {
    if (const Status fits = check_jfr_size(profile); !fits) return fits.error();
  }
  const Writer& writer = kWriters[static_cast<size_t>(settings.format)];
  writer.write(profile, settings, sink);
  if (const Status written = sink.flush(); !written) return written.error();
  return notes_for(profile, settings, writer);
}

Result<Notes> write_diff(const Profile& before, const Profile& after, const OutputSettings& settings,
                         ByteSink& sink) {
  if (settings.format != Format::kSummary && settings.format != Format::kFlameGraph) {
    return Error{"A comparison can be written as a summary or as a flame graph"};
  }
  Notes notes;
  for (const Profile* profile : {&before, &after}) {
    if (const Status usable = check_event(*profile, settings); !usable) return usable.error();
    for (const std::string& warning : quality_warnings(profile->info(), profile->quality())) {
      notes.push_back(concat({profile == &before ? "Earlier profile: " : "Later profile: ", warning}));
    }
  }
  const std::vector<Metric> earlier = before.metrics();
  const std::vector<Metric> later = after.metrics();
  if (std::ranges::find_first_of(earlier, later) == earlier.end()) {
    return Error{
        concat({"The profiles have no event in common: ", list_of(earlier), " against ", list_of(later)})};
  }
  OutputSettings stable = settings;
  stable.norm = true;
  (settings.format == Format::kSummary ? write_summary_diff : write_html_diff)({before}, after, stable, sink);
  if (const Status written = sink.flush(); !written) return written.error();
  return notes;
}

}  // namespace belay::profile
