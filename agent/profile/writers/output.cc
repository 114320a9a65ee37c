#include "agent/profile/writers/output.h"

#include <algorithm>
#include <array>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/views/counter_names.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

// By Format.
constexpr auto kWriters = []<size_t... kNumbers>(std::index_sequence<kNumbers...>) {
  return std::array{&write_as<static_cast<Format>(kNumbers)>...};
}(std::make_index_sequence<kFormats.size()>());

std::string processes_of(const Info& info) {
  constexpr size_t kMostNamed = 4;
  if (info.other_pids.empty()) return info.pid == 0 ? "" : formatted("pid {}", info.pid);
  if (info.other_pids.size() >= kMostNamed) return counted(info.other_pids.size() + 1, "JVM");
  std::string text = formatted("pids {}", info.pid);
  for (const uint32_t pid : info.other_pids) text += formatted(" {}", pid);
  return text;
}

Status check_event(const Profile& profile, const OutputSettings& settings) {
  const std::vector<Metric> held = profile.metrics();
  if (const std::string title = title_of(profile, Metric::kCounter);
      !settings.counter.empty() && title != settings.counter && title != name_of(Metric::kCounter)) {
    return Error{printable(formatted("The profile counts {}, not {}", title, settings.counter))};
  }
  if (!settings.event || held.empty() || std::ranges::find(held, *settings.event) != held.end()) return Ok{};
  return Error{formatted("The profile has no {} event; it has {}",
                         settings.event == Metric::kCounter && !settings.counter.empty()
                             ? printable(settings.counter)
                             : name_of(*settings.event),
                         list_of(held))};
}

Notes notes_for(const Profile& profile, const OutputSettings& settings) {
  const FormatTraits& format = traits_of(settings.format);
  Notes notes = format.shows_warnings ? Notes() : quality_warnings(profile.info(), profile.quality());
  const std::vector<Metric> held = profile.metrics();
  const Metric chosen = chosen_metric(profile, settings);
  const auto is_asked = [](Metric metric) {
    return !traits_of(metric).unasked && !traits_of(metric).companion;
  };
  if (format.holds_one_event && std::ranges::count_if(held, is_asked) > 1 && !settings.event) {
    notes.push_back(formatted("This format holds one event: wrote {}, of {}. Name an event to get another.",
                              name_of(chosen), list_of(held)));
  }
  const Profile::Totals totals = profile.totals(chosen);
  if (totals.count == 0 && !format.shows_warnings) notes.push_back(why_empty(profile, chosen));
  if (totals.count > 0 && totals.weight == 0 && settings.total) {
    notes.emplace_back("The input has no times or sizes, so the numbers are sample counts.");
  }
  return notes;
}

}  // namespace

std::string list_of(const std::vector<Metric>& metrics) {
  std::vector<std::string_view> names(metrics.size());
  std::ranges::transform(metrics, names.begin(), [](Metric metric) { return name_of(metric); });
  return names.empty() ? "none" : joined(names, ", ");
}

Metric chosen_metric(const Profile& profile, const OutputSettings& settings) {
  const std::vector<Metric> held = profile.metrics();
  return settings.event.value_or(held.empty() ? Metric::kCpu : held.front());
}

std::vector<Metric> every_metric(const Profile& profile, const OutputSettings& settings) {
  return profile.metrics().empty() ? std::vector{chosen_metric(profile, settings)} : profile.metrics();
}

std::vector<Metric> shown_metrics(const Profile& profile, const OutputSettings& settings) {
  return settings.event ? std::vector{*settings.event} : every_metric(profile, settings);
}

std::string describe(const Info& info) {
  std::vector<std::string> parts = {info.service, processes_of(info), info.jvm,
                                    info.duration_ns == 0 ? "" : readable_duration(recorded_ns(info))};
  std::erase(parts, "");
  return printable(joined(parts, ", "));
}

std::string why_empty(const Profile& profile, Metric metric) {
  if (profile.quality().filtered) return formatted("No {} samples match the selection.", name_of(metric));
  const std::string_view untold = traits_of(metric).snapshot_tells;
  const auto admits_it = [&](const std::string& note) { return note.find(untold) != kNowhere; };
  if (!untold.empty() && std::ranges::any_of(profile.quality().notes, admits_it))
    return formatted("No {} samples: the recording does not say {}.", name_of(metric), untold);
  const std::vector<std::string>& notes = profile.quality().notes;
  if (traits_of(metric).can_be_narrowed() && std::ranges::any_of(notes, Narrowing::is_note))
    return formatted("No {} samples were in the windows or threads that were asked for.", name_of(metric));
  const bool all_lost = profile.quality().recorded == 0 && profile.quality().lost_total() > 0;
  return formatted("No {} samples: {}.", printable(title_of(profile, metric)),
                   all_lost ? "every sample was lost" : traits_of(metric).why_empty);
}

Result<Notes> check_output(const Profile& profile, const OutputSettings& settings) {
  if (const Status usable = check_event(profile, settings); !usable) return usable.error();
  if (settings.format == Format::kJfr) {
    if (const Status fits = check_jfr_size(profile); !fits) return fits.error();
  }
  return notes_for(profile, settings);
}

Result<Notes> write_profile(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  Result<Notes> notes = check_output(profile, settings);
  if (!notes) return notes;
  kWriters[static_cast<size_t>(settings.format)](profile, settings, sink);
  if (const Status written = sink.flush(); !written) return written.error();
  return notes;
}

}  // namespace belay::profile
