// The HTML report: the viewer's files, and the profile as JSON. viewer/data.js describes that JSON.

#include <algorithm>
#include <optional>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/model/span_index.h"
#include "agent/profile/views/stack_tree.h"
#include "agent/profile/writers/html_rows.h"
#include "agent/profile/writers/json_jvm.h"
#include "agent/profile/writers/json_spans.h"
#include "agent/profile/writers/json_text.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

// clang-format off
constexpr unsigned char kPage[] = {
#include "page.html.inc"
};
constexpr unsigned char kStyle[] = {
#include "style.css.inc"
};
// In an order in which each module follows those that it imports.
constexpr unsigned char kScripts[] = {
#include "data.js.inc"
#include "branch.js.inc"
#include "methods.js.inc"
#include "display.js.inc"
#include "flame.js.inc"
#include "tables.js.inc"
#include "tree.js.inc"
#include "calls.js.inc"
#include "jvm.js.inc"
#include "timeline.js.inc"
#include "pools.js.inc"
#include "menus.js.inc"
#include "spans.js.inc"
#include "empty.js.inc"
#include "state.js.inc"
#include "focus.js.inc"
#include "search.js.inc"
#include "captions.js.inc"
#include "main.js.inc"
};
// clang-format on

std::string_view text_of(std::span<const unsigned char> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Without its braces, so that arrays can follow.
std::string members_of(const Json& object) {
  const std::string text = json_text(object);
  return text.substr(1, text.size() - 2);
}

class PageWriter {
 public:
  PageWriter(const Profile& profile, const Comparison* comparison, const OutputSettings& settings,
             ByteSink& sink)
      : profile_(profile),
        comparison_(comparison),
        settings_(settings),
        sink_(sink),
        rows_{sink, comparison == nullptr},
        spans_(comparison == nullptr ? explain_slow_spans(profile, settings) : std::nullopt) {}

  void write() {
    std::string_view page = text_of(kPage);
    sink_.write(take_until(page, "/*STYLE*/"));
    sink_.write(text_of(kStyle));
    sink_.write(take_until(page, "/*DATA*/"));
    write_data();
    sink_.write(take_until(page, "/*SCRIPT*/"));
    // Joined into one module, the files need no imports.
    for (std::string_view scripts = text_of(kScripts); !scripts.empty();) {
      if (scripts.starts_with("import ")) {
        take_until(scripts, "\n");
        continue;
      }
      const size_t length = std::min(scripts.find("\nimport "), scripts.size() - 1) + 1;
      sink_.write(scripts.substr(0, length));
      scripts.remove_prefix(length);
    }
    sink_.write(page);
  }

 private:
  void write_data() {
    write_heading();
    if (spans_)
      sink_.write(",\n" + members_of({{"spans", json_slow_spans(*spans_)}, {"onlySlow", only_slow()}}));
    if (const Json jvm = json_jvm_timeline(profile_); !jvm.empty()) sink_.write(",\n" + members_of(jvm));
    write_events();
    const Spelling spelling(profile_, settings_);
    write_table("names", tree_.texts, json_text);
    write_table("threads", rows_.threads, json_text);
    write_table("labelSets", rows_.label_sets,
                [&](StringId text) { return json_text(spelling.of_labels(text)); });
    write_table("frames", tree_.frames, [](StackTree::ShownFrame frame) {
      return formatted("{},{}", frame.text, static_cast<uint32_t>(frame.kind));
    });
    write_stable_names();
    ArrayWriter nodes(sink_, "nodes");
    for (uint32_t id = 0; id < tree_.nodes.size(); ++id) {
      nodes.numbers(id - tree_.nodes[id].parent, tree_.nodes[id].frame);
    }
  }

  void write_stable_names() {
    ArrayWriter out(sink_, "stableNames");
    for (uint32_t i = 1; i < tree_.stable_texts.size(); ++i)
      out.numbers(tree_.stable_texts.key(i), tree_.stable_texts.value(i));
  }

  void write_heading() {
    const Info& info = profile_.info();
    const std::string_view untitled = comparison_ != nullptr ? "Comparison" : "Profile";
    sink_.write(members_of({{"title", to_utf8(settings_.title.empty() ? untitled : settings_.title)},
                            {"subject", comparison_ != nullptr ? comparison_->explain() : describe(info)},
                            {"profiler", to_utf8(info.profiler)},
                            {"event", name_of(chosen_metric(profile_, settings_))},
                            {"minwidth", settings_.minwidth},
                            {"startMs", info.start_wall_ns / 1'000'000},
                            {"durationNs", info.duration_ns},
                            {"buckets", kTimelineBuckets},
                            {"total", settings_.total ? 1 : 0},
                            {"reverse", settings_.reverse ? 1 : 0},
                            {"tree", settings_.tree ? 1 : 0},
                            {"inverted", settings_.inverted ? 1 : 0},
                            {"quality", quality_lines(info, profile_.quality())},
                            {"warnings", quality_warnings(info, profile_.quality())}}));
  }

  void write_events() {
    TreeBuilder builder(profile_, settings_, tree_);
    ArrayWriter events(sink_, "events");
    for (const Metric metric : every_metric(profile_, settings_)) {
      const bool weighted =
          comparison_ != nullptr ? comparison_->weighted(metric) : profile_.totals(metric).weight > 0;
      const bool empty = profile_.totals(metric).count == 0;
      events.item("{" + members_of({{"name", name_of(metric)},
                                    {"unit", weighted ? traits_of(metric).unit : ""},
                                    {"timer", traits_of(metric).is_timer()},
                                    {"classTitle", traits_of(metric).class_title},
                                    {"whyEmpty", empty ? why_empty(profile_, metric) : ""}}));
      write_rows("rows", profile_, builder, metric);
      if (spans_) write_rows_in_spans(builder, metric);
      if (comparison_ != nullptr) {
        sink_.write(formatted(",\"baselineScale\":{:.9f}", comparison_->scale(metric)));
        TreeBuilder earlier(comparison_->before, settings_, tree_);
        write_rows("baselineRows", comparison_->before, earlier, metric);
      }
      sink_.write("}");
    }
  }

  bool only_slow() const { return profile_.quality().slower_than_ns != 0; }

  void write_rows_in_spans(TreeBuilder& builder, Metric metric) {
    const Profile& slow = spans_->part;
    if (!only_slow()) write_rows("slowRows", slow, builder, metric);
    rows_.write("typicalRows", slow, builder, [&](const AddRow& add) {
      for (const record::Event event : kEveryEvent) {
        if (metric_of(event) == metric)
          slow.typical()[static_cast<size_t>(event)].for_each([&](const Sample& sample) { add(sample, {}); });
      }
    });
    SpanIndex listed;
    for (const SlowSpans::Span& span : spans_->slowest) listed.add(span.sample);
    listed.seal();
    rows_.write("spanRows", slow, builder, [&](const AddRow& add) {
      slow.for_each_sample(metric, [&](const Sample& sample) {
        listed.for_each_around(sample, [&](const SpanIndex::Entry& span) {
          add(sample, {static_cast<uint32_t>(span.number + 1)});
        });
      });
    });
  }

  void write_rows(std::string_view name, const Profile& profile, TreeBuilder& builder, Metric metric) {
    rows_.write(name, profile, builder, [&](const AddRow& add) { for_each_stretch(profile, metric, add); });
  }

  void write_table(std::string_view name, const auto& table, auto json_of) {
    ArrayWriter out(sink_, name);
    for (uint32_t id = 0; id < table.size(); ++id) out.item(json_of(table[id]));
  }

  const Profile& profile_;
  const Comparison* comparison_;
  const OutputSettings& settings_;
  ByteSink& sink_;
  RowWriter rows_;
  std::optional<SlowSpans> spans_;
  StackTree tree_;
};

}  // namespace

template <>
void write_as<Format::kFlameGraph>(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  PageWriter(profile, nullptr, settings, sink).write();
}

void write_html_diff(const Comparison& comparison, const OutputSettings& settings, ByteSink& sink) {
  PageWriter(comparison.after, &comparison, settings, sink).write();
}

}  // namespace belay::profile
