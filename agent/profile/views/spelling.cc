#include "agent/profile/views/spelling.h"

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/profile/symbols/names.h"

namespace belay::profile {
namespace {

std::string with_dots(std::string_view name) {
  std::string out(name);
  std::ranges::replace(out, '/', '.');
  return out;
}

// The whole name, with an optional * at either end.
bool matches(std::string_view pattern, std::string_view name) {
  const bool any_start = pattern.starts_with('*');
  if (any_start) pattern.remove_prefix(1);
  const bool any_end = pattern.ends_with('*');
  if (any_end) pattern.remove_suffix(1);
  if (any_start) return any_end ? name.find(pattern) != std::string_view::npos : name.ends_with(pattern);
  return any_end ? name.starts_with(pattern) : name == pattern;
}

}  // namespace

std::string span_id_text(const TraceIds& ids) {
  return ids.span_id == 0 ? "" : formatted("{:016x}", ids.span_id);
}

std::string trace_id_text(const TraceIds& ids) {
  return (ids.trace_high | ids.trace_low) == 0 ? ""
                                               : formatted("{:016x}{:016x}", ids.trace_high, ids.trace_low);
}

Spelling::Spelling(const Profile& profile, const OutputSettings& settings)
    : profile_(profile),
      settings_(settings),
      dotted_(settings.dot || !traits_of(settings.format).keeps_slashes),
      stable_(settings.norm || traits_of(settings.format).stable_names) {}

std::string Spelling::owner_name(std::string_view name, bool dotted) const {
  if (settings_.simple) name.remove_prefix(name.rfind('/') + 1);
  return dotted ? with_dots(name) : std::string(name);
}

std::string Spelling::of_function(FunctionId id) const {
  if (id == 0) return "[no_Java_frame]";
  const Function& function = profile_.functions()[id];
  const std::string_view owner = profile_.strings()[function.owner];
  const std::string_view name = profile_.strings()[function.name];
  std::string signature(settings_.sig ? profile_.strings()[function.signature] : "");
  std::ranges::replace(signature, ';', '|');
  if (function.origin == Origin::kProblem) return formatted("[{}]", name);
  const bool native = function.origin == Origin::kNative;
  if (owner.empty() || (native && !settings_.lib)) return formatted("{}{}", name, signature);
  if (native) return formatted("{}`{}{}", owner, name, signature);
  return formatted("{}.{}{}", owner_name(stable_ ? stable_class_name(owner) : owner, dotted_), name,
                   signature);
}

std::string Spelling::of_frame(FrameId id) const {
  const Frame& frame = profile_.frames()[id];
  std::string name = of_function(frame.function);
  if (settings_.lines && frame.line != 0) name += formatted(":{}", frame.line);
  const bool had_suffix =
      settings_.format == Format::kCollapsed && profile_.functions()[frame.function].origin == Origin::kText;
  if ((settings_.ann && id != 0) || had_suffix || frame.type == FrameType::kKernel) {
    name += kFrameSuffixes[static_cast<size_t>(frame.type)];
  }
  return name;
}

std::string Spelling::of_class(StringId name, Metric metric) const {
  const std::string_view stored = profile_.strings()[name];
  if (!traits_of(metric).has_classes()) return std::string(stored);
  const bool suffixed = settings_.format == Format::kCollapsed && !settings_.dot;
  return owner_name(source_class_name(stable_ ? stable_class_name(stored) : stored), true) +
         (suffixed ? "_[i]" : "");
}

std::string Spelling::of_thread(ThreadId id) const {
  const Thread& thread = profile_.threads()[id];
  if (thread.os_id == record::kUnmountedThreads) return formatted("[{}]", profile_.strings()[thread.name]);
  return formatted("[{}{}tid={}]", profile_.strings()[thread.name], thread.name == 0 ? "" : " ",
                   thread.os_id);
}

std::vector<std::string> Spelling::of_labels(StringId labels) const {
  std::vector<std::string> texts;
  for (const auto& [key, value] : parse_labels(profile_.strings()[labels]))
    texts.push_back(formatted("{}={}", key, value));
  return texts;
}

unsigned Spelling::match(std::string_view name) const {
  const std::string dotted = with_dots(name);
  const auto hit = [&](const std::string& pattern) { return matches(with_dots(pattern), dotted); };
  return kKnown | (std::ranges::any_of(settings_.include, hit) ? kIncluded : 0) |
         (std::ranges::any_of(settings_.exclude, hit) ? kExcluded : 0);
}

bool Spelling::admits(const Sample& sample) {
  if (settings_.include.empty() && settings_.exclude.empty()) return true;
  if (sample.event == record::Event::kSpan) return true;  // It has no stack, and other samples depend on it.
  if (traits_of(metric_of(sample.event)).companion) return true;
  frame_matches_.resize(profile_.frames().size());
  unsigned found = 0;
  if (settings_.threads) found |= match(of_thread(sample.thread));
  if (sample.class_name != 0) found |= match(of_class(sample.class_name, metric_of(sample.event)));
  for_each_shown_frame(profile_, sample.stack, [&](FrameId frame) {
    if (frame_matches_[frame] == 0) frame_matches_[frame] = static_cast<uint8_t>(match(of_frame(frame)));
    found |= frame_matches_[frame];
  });
  return (found & kExcluded) == 0 && (settings_.include.empty() || (found & kIncluded) != 0);
}

}  // namespace belay::profile
