#include "agent/options/options.h"

#include "agent/plumbing/formatted.h"

namespace belay::options {
namespace {

template <size_t kCount>
std::string_view pick(const std::string_view (&names)[kCount], auto value) {  // NOLINT(*-avoid-c-arrays)
  const auto index = static_cast<size_t>(value);
  return index < kCount ? names[index] : "unknown";
}

}  // namespace

std::string_view name_of(Action action) {
  return pick({"none", "start", "resume", "stop", "dump", "status", "metrics", "list", "version"}, action);
}
std::string_view name_of(CpuEngine engine) { return pick({"auto", "perf", "ctimer", "itimer"}, engine); }
std::string_view name_of(LogLevel level) { return pick({"DEBUG", "INFO", "WARN", "ERROR", "NONE"}, level); }

std::string event_list() {
  std::string text = "Basic events:\n";
  for (const Metric metric : kEveryMetric) {
    // As in async-profiler, wall comes last, beside the timers.
    if (metric != Metric::kWall && metric != Metric::kCounter) text += formatted("  {}\n", name_of(metric));
  }
  return text + "  wall\n  itimer\n  ctimer\n";
}

OutputSettings merge_output(const OutputSettings& at_start, const OutputSettings& later) {
  OutputSettings merged = later;
  if (!later.format_given) {
    merged.format = at_start.format;
    merged.tree = at_start.tree;
    merged.format_given = at_start.format_given;
    merged.flat = at_start.flat;
    merged.traces = at_start.traces;
  }
  if (!later.total && !later.samples) {
    merged.total = at_start.total;
    merged.samples = at_start.samples;
  }
  for (bool OutputSettings::* style :
       {&OutputSettings::threads, &OutputSettings::simple, &OutputSettings::dot, &OutputSettings::norm,
        &OutputSettings::sig, &OutputSettings::ann, &OutputSettings::lib, &OutputSettings::lines,
        &OutputSettings::reverse, &OutputSettings::inverted, &OutputSettings::jfr_context}) {
    merged.*style = later.*style || at_start.*style;
  }
  if (!later.event) merged.event = at_start.event;
  if (later.include.empty()) merged.include = at_start.include;
  if (later.exclude.empty()) merged.exclude = at_start.exclude;
  if (later.title.empty()) merged.title = at_start.title;
  if (later.minwidth == 0) merged.minwidth = at_start.minwidth;
  return merged;
}

}  // namespace belay::options
