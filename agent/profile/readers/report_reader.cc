// The samples in Belay's HTML report. Its times are too coarse to select by, and are left out.

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/readers/readers.h"
#include "agent/profile/readers/report_data.h"
#include "agent/profile/readers/spelled_names.h"

namespace belay::profile {
namespace {

// After the frame types, as in views/stack_tree.h.
constexpr uint64_t kClassKind = static_cast<uint64_t>(FrameType::kAnyJava) + 1;
constexpr uint64_t kThreadKind = kClassKind + 1;

class ReportReader {
 public:
  ReportReader(Profile& profile, std::string_view json) : profile_(profile), data_(json) {}

  Result<Notes> read() {
    if (std::ranges::any_of(data_.events, [](const auto& event) { return event.contains("baselineRows"); }))
      return Error{"it is the report of a comparison. Name the two profiles that it was made from"};
    if (const Status placed = read_nodes(); !placed) return placed.error();
    read_threads_and_labels();
    Info info{.start_wall_ns = data_.members["startMs"].number() * 1'000'000,
              .duration_ns = data_.members["durationNs"].number(),
              .profiler = data_.members["profiler"].text()};
    for (ReportData::Members& event : data_.events) {
      const std::optional<Metric> metric = metric_named(event["name"].text());
      if (!metric && !data_.whole) continue;
      if (!metric)
        return Error{
            formatted("it has the event '{}', which this release does not know", event["name"].text())};
      const SampleTotals totals = read_rows(*metric, event["rows"].numbers);
      const uint64_t interval =
          traits_of(*metric).is_timer() && totals.count > 0 ? totals.weight / totals.count : 0;
      const bool shown = name_of(*metric) == data_.members["event"].text();
      info.events.insert(shown ? info.events.begin() : info.events.end(),
                         {.metric = *metric, .interval = interval});
    }
    if (total_ > INT64_MAX)
      return Error{formatted("its values add up to more than the limit of {}", INT64_MAX)};
    if (info.events.empty() || (!read_any_ && (skipped_ > 0 || !data_.whole)))
      return Error{"it is cut short or damaged, and lacks the stacks without which no sample can be read"};
    profile_.info().merge(info);
    for (const std::string& warning : data_.members["warnings"].texts)
      profile_.quality().note(printable(warning));
    profile_.quality().lose(record::Loss::kUnrecovered, skipped_);
    Notes notes;
    if (!data_.whole) notes.emplace_back("it is cut short or damaged; read what is whole");
    if (skipped_ > 0)
      notes.push_back(formatted("skipped {} whose stacks are missing", counted(skipped_, "sample")));
    return notes;
  }

 private:
  struct Node {
    StackId stack = 0;
    uint32_t depth = 0;
    std::optional<uint32_t> class_name;  // Among the names.
  };

  // Up to the first that refers to something missing.
  Status read_nodes() {
    const std::vector<uint64_t>& frames = data_.members["frames"].numbers;
    const std::vector<uint64_t>& nodes = data_.members["nodes"].numbers;
    DenseMap<std::array<uint64_t, 2>, std::optional<FrameId>> known;
    for (size_t id = 1; (2 * id) + 1 < nodes.size(); ++id) {
      const uint64_t back = nodes[2 * id];
      const uint64_t frame = nodes[(2 * id) + 1];
      if (back == 0 || back > id || frame >= frames.size() / 2 || frames[2 * frame] >= names_.size()) break;
      const uint64_t name = frames[2 * frame];
      const uint64_t kind = std::min(frames[(2 * frame) + 1], kThreadKind + 1);
      Node node = nodes_[id - back];
      if (kind == kClassKind) {
        node.class_name = static_cast<uint32_t>(name);
      } else if (kind != kThreadKind) {
        if (++node.depth > kMostFramesRead)
          return Error{"a stack is deeper than the limit of " + counted(kMostFramesRead, "frame")};
        std::optional<FrameId>& own = known[{name, kind}];
        const FrameType type = kind < kClassKind ? static_cast<FrameType>(kind) : FrameType::kNative;
        if (!own) own = profile_.intern(own_frame(profile_, names_[name], "", type));
        node.stack = profile_.intern(StackNode{node.stack, *own});
      }
      nodes_.push_back(node);
    }
    return Ok{};
  }

