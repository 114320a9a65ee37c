#include "agent/profile/model/quality.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::profile {
namespace {

constexpr size_t kMostNotes = 64;
constexpr uint64_t kPercentWorthAWarning = 2;

// " (rings_full 3, memory_limit 1)", or nothing.
std::string reasons(std::span<const uint64_t> counts, std::span<const std::string_view> names) {
  std::vector<std::string> found;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) found.push_back(formatted("{} {}", names[i], counts[i]));
  }
  return found.empty() ? "" : formatted(" ({})", joined(found, ", "));
}

std::string engine_line(const EventInfo& event) {
  const MetricTraits& traits = traits_of(event.metric);
  std::string line =
      formatted("Event {}: {}", traits.name, event.engine.empty() ? "unknown engine" : event.engine);
  if (event.interval > 0) {
    const std::string_view from =
        event.metric == Metric::kSpan || event.metric == Metric::kTrace || traits.companion ? ", from "
                                                                                            : ", waits from ";
    line += traits.interval == MetricTraits::Interval::kThreshold ? from : ", every ";
    line += readable_amount(event.interval, traits.unit);
  }
  return event.fallback.empty() ? line : formatted("{} (fallback: {})", line, event.fallback);
}

// What an audit found.
struct Audited {
  std::string_view what;
  std::string_view by;
  Metric metric;
  uint64_t whole;
  uint64_t unsampled;
};

std::string coverage_line(const Audited& audit) {
  const uint64_t sampled = audit.whole - std::min(audit.whole, audit.unsampled);
  return formatted("{} sampled: {} of the {}'s {}{}", audit.what, percent(sampled, audit.whole, 1), audit.by,
                   readable_amount(audit.whole, traits_of(audit.metric).unit),
                   audit.unsampled == 0 ? "" : "; the rest is shown as [unsampled]");
}

// A line for each fact, or only for those that are amiss.
std::vector<std::string> statement(const Info& info, const Quality& quality, bool only_amiss) {
  std::vector<std::string> lines;
  const auto say = [&](bool amiss, std::string_view line) {
    if (amiss || !only_amiss) lines.push_back(printable(line));
  };
  if (info.ending) say(true, ending_text(*info.ending));
  for (const EventInfo& event : info.events) say(!event.fallback.empty(), engine_line(event));
  say(quality.lost_total() > 0,
      formatted("Samples: {} attempted, {} recorded, {} lost{}", quality.attempted, quality.recorded,
                quality.lost_total(), reasons(quality.lost, record::kLossNames)));
  say(quality.broken_total() * 100 > quality.recorded * kPercentWorthAWarning,
      formatted("Broken stacks: {}{}", quality.broken_total(), reasons(quality.broken, record::kBreakNames)));
  std::string faults = formatted("Contained faults: {}", quality.contained_faults);
  if (!quality.fault.empty()) faults += formatted(" ({})", quality.fault);
  say(false, faults);  // As a warning it follows the audits.
  for (const Audited& audit :
       {Audited{"CPU time", "kernel", Metric::kCpu, quality.cpu_kernel_ns, quality.cpu_unsampled_ns},
        Audited{"Allocation", "JVM", Metric::kAlloc, quality.alloc_jvm_bytes,
                quality.alloc_unsampled_bytes}}) {
    if (audit.whole > 0)
      say(audit.unsampled * 100 > audit.whole * kPercentWorthAWarning, coverage_line(audit));
  }
  if (only_amiss) say(quality.contained_faults > 0, faults);
  if (quality.spans_superseded > 0)
    say(false,
        formatted("Spans whose thread started another before they ended: {}", quality.spans_superseded));
  if (quality.spans_cut > 0)
    say(true, formatted("Spans with a name, label or id that was cut or dropped: {}", quality.spans_cut));
  if (quality.contexts_refused > 0)
    say(true, formatted("Spans and scopes whose labels were left out for lack of room: {}",
                        quality.contexts_refused));
  if (quality.profiler_cpu_ns > 0 || quality.memory_bytes > 0) {
    say(false, formatted("Profiler's own use: {} of CPU, {} of memory",
                         readable_duration(quality.profiler_cpu_ns), readable_size(quality.memory_bytes)));
  }
  for (const std::string& note : quality.notes) say(true, note);
  return lines;
}

}  // namespace

void Quality::note(std::string_view text) {
  if (notes.size() < kMostNotes && std::ranges::find(notes, text) == notes.end()) notes.emplace_back(text);
}

void Quality::merge(const Quality& other) {
  attempted += other.attempted;
  std::ranges::transform(lost, other.lost, lost.begin(), std::plus());
  std::ranges::transform(broken, other.broken, broken.begin(), std::plus());
  for (const CounterTraits& counter : kCounters) {
    uint64_t& own = this->*counter.field;
    const uint64_t more = other.*counter.field;
    own = counter.kind == CounterTraits::Kind::kLevel ? std::max(own, more) : own + more;
  }
  if (!other.fault.empty()) fault = other.fault;
  for (const std::string& text : other.notes) note(text);
}

uint64_t Quality::lost_total() const { return std::accumulate(lost.begin(), lost.end(), uint64_t{0}); }
uint64_t Quality::broken_total() const { return std::accumulate(broken.begin(), broken.end(), uint64_t{0}); }

std::vector<std::string> quality_lines(const Info& info, const Quality& quality) {
  return statement(info, quality, false);
}

std::vector<std::string> quality_warnings(const Info& info, const Quality& quality) {
  return statement(info, quality, true);
}

std::string quality_text(const Info& info, const Quality& quality) {
  return joined(quality_lines(info, quality), "\n") + "\n";
}

std::string quality_metrics(const Quality& quality) {
  std::string text;
  const auto put = [&](std::string_view name, uint64_t value) { text += formatted("{} {}\n", name, value); };
  put("samples_total", quality.attempted);
  put("samples_skipped_total", quality.lost_total());
  put("calltracestorage_overflows_total", quality.lost[static_cast<size_t>(record::Loss::kMemoryLimit)]);
  put("samples_attempted_total", quality.attempted);
  put("samples_recorded_total", quality.recorded);
  put("samples_lost_total", quality.lost_total());
  for (size_t i = 0; i < quality.lost.size(); ++i) {
    put(formatted("samples_lost_{}_total", record::kLossNames[i]), quality.lost[i]);
  }
  put("broken_stacks_total", quality.broken_total());
  for (size_t i = 0; i < quality.broken.size(); ++i) {
    put(formatted("broken_stacks_{}_total", record::kBreakNames[i]), quality.broken[i]);
  }
  for (const CounterTraits& counter : kCounters)
    put(counter.metrics_name, quality.*counter.field / counter.metrics_divisor);
  return text;
}

}  // namespace belay::profile
