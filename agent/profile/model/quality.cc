#include "agent/profile/model/quality.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "agent/plumbing/text.h"

namespace belay::profile {
namespace {

constexpr size_t kMostNotes = 64;
constexpr uint64_t kPercentWorthAWarning = 2;

// " (rings_full 3, memory_limit 1)", or nothing.
std::string reasons(std::span<const uint64_t> counts, std::span<const std::string_view> names) {
  std::string out;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) out += concat({out.empty() ? " (" : ", ", names[i], " ", std::to_string(counts[i])});
  }
  return out.empty() ? out : out + ")";
}

std::string engine_line(const EventInfo& event) {
  const MetricTraits& traits = traits_of(event.metric);
  std::string line =
      concat({"Event ", traits.name, ": ", event.engine.empty() ? "unknown engine" : event.engine});
  if (event.interval > 0) {
    line += event.metric == Metric::kLock ? ", waits from " : ", every ";
    line += readable_amount(event.interval, traits.unit);
  }
  return event.fallback.empty() ? line : concat({line, " (fallback: ", event.fallback, ")"});
}

std::string samples_line(const Quality& quality) {
  return concat({"Samples: ", std::to_string(quality.attempted), " attempted, ",
                 std::to_string(quality.recorded), " recorded, ", std::to_string(quality.lost_total()),
                 " lost", reasons(quality.lost, record::kLossNames)});
}

// What an audit found.
struct Audited {
  std::string_view what;
  std::string_view by;
  Metric metric;
  uint64_t whole;
  uint64_t unsampled;
};

std::vector<Audited> audits_of(const Quality& quality) {
  std::vector<Audited> audits = {
      {"CPU time", "kernel", Metric::kCpu, quality.cpu_kernel_ns, quality.cpu_unsampled_ns},
      {"Allocation", "JVM", Metric::kAlloc, quality.alloc_jvm_bytes, quality.alloc_unsampled_bytes}};
  std::erase_if(audits, [](const Audited& audit) { return audit.whole == 0; });
  return audits;
}

std::string coverage_line(const Audited& audit) {
  const uint64_t sampled = audit.whole - std::min(audit.whole, audit.unsampled);
  const auto tenths = std::lround(1000 * static_cast<double>(sampled) / static_cast<double>(audit.whole));
  return concat({audit.what, " sampled: ", std::to_string(tenths / 10), ".", std::to_string(tenths % 10),
                 "% of the ", audit.by, "'s ", readable_amount(audit.whole, traits_of(audit.metric).unit),
                 audit.unsampled == 0 ? "" : "; the rest is shown as [unsampled]"});
}

std::string broken_line(const Quality& quality) {
  return concat({"Broken stacks: ", std::to_string(quality.broken_total()),
                 reasons(quality.broken, record::kBreakNames)});
}

std::string faults_line(const Quality& quality) {
  const std::string line = "Contained faults: " + std::to_string(quality.contained_faults);
  return quality.fault.empty() ? line : concat({line, " (", quality.fault, ")"});
}

std::vector<std::string> with_notes(std::vector<std::string> lines, const Quality& quality) {
  lines.insert(lines.end(), quality.notes.begin(), quality.notes.end());
  for (std::string& line : lines) line = printable(line);
  return lines;
}

}  // namespace

void Quality::note(std::string_view text) {
  if (notes.size() < kMostNotes && std::ranges::find(notes, text) == notes.end()) notes.emplace_back(text);
}

uint64_t Quality::lost_total() const { return std::accumulate(lost.begin(), lost.end(), uint64_t{0}); }
uint64_t Quality::broken_total() const { return std::accumulate(broken.begin(), broken.end(), uint64_t{0}); }

std::vector<std::string> quality_lines(const Info& info, const Quality& quality) {
  std::vector<std::string> lines(info.events.size());
  std::ranges::transform(info.events, lines.begin(), engine_line);
  lines.insert(lines.end(), {samples_line(quality), broken_line(quality), faults_line(quality)});
  for (const Audited& audit : audits_of(quality)) lines.push_back(coverage_line(audit));
  if (quality.profiler_cpu_ns > 0 || quality.memory_bytes > 0) {
    lines.push_back(concat({"Profiler's own use: ", readable_duration(quality.profiler_cpu_ns), " of CPU, ",
                            readable_size(quality.memory_bytes), " of memory"}));
  }
  return with_notes(std::move(lines), quality);
}

std::vector<std::string> quality_warnings(const Info& info, const Quality& quality) {
  std::vector<std::string> lines;
  for (const EventInfo& event : info.events) {
    if (!event.fallback.empty()) lines.push_back(engine_line(event));
  }
  if (quality.lost_total() > 0) lines.push_back(samples_line(quality));
  if (quality.broken_total() * 100 > quality.recorded * kPercentWorthAWarning) {
    lines.push_back(broken_line(quality));
  }
  for (const Audited& audit : audits_of(quality)) {
    if (audit.unsampled * 100 > audit.whole * kPercentWorthAWarning) lines.push_back(coverage_line(audit));
  }
  if (quality.contained_faults > 0) lines.push_back(faults_line(quality));
  return with_notes(std::move(lines), quality);
}

std::string quality_text(const Info& info, const Quality& quality) {
  std::string text;
  for (const std::string& line : quality_lines(info, quality)) text += line + "\n";
  return text;
}

std::string quality_metrics(const Quality& quality) {
  std::string text;
  const auto put = [&](std::string_view name, uint64_t value) {
    text += concat({name, " ", std::to_string(value), "\n"});
  };
  put("samples_total", quality.attempted);
  put("samples_skipped_total", quality.lost_total());
  put("calltracestorage_overflows_total", quality.lost[static_cast<size_t>(record::Loss::kMemoryLimit)]);
  put("samples_attempted_total", quality.attempted);
  put("samples_recorded_total", quality.recorded);
  put("samples_lost_total", quality.lost_total());
  for (size_t i = 0; i < quality.lost.size(); ++i) {
    put(concat({"samples_lost_", record::kLossNames[i], "_total"}), quality.lost[i]);
  }
  put("broken_stacks_total", quality.broken_total());
  for (size_t i = 0; i < quality.broken.size(); ++i) {
    put(concat({"broken_stacks_", record::kBreakNames[i], "_total"}), quality.broken[i]);
  }
  put("contained_faults_total", quality.contained_faults);
  put("cpu_kernel_ms", quality.cpu_kernel_ns / 1'000'000);
  put("cpu_unsampled_ms", quality.cpu_unsampled_ns / 1'000'000);
  put("alloc_jvm_bytes", quality.alloc_jvm_bytes);
  put("alloc_unsampled_bytes", quality.alloc_unsampled_bytes);
  put("profiler_cpu_ms", quality.profiler_cpu_ns / 1'000'000);
  put("mem_total_kb", quality.memory_bytes / 1024);
  return text;
}

}  // namespace belay::profile
