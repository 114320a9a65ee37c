#include "agent/options/selecting.h"

#include "agent/options/moments.h"
#include "agent/options/values.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::options {
namespace {

Error given_twice() { return {"it was given already. To compare two periods, use 'belay diff --baseline'"}; }

Status set_edge(std::optional<Moment>& edge, std::string_view value) {
  return edge ? given_twice() : assign(edge, parse_moment(value));
}

}  // namespace

Status set_from(Draft& draft, std::string_view value) {
  return set_edge(draft.options.selection.from, value);
}
Status set_to(Draft& draft, std::string_view value) { return set_edge(draft.options.selection.to, value); }

Status set_last(Draft& draft, std::string_view value) {
  uint64_t& last = draft.options.selection.last_ns;
  return last != 0 ? given_twice() : assign(last, parse_length(value));
}

Status add_thread(Draft& draft, std::string_view value) {
  draft.options.selection.threads.push_back(to_utf8(value));
  return Ok{};
}

Status add_label(Draft& draft, std::string_view value) {
  const size_t equals = value.find('=');
  if (equals == 0 || equals == kNowhere) return Error{"expected KEY=VALUE, or KEY=* for any value"};
  draft.options.selection.labels.emplace_back(to_utf8(value.substr(0, equals)),
                                              to_utf8(value.substr(equals + 1)));
  return Ok{};
}

Status set_slower_than(Draft& draft, std::string_view value) {
  uint64_t& least = draft.options.selection.slower_than_ns;
  if (least != 0) return Error{"it was given already"};
  const std::string text = lowercase(trimmed(value));
  const Result<uint64_t> length =
      text.ends_with("us") || text.ends_with("ns") ? parse_time(text) : parse_length(text);
  if (!length || *length == 0)
    return Error{"expected a time above zero with its unit, such as 500us, 200ms or 1.5s"};
  return assign(least, length);
}

void add_events_for_spans(Options& options) {
  if (options.selection.slower_than_ns == 0 || !options.starts() || !options.events.empty()) return;
  options.events = {Metric::kWall, Metric::kLock, Metric::kHolders, Metric::kPinned};
  options.interval_of(Metric::kWall) = 10 * kMillisecond;
}

bool selects_more_than_spans(const Selection& selection) {
  return selection.has_period() || selection.has_filters();
}

Status settle_selection(Options& options) {
  const Selection& selection = options.selection;
  if (selection.empty()) return Ok{};
  if (options.action == Action::kNone) options.action = Action::kDump;
  if (options.starts() && !selects_more_than_spans(selection)) return Ok{};
  if (options.action != Action::kDump && options.action != Action::kStop)
    return selection_unheeded(selection);
  if (selection.from && selection.last_ns != 0) return Error{"from and last exclude each other"};
  return Ok{};
}

Error selection_unheeded(const Selection& selection) {
  if (!selects_more_than_spans(selection))
    return {"slowerthan applies only to collect, run, start, resume, dump, stop, convert, diff and recover"};
  return {
      std::string(
          "from, to, last, thread and label choose among samples that were recorded, so they apply only to "
          "dump, stop, convert, diff and recover") +
      (selection.threads.empty() ? "" : ". To keep threads apart, use threads (-t)")};
}

}  // namespace belay::options
