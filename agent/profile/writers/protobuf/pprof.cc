// perftools.profiles.Profile, gzipped. Each event has two sample types of its own: a count and a weight.

#include "agent/profile/encoding/gzip.h"
#include "agent/profile/writers/protobuf/code_tables.h"
#include "agent/profile/writers/protobuf/message.h"
#include "agent/profile/writers/writers.h"

#include <algorithm>
#include <ranges>

namespace belay::profile {
namespace {

namespace pb = pprof::pb;

// libdeflate cannot stream, so the output is a series of gzip members.
constexpr size_t kMemberBytes = size_t{512} << 10;

class PprofWriter {
 public:
  PprofWriter(const Profile& profile, const OutputSettings& settings, const Excerpt* excerpt, Emit emit)
      : profile_(profile),
        is_excerpt_(excerpt != nullptr),
        emit_(std::move(emit)),
        tables_(profile, settings, excerpt) {}

  void write(const std::vector<Metric>& metrics, Metric shown) {
    for (size_t i = 0; i < metrics.size(); ++i) write_event(metrics[i], 2 * i, 2 * metrics.size());
    write_description(shown);
    write_tables();
  }

 private:
  uint32_t string(std::string_view text) { return tables_.strings.intern(text); }

  void put(const Message& fields) { emit_(fields); }
  void put(auto field, const Message& child) { put(Message().child(field, child)); }

  void write_event(Metric metric, size_t column, size_t columns) {
    put(pb::Table::kSampleType, tables_.value_type(traits_of(metric).pprof_count, "count"));
    put(pb::Table::kSampleType, tables_.value_type(traits_of(metric).pprof_weight, long_unit(metric)));
    const auto write_sample = [&](const Sample& sample) {
      std::vector<uint64_t> values(columns);
      values[column] = sample.count;
      values[column + 1] = sample.weight;
      Message out;
      out.numbers(pb::Sample::kLocations, tables_.locations_of(tables_.path_of(sample)))
          .numbers(pb::Sample::kValues, values);
      add_labels(out, sample);
      put(pb::Table::kSample, out);
    };
    DenseMap<std::array<uint32_t, 5>, Profile::Totals> sums;
    tables_.for_each_sample(metric, [&](const Sample& one) {
      // Few samples have the same ids, and their sums would take more memory than the profile.
      if (!span_id_text(one.trace).empty() || !trace_id_text(one.trace).empty()) return write_sample(one);
      sums[{one.stack, one.thread, one.class_name, one.labels, static_cast<uint32_t>(one.state)}].add(one);
    });
    for (uint32_t i = 0; i < sums.size(); ++i) {
      const auto [stack, thread, class_name, labels, state] = sums.key(i);
      const Sample sum{.event = first_event_of(metric),
                       .state = static_cast<record::ThreadState>(state),
                       .stack = stack,
                       .thread = thread,
                       .class_name = class_name,
                       .count = sums.value(i).count,
                       .weight = sums.value(i).weight,
                       .labels = labels};
      if (sum.count != 0) write_sample(sum);
    }
  }

  void add_labels(Message& out, const Sample& sum) {
    const auto add = [&](std::string_view key, auto field, uint64_t value) {
      if (value != 0)
        out.child(pb::Sample::kLabel, Message().number(pb::Label::kKey, string(key)).number(field, value));
    };
    auto texts = tables_.texts_of(sum, "thread", "state");
    // Pyroscope knows span_id, and would make a series of each value of any other label.
    for (auto& id : {std::pair<std::string_view, std::string>("span_id", span_id_text(sum.trace)),
                     {"trace_id", is_excerpt_ ? "" : trace_id_text(sum.trace)}}) {
      if (std::ranges::count(std::views::keys(texts), id.first) == 0) texts.push_back(id);
    }
    for (const auto& [key, text] : texts) add(key, pb::Label::kText, string(text));
    const uint32_t os_id = profile_.threads()[sum.thread].os_id;
    if (os_id != record::kUnmountedThreads) add("tid", pb::Label::kNumber, os_id);
  }

  void write_description(Metric first) {
    const Info& info = profile_.info();
    const MetricTraits& traits = traits_of(first);
    put(Message()
            .number(pb::About::kTime, tables_.start_wall_ns())
            .number(pb::About::kDuration, tables_.duration_ns())
            .number(pb::About::kDefaultSampleType,
                    string(profile_.totals(first).weight > 0 ? traits.pprof_weight : traits.pprof_count)));
    put(pb::About::kPeriodType, tables_.value_type(traits.pprof_weight, long_unit(first)));
    if (const EventInfo* event = info.find(first)) put(Message().number(pb::About::kPeriod, event->interval));
    put(Message().number(pb::About::kComment, string(describe(info))));
    for (const std::string& text : quality_lines(info, profile_.quality())) {
      put(Message().number(pb::About::kComment, string(text)));
    }
  }

  void write_tables() {
    // One mapping that has its symbols keeps pprof from looking for a binary.
    put(pb::Table::kMapping, Message()
                                 .number(pb::Mapping::kId, 1)
                                 .number(pb::Mapping::kFile, string("java"))
                                 .number(pb::Mapping::kHasFunctions, 1)
                                 .number(pb::Mapping::kHasFiles, 1)
                                 .number(pb::Mapping::kHasLines, 1));
    for (uint32_t id = 1; id < tables_.locations.size(); ++id) {
      put(pb::Table::kLocation, Message()
                                    .number(pb::Location::kId, id)
                                    .number(pb::Location::kMapping, 1)
                                    .child(pb::Location::kLine, tables_.line_of(id)));
    }
    for (uint32_t id = 1; id < tables_.functions.size(); ++id) {
      const auto [name, file] = tables_.functions[id];
      put(pb::Table::kFunction, Message()
                                    .number(pb::Function::kId, id)
                                    .number(pb::Function::kName, name)
                                    .number(pb::Function::kFile, file));
    }
    for (uint32_t id = 0; id < tables_.strings.size(); ++id)
      put(Message().text(pb::Table::kString, tables_.strings[id]));
  }

  const Profile& profile_;
  bool is_excerpt_;
  Emit emit_;
  CodeTables tables_;
};

}  // namespace

template <>
void write_as<Format::kPprof>(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  Gzip gzip;
  std::string pending;
  PprofWriter(profile, settings, nullptr, [&](const Message& fields) {
    if (pending.size() >= kMemberBytes) sink.write(gzip.compress(std::exchange(pending, {})));
    pending += fields.bytes();
  }).write(every_metric(profile, settings), chosen_metric(profile, settings));
  sink.write(gzip.compress(pending));
}

std::string as_pprof(const Excerpt& excerpt, const OutputSettings& settings) {
  std::string bytes;
  PprofWriter(excerpt.profile, settings, &excerpt, [&](const Message& fields) {
    bytes += fields.bytes();
  }).write({excerpt.metric}, excerpt.metric);
  return bytes;
}

}  // namespace belay::profile
