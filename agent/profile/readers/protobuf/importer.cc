#include "agent/profile/readers/protobuf/importer.h"

#include <algorithm>
#include <ranges>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/encoding/protobuf_fields.h"
#include "agent/profile/readers/readers.h"
#include "agent/profile/readers/spelled_names.h"
#include "agent/profile/readers/unpack.h"

namespace belay::profile {
namespace {

// Other writers' names for sample types: Go's, Pyroscope's, jfrconv's, and async-profiler's engines.
constexpr auto kOtherTypeNames =
    std::to_array<std::pair<std::string_view, Metric>>({{"perf_events", Metric::kCpu},
                                                        {"ctimer", Metric::kCpu},
                                                        {"itimer", Metric::kCpu},
                                                        {"alloc_objects", Metric::kAlloc},
                                                        {"allocations", Metric::kAlloc},
                                                        {"alloc_in_new_tlab_objects", Metric::kAlloc},
                                                        {"alloc_in_new_tlab_bytes", Metric::kAlloc},
                                                        {"inuse_objects", Metric::kLive},
                                                        {"locks", Metric::kLock}});
constexpr auto kTimeUnits =
    std::to_array<std::pair<std::string_view, uint64_t>>({{"ns", 1},
                                                          {"nanoseconds", 1},
                                                          {"microseconds", 1000},
                                                          {"milliseconds", 1'000'000},
                                                          {"seconds", 1'000'000'000}});

std::optional<Metric> metric_of_type(std::string_view name) {
  for (const Metric metric : kEveryMetric) {
    const MetricTraits& traits = traits_of(metric);
    if (name == traits.name || name == traits.pprof_count || name == traits.pprof_weight) return metric;
  }
  const auto* other = std::ranges::find(kOtherTypeNames, name, &std::pair<std::string_view, Metric>::first);
  return other == kOtherTypeNames.end() ? std::nullopt : std::optional(other->second);
}

// Zero if it is no unit of the metric.
uint64_t scale_of_unit(Metric metric, std::string_view unit) {
  if (traits_of(metric).unit != "ns") return unit == traits_of(metric).unit ? 1 : 0;
  const auto* found = std::ranges::find(kTimeUnits, unit, &std::pair<std::string_view, uint64_t>::first);
  return found == kTimeUnits.end() ? 0 : found->second;
}

std::optional<uint64_t> hex_id(std::string_view text) {
  return text.size() == 16 ? to_integer(text, 16) : std::nullopt;
}

}  // namespace

// A few bytes can refer to a long name or to many frames, again and again.
Importer::Importer(Profile& profile, std::vector<std::string_view> strings, size_t file_bytes)
    : profile_(profile),
      strings_(std::move(strings)),
      allowance_(kUnpackedAllowance + (kMostExpansion * file_bytes)) {}

bool Importer::spend(uint64_t bytes) {
  if (bytes > allowance_)
    refuse(formatted("its stacks and names expand to more than the limit: {} and {} times its own size",
                     readable_size(kUnpackedAllowance), kMostExpansion));
  allowance_ -= std::min(bytes, allowance_);
  return !refused();
}

void Importer::refuse(std::string why) {
  if (!refused()) refusal_ = std::move(why);
}

std::optional<std::string_view> Importer::string(uint64_t index) const {
  return index < strings_.size() ? std::optional(strings_[index]) : std::nullopt;
}

std::optional<Measure> Importer::measure_of(const Fields& type, const Fields& period_type) {
  const std::optional<std::string_view> name = string(type.number(ValueTypeField::kType));
  const std::optional<std::string_view> unit = string(type.number(ValueTypeField::kUnit));
  if (!name || !unit) return std::nullopt;
  std::optional<Metric> metric = metric_of_type(*name);
  // Other writers count "samples" of whatever the period is of.
  if (*name == "samples" && !own_)
    metric =
        metric_of_type(string(period_type.number(ValueTypeField::kType)).value_or("")).value_or(Metric::kCpu);
  if (metric && (*unit == "count" || scale_of_unit(*metric, *unit) != 0)) {
    known_type_ = true;
    return Measure{*metric, scale_of_unit(*metric, *unit)};
  }
  if (unknown_types_.size() < 8)
    unknown_types_.push_back(formatted("{}/{}", name->substr(0, 64), unit->substr(0, 64)));
  return std::nullopt;
}

uint64_t Importer::period_of(Metric metric, const Fields& period_type, uint64_t period) const {
  const auto text = [&](ValueTypeField field) { return string(period_type.number(field)).value_or(""); };
  if (!traits_of(metric).is_timer() || metric_of_type(text(ValueTypeField::kType)) != metric) return 0;
  return period * scale_of_unit(metric, text(ValueTypeField::kUnit));
}

// The rest is routine, or is told again by what is read.
void Importer::take_statement(std::string_view line) {
  constexpr auto kRoutine =
      std::to_array<std::string_view>({"Event ", "Broken stacks: ", "Contained faults: 0", "CPU time sampled",
                                       "Allocation sampled", "Profiler's own use"});
  const bool routine =
      std::ranges::any_of(kRoutine, [&](std::string_view start) { return line.starts_with(start); });
  if (spend(line.size()) && !routine && !line.ends_with(", 0 lost"))
    profile_.quality().note(printable(to_utf8(line)));
}

void Importer::define_function(uint64_t id, uint64_t name, uint64_t file) {
  const std::optional<std::string_view> text = string(name);
  const std::string_view path = string(file).value_or("");
  if (!text || !spend(text->size() + path.size())) return;
  functions_[id] = own_ ? own_frame(profile_, *text, path, std::nullopt) : foreign_frame(profile_, *text);
}

void Importer::define_location(uint64_t id, uint64_t address, std::span<const std::string_view> lines) {
  std::vector<FrameId> frames;
  for (const std::string_view line : lines) {
    const auto function = functions_.find(Fields(line).number(LineField::kFunction));
    if (function == functions_.end()) return;
    Frame frame = function->second;
    if (const uint64_t number = Fields(line).number(LineField::kNumber); number - 1 < INT32_MAX)
      frame.line = static_cast<uint32_t>(number);
    frames.push_back(profile_.intern(frame));
  }
  if (lines.empty()) frames.push_back(profile_.intern(foreign_frame(profile_, formatted("{:#x}", address))));
  locations_[id] = std::move(frames);
}

std::optional<StackId> Importer::stack_of(std::span<const uint64_t> locations) {
  constexpr size_t kBytesOfAFrame = 32;
  StackId stack = 0;
  size_t depth = 0;
  for (const uint64_t id : std::views::reverse(locations)) {
    const auto location = locations_.find(id);
    if (location == locations_.end()) return std::nullopt;
    if (depth += location->second.size(); depth > kMostFramesRead)
      refuse("a stack is deeper than the limit of " + counted(kMostFramesRead, "frame"));
    if (!spend(location->second.size() * kBytesOfAFrame)) return std::nullopt;
    for (const FrameId frame : std::views::reverse(location->second))
      stack = profile_.intern(StackNode{stack, frame});
  }
  return stack;
}

bool Importer::take_known_tag(Sample& sample, Metric metric, const Tag& tag) {
  const EventTraits& event = traits_of(first_event_of(metric));
  const bool has_class =
      !event.jfr_field(JfrField::Holds::kClass).empty() || !traits_of(metric).has_classes();
  const auto* state = std::ranges::find(kStateTags, tag.text);
  if (has_class && tag.key == traits_of(metric).class_title) {
    sample.class_name = spelled_class(profile_, tag.text, metric);
  } else if ((tag.key == "state" || tag.key == "thread.state") && state != kStateTags.end()) {
    sample.state = static_cast<record::ThreadState>(state - kStateTags.begin());
  } else if (tag.key == "span_id" && hex_id(tag.text)) {
    sample.trace.span_id = hex_id(tag.text).value_or(0);
  } else if (tag.key == "trace_id" && hex_id(tag.text.substr(0, 16)) && hex_id(tag.text.substr(16))) {
    sample.trace.trace_high = hex_id(tag.text.substr(0, 16)).value_or(0);
    sample.trace.trace_low = hex_id(tag.text.substr(16)).value_or(0);
  } else {
    return false;
  }
  return true;
}

void Importer::describe(Sample& sample, Metric metric, std::span<const Tag> tags) {
  sample.event = first_event_of(metric);
  uint32_t os_id = 0;
  for (const Tag& tag : tags) {
    if (!spend(1 + tag.key.size() + tag.text.size())) return;
    if (tag.key == "tid" || tag.key == "thread.id") os_id = static_cast<uint32_t>(tag.number);
  }
  std::string_view name;
  std::string labels;
  for (const Tag& tag : tags) {
    const bool names_thread = tag.key == "thread" || tag.key == "thread.name";
    if (names_thread && os_id == 0 && tag.text == "virtual threads") os_id = record::kUnmountedThreads;
    if (names_thread && os_id != 0) {
      name = tag.text;
    } else if (!tag.text.empty() && !take_known_tag(sample, metric, tag)) {
      labels.append(tag.key).append(1, '\0').append(tag.text).append(1, '\0');
    }
  }
  sample.labels = profile_.intern(labels);
  const auto [thread, added] = threads_.try_emplace({os_id, name});
  if (added) thread->second = profile_.adopt_thread(os_id, 0, name);
  sample.thread = thread->second;
}

void Importer::add(Sample sample, std::optional<StackId> stack) {
  if (sample.count > INT64_MAX || sample.weight > INT64_MAX)
    refuse("it has negative values, as a comparison does, or values over the limit of 2^63");
  if (sums_.add(sample); sums_.count > INT64_MAX || sums_.weight > INT64_MAX)
    refuse(formatted("its values add up to more than the limit of {}", INT64_MAX));
  if (refused() || sample.count == 0) return;
  if (!stack) {
    skipped_ += sample.count;
    return;
  }
  sample.stack = *stack;
  sample.event = likely_event(profile_, metric_of(sample.event), sample.stack);
  if (sample.event == record::Event::kLive)
    sample.detail = sample.weight / sample.count;  // JFR's only weight.
  profile_.add(sample);
}

Result<Notes> Importer::finish(bool whole) {
  if (refused()) return Error{refusal_};
  const std::string unknown = "sample types that Belay does not read: " + joined(unknown_types_, ", ");
  if (!known_type_ && !unknown_types_.empty()) return Error{"it has only " + unknown};
  if (!known_type_ || (skipped_ == sums_.count && (skipped_ > 0 || !whole)))
    return Error{"it is cut short or damaged, and lacks the names without which no sample can be read"};
  Notes notes;
  if (!whole) notes.emplace_back("it is cut short or damaged; read what is whole");
  if (!unknown_types_.empty()) notes.push_back("left out " + unknown);
  if (skipped_ > 0)
    notes.push_back(formatted("skipped {} whose names are missing", counted(skipped_, "sample")));
  profile_.quality().lose(record::Loss::kUnrecovered, skipped_);
  return notes;
}

}  // namespace belay::profile