  void read_threads_and_labels() {
    for (std::string_view text : data_.members["threads"].texts) {
      text = text.size() < 2 ? "" : text.substr(1, text.size() - 2);  // Without its brackets.
      const size_t id_at = text.rfind("tid=");
      const uint32_t os_id = id_at == kNowhere ? record::kUnmountedThreads
                                               : to_integer<uint32_t>(text.substr(id_at + 4)).value_or(0);
      threads_.push_back(
          text.empty() ? 0 : profile_.adopt_thread(os_id, 0, text.substr(0, id_at == 0 ? 0 : id_at - 1)));
    }
    for (const ReportData::Values& set : data_.label_sets) {
      std::string labels;
      for (std::string_view text : set.texts) {
        labels.append(take_until(text, "=")).append(1, '\0');
        labels.append(text).append(1, '\0');
      }
      labels_.push_back(profile_.intern(labels));
    }
  }

  SampleTotals read_rows(Metric metric, const std::vector<uint64_t>& rows) {
    constexpr size_t kWidth = 7;  // Node, thread, label set, line, time, count, weight.
    DenseMap<std::array<uint64_t, 4>, SampleTotals> sums;
    for (size_t at = 0; at + kWidth <= rows.size(); at += kWidth) {
      total_ += __uint128_t{rows[at + 5]} + rows[at + 6];
      sums[{rows[at], rows[at + 1], rows[at + 2], rows[at + 3]}].add(
          SampleTotals{rows[at + 5], rows[at + 6]});
    }
    SampleTotals totals;
    DenseMap<uint32_t, StringId> classes;
    for (uint32_t i = 0; i < sums.size(); ++i) {
      const auto [node, thread, labels, line] = sums.key(i);
      const auto [count, weight] = sums.value(i);
      if (node >= nodes_.size()) skipped_ += count;
      if (node >= nodes_.size() || (count == 0 && weight == 0)) continue;
      Sample sample{.event = likely_event(profile_, metric, nodes_[node].stack),
                    .stack = with_line(nodes_[node].stack, line),
                    .thread = thread < threads_.size() ? threads_[thread] : 0,
                    .count = std::max<uint64_t>(count, 1),
                    .weight = weight,
                    .labels = labels < labels_.size() ? labels_[labels] : 0};
      if (const std::optional<uint32_t> name = nodes_[node].class_name) {
        if (classes[*name] == 0) classes[*name] = spelled_class(profile_, names_[*name], metric);
        sample.class_name = classes[*name];
      }
      if (sample.event == record::Event::kLive) sample.detail = weight / sample.count;  // JFR's only weight.
      profile_.add(sample);
      totals.add(sample);
      read_any_ = true;
    }
    return totals;
  }

  StackId with_line(StackId stack, uint64_t line) {
    if (stack == 0 || line == 0) return stack;
    const StackNode leaf = profile_.stacks()[stack];
    Frame frame = profile_.frames()[leaf.frame];
    frame.line = static_cast<uint32_t>(line);
    return profile_.intern(StackNode{leaf.caller, profile_.intern(frame)});
  }

  Profile& profile_;
  ReportData data_;
  const std::vector<std::string>& names_ = data_.members["names"].texts;
  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::vector<ThreadId> threads_;
  std::vector<StringId> labels_;
  __uint128_t total_ = 0;
  uint64_t skipped_ = 0;
  bool read_any_ = false;
};

}  // namespace

Result<Notes> read_report(Profile& profile, std::string_view page) {
  constexpr std::string_view kOpening = R"(<script id="data" type="application/json">)";
  const size_t start = page.find(kOpening);
  if (start == kNowhere)
    return Error{
        "it is a web page without the data of a report of Belay's. Convert the recording that it was made "
        "from"};
  page.remove_prefix(start + kOpening.size());
  return ReportReader(profile, take_until(page, "</script>")).read();
}

}  // namespace belay::profile
