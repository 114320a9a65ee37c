#include "agent/options/narrowing.h"

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::options {
namespace {

Status set_window_edge(std::string& edge, std::string_view value) {
  value = trimmed(value);
  if (value.empty() || value == "*") return Error{"it needs the name of a native function"};
  if (!edge.empty() && edge != value) return Error{"it was given already"};
  edge = value;
  return Ok{};
}

}  // namespace

Status set_ttsp(Draft& draft, std::string_view /*value*/) {
  draft.options.window.ttsp = true;
  return Ok{};
}
Status set_begin(Draft& draft, std::string_view value) {
  return set_window_edge(draft.options.window.begin, value);
}
Status set_end(Draft& draft, std::string_view value) {
  return set_window_edge(draft.options.window.end, value);
}

// JMH spells it as a switch.
Status set_filter(Draft& draft, std::string_view value) {
  const std::string text = lowercase(trimmed(value));
  Narrowing& narrowing = draft.options.narrowing;
  if (text == "false") return Ok{};
  narrowing.to_threads = true;
  if (text == "true") return Ok{};
  for (const std::string_view range : pieces(text, ';')) {
    const size_t dash = range.find('-');
    const auto first = to_integer<uint32_t>(trimmed(range.substr(0, dash)));
    const auto last = dash == kNowhere ? first : to_integer<uint32_t>(trimmed(range.substr(dash + 1)));
    if (!first || !last || *first == 0 || *first > *last)
      return Error{
          "expected the kernel's ids of threads, and ranges, such as 4021;4030-4039. For names, use thread"};
    narrowing.ids.emplace_back(*first, *last);
  }
  if (narrowing.ids.size() <= Narrowing::kMostRanges) return Ok{};
  return Error{formatted("it takes at most {} ids and ranges", Narrowing::kMostRanges)};
}

// Any list was accepted before there were features, so a word that is not known is still only a warning.
Status set_features(Draft& draft, std::string_view value) {
  constexpr std::array kFields = {&Features::comptask, &Features::vtable, &Features::pcaddr};
  const std::vector<std::string_view> names = pieces(kFeatureNames, ' ');
  const std::string text = lowercase(value);
  for (const std::string_view word : pieces(text, '+')) {
    if (const auto found = std::ranges::find(names, trimmed(word)); found != names.end()) {
      draft.options.features.*kFields[found - names.begin()] = true;
    } else {
      draft.options.warnings.push_back(formatted("Feature '{}' has no effect; Belay has {}.{}", word,
                                                 joined(names, ", "), suggestion(word, names)));
    }
  }
  return Ok{};
}

Status settle_companions(Draft& draft) {
  Options& options = draft.options;
  if (!options.starts()) return Ok{};
  const WindowEdges& window = options.window;
  if (window.ttsp && (!window.begin.empty() || !window.end.empty()))
    return Error{"ttsp sets begin and end, so it cannot be given with them"};
  if (window.any()) draft.companions.push_back(Metric::kWindow);
  for (const Metric metric : draft.companions) {
    if (!options.has(metric)) options.events.push_back(metric);
  }
  if (!window.any() && (draft.nostop || options.has(Metric::kWindow)))
    return Error{formatted("{} needs ttsp, begin or end", draft.nostop ? "nostop" : "window")};
  options.narrowing.to_windows = window.any() && !draft.nostop;
  return Ok{};
}

}  // namespace belay::options
