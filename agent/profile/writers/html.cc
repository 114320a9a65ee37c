// The HTML report: the viewer's files, and the profile as JSON. viewer/data.js describes that JSON.

#include <algorithm>
#include <array>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/views/stack_tree.h"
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
#include "display.js.inc"
#include "flame.js.inc"
#include "tables.js.inc"
#include "timeline.js.inc"
#include "main.js.inc"
};
// clang-format on

constexpr uint32_t kTimelineBuckets = 200;
constexpr uint32_t kMostRowsHeld = 1U << 14;

std::string_view text_of(std::span<const unsigned char> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Without its braces, so that arrays can follow.
std::string members_of(const Json& object) {
  const std::string text = json_text(object);
  return text.substr(1, text.size() - 2);
}

// Writes a JSON array as it goes, and closes it when it leaves scope. As a Json, a profile's arrays would
// take many times its memory.
class ArrayWriter {
 public:
  ArrayWriter(ByteSink& sink, std::string_view opening) : sink_(sink) {
    sink_.write(formatted("{}[", opening));
  }
  ArrayWriter(const ArrayWriter&) = delete;
  ~ArrayWriter() { sink_.write("]"); }

  void item(std::string_view json) {
    sink_.write(std::exchange(separator_, ","));
    sink_.write(json);
  }
  void numbers(std::initializer_list<uint64_t> values) {
    for (const uint64_t value : values) item(std::to_string(value));
  }

 private:
  ByteSink& sink_;
  std::string_view separator_;
};

// Counts from one. Zero is for samples whose time is unknown.
uint32_t bucket_of(const Info& info, const Sample& sample) {
  if (sample.time == 0 || info.duration_ns == 0) return 0;
  const uint64_t elapsed = sample.time - std::min(sample.time, info.start_monotonic_ns);
  const uint64_t width = (info.duration_ns / kTimelineBuckets) + 1;
  return 1 + static_cast<uint32_t>(std::min<uint64_t>(elapsed / width, kTimelineBuckets - 1));
}

class DataWriter {
 public:
  DataWriter(const Profile& profile, const Baseline* baseline, const OutputSettings& settings, ByteSink& sink)
      : profile_(profile), baseline_(baseline), settings_(settings), sink_(sink) {}

  void write() {
    write_heading();
    write_events();
    write_strings(",\n\"names\":", tree_.texts);
    write_strings(",\n\"threads\":", threads_);
    {
      ArrayWriter sets(sink_, ",\n\"labelSets\":");
      const Spelling spelling(profile_, settings_);
      for (uint32_t id = 0; id < label_sets_.size(); ++id)
        sets.item(json_text(spelling.of_labels(label_sets_[id])));
    }
    {
      ArrayWriter frames(sink_, ",\n\"frames\":");
      for (uint32_t id = 0; id < tree_.frames.size(); ++id) {
        frames.numbers({tree_.frames[id].text, static_cast<uint32_t>(tree_.frames[id].kind)});
      }
    }
    ArrayWriter nodes(sink_, ",\n\"nodes\":");
    for (uint32_t id = 0; id < tree_.nodes.size(); ++id) {
      nodes.numbers({id - tree_.nodes[id].parent, tree_.nodes[id].frame});
    }
  }

 private:
  void write_heading() {
    const Info& info = profile_.info();
    const std::string_view untitled = baseline_ != nullptr ? "Comparison" : "Profile";
    sink_.write(members_of({{"title", to_utf8(settings_.title.empty() ? untitled : settings_.title)},
                            {"subject", baseline_ != nullptr ? baseline_->explain(profile_) : describe(info)},
                            {"profiler", to_utf8(info.profiler)},
                            {"event", name_of(chosen_metric(profile_, settings_))},
                            {"minwidth", settings_.minwidth},
                            {"startMs", info.start_wall_ns / 1'000'000},
                            {"durationNs", info.duration_ns},
                            {"buckets", kTimelineBuckets},
                            {"total", settings_.total ? 1 : 0},
                            {"reverse", settings_.reverse ? 1 : 0},
                            {"inverted", settings_.inverted ? 1 : 0},
                            {"quality", quality_lines(info, profile_.quality())},
                            {"warnings", quality_warnings(info, profile_.quality())}}));
  }

  void write_events() {
    TreeBuilder builder(profile_, settings_, tree_);
    ArrayWriter events(sink_, ",\n\"events\":");
    for (const Metric metric : every_metric(profile_, settings_)) {
      const bool weighted =
          baseline_ != nullptr ? baseline_->weighted(profile_, metric) : profile_.totals(metric).weight > 0;
      const bool empty = profile_.totals(metric).count == 0;
      events.item("{" + members_of({{"name", name_of(metric)},
                                    {"unit", weighted ? traits_of(metric).unit : ""},
                                    {"timer", traits_of(metric).is_timer()},
                                    {"whyEmpty", empty ? why_empty(profile_, metric) : ""}}));
      write_rows(",\n\"rows\":", profile_, builder, metric);
      if (baseline_ != nullptr) {
        sink_.write(formatted(",\"baselineScale\":{:.9f}", baseline_->scale(profile_, metric)));
        TreeBuilder earlier(baseline_->profile, settings_, tree_);
        write_rows(",\n\"baselineRows\":", baseline_->profile, earlier, metric);
      }
      sink_.write("}");
    }
  }

  // Equal rows are merged a batch at a time, which bounds memory. The viewer adds up the rest.
  void write_rows(std::string_view opening, const Profile& profile, TreeBuilder& builder, Metric metric) {
    struct Key {
      uint32_t node;
      uint32_t thread;
      uint32_t labels;
      uint32_t line;
      uint32_t bucket;
    };
    ArrayWriter out(sink_, opening);
    DenseMap<Key, Profile::Totals> rows;
    const auto drain = [&] {
      for (uint32_t i = 1; i < rows.size(); ++i) {
        const Key& key = rows.key(i);
        out.numbers({key.node, key.thread, key.labels, key.line, key.bucket, rows.value(i).count,
                     rows.value(i).weight});
      }
      rows = {};
    };
    std::vector<uint32_t> thread_ids(profile.threads().size());
    profile.for_each_sample(metric, [&](const Sample& sample) {
      const std::optional<uint32_t> node = builder.node_of(sample);
      if (!node) return;
      uint32_t& thread = thread_ids[sample.thread];
      if (thread == 0 && sample.thread != 0)
        thread = threads_.intern(builder.spelling().of_thread(sample.thread));
      const uint32_t line = profile.frames()[profile.stacks()[sample.stack].frame].line;
      const uint32_t labels = baseline_ == nullptr ? label_sets_.intern(sample.labels) : 0;
      rows[{*node, thread, labels, line, bucket_of(profile.info(), sample)}].add(sample);
      if (rows.size() == kMostRowsHeld) drain();
    });
    drain();
  }

  void write_strings(std::string_view opening, const StringTable& strings) {
    ArrayWriter out(sink_, opening);
    for (uint32_t i = 0; i < strings.size(); ++i) out.item(json_text(strings[i]));
  }

  const Profile& profile_;
  const Baseline* baseline_;
  const OutputSettings& settings_;
  ByteSink& sink_;
  StackTree tree_;
  StringTable threads_;
  Interner<StringId> label_sets_;
};

void write_page(const Profile& profile, const Baseline* baseline, const OutputSettings& settings,
                ByteSink& sink) {
  std::string_view page = text_of(kPage);
  sink.write(take_until(page, "/*STYLE*/"));
  sink.write(text_of(kStyle));
  sink.write(take_until(page, "/*DATA*/"));
  DataWriter(profile, baseline, settings, sink).write();
  sink.write(take_until(page, "/*SCRIPT*/"));
  // Joined into one module, the files need no imports.
  for (std::string_view scripts = text_of(kScripts); !scripts.empty();) {
    const std::string_view line = take_until(scripts, "\n");
    if (!line.starts_with("import ")) sink.write(formatted("{}\n", line));
  }
  sink.write(page);
}

}  // namespace

template <>
void write_as<Format::kFlameGraph>(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  write_page(profile, nullptr, settings, sink);
}

void write_html_diff(const Baseline& baseline, const Profile& profile, const OutputSettings& settings,
                     ByteSink& sink) {
  write_page(profile, &baseline, settings, sink);
}

}  // namespace belay::profile
