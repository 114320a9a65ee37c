// perftools.profiles.Profile, gzipped. Each event has two sample types of its own: a count and a weight.

#include <algorithm>

#include "agent/profile/encoding/gzip.h"
#include "agent/profile/writers/protobuf/code_tables.h"
#include "agent/profile/writers/protobuf/message.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

// Field numbers, by message.
namespace top {
enum : uint8_t { kSampleType = 1, kSample, kMapping, kLocation, kFunction, kString };
enum : uint8_t { kTime = 9, kDuration, kPeriodType, kPeriod, kComment, kDefaultSampleType };
}  // namespace top
namespace value_type {
enum : uint8_t { kType = 1, kUnit };
}
namespace sample {
enum : uint8_t { kLocations = 1, kValues, kLabel };
}
namespace label {
enum : uint8_t { kKey = 1, kText, kNumber };
}
namespace mapping {
enum : uint8_t { kId = 1, kFile = 5, kHasFunctions = 7, kHasFiles, kHasLines };
}
namespace location {
enum : uint8_t { kId = 1, kMapping, kLine = 4 };
}
namespace line {
enum : uint8_t { kFunction = 1, kNumber };
}
namespace function {
enum : uint8_t { kId = 1, kName, kFile = 4 };
}

// libdeflate cannot stream, so the output is a series of gzip members.
constexpr size_t kMemberBytes = size_t{512} << 10;

class PprofWriter {
 public:
  PprofWriter(const Profile& profile, const OutputSettings& settings, ByteSink& sink)
      : profile_(profile),
        settings_(settings),
        sink_(sink),
        spelling_(profile, settings),
        tables_(profile, spelling_) {}

  void write() {
    const std::vector<Metric> metrics = every_metric(profile_, settings_);
    for (size_t i = 0; i < metrics.size(); ++i) write_event(metrics[i], 2 * i, 2 * metrics.size());
    write_description();
    write_tables();
    sink_.write(gzip_.compress(pending_));
  }

 private:
  uint32_t string(std::string_view text) { return tables_.strings.intern(text); }
  Message type_of(std::string_view name, std::string_view unit) {
    return Message().number(value_type::kType, string(name)).number(value_type::kUnit, string(unit));
  }

  void put(const Message& fields) {
    if (pending_.size() >= kMemberBytes) sink_.write(gzip_.compress(std::exchange(pending_, {})));
    pending_ += fields.bytes();
  }
  void put(uint32_t field, const Message& child) { put(Message().child(field, child)); }

  void write_event(Metric metric, size_t column, size_t columns) {
    put(top::kSampleType, type_of(traits_of(metric).pprof_count, "count"));
    put(top::kSampleType, type_of(traits_of(metric).pprof_weight, long_unit(metric)));
    SampleLog merged;
    profile_.for_each_sample(metric, [&](const Sample& one) {
      if (spelling_.admits(one)) merged.merge(one);
    });
    merged.for_each({}, [&](const Sample& sum) {
      std::vector<uint64_t> values(columns);
      values[column] = sum.count;
      values[column + 1] = sum.weight;
      Message out;
      out.numbers(sample::kLocations, tables_.locations_of(sum.stack)).numbers(sample::kValues, values);
      add_labels(out, sum);
      put(top::kSample, out);
    });
  }

  void add_labels(Message& out, const Sample& sum) {
    const auto add = [&](std::string_view key, uint32_t field, uint64_t value) {
      if (value != 0)
        out.child(sample::kLabel, Message().number(label::kKey, string(key)).number(field, value));
    };
    for (const auto& [key, text] : tables_.texts_of(sum, "thread", "state"))
      add(key, label::kText, string(text));
    add("tid", label::kNumber, profile_.threads()[sum.thread].os_id);
  }

  void write_description() {
    const Info& info = profile_.info();
    const Metric first = chosen_metric(profile_, settings_);
    const MetricTraits& traits = traits_of(first);
    put(Message()
            .number(top::kTime, info.start_wall_ns)
            .number(top::kDuration, info.duration_ns)
            .number(top::kDefaultSampleType,
                    string(profile_.totals(first).weight > 0 ? traits.pprof_weight : traits.pprof_count)));
    put(top::kPeriodType, type_of(traits.pprof_weight, long_unit(first)));
    if (const EventInfo* event = info.find(first)) put(Message().number(top::kPeriod, event->interval));
    put(Message().number(top::kComment, string(describe(info))));
    for (const std::string& text : quality_lines(info, profile_.quality())) {
      put(Message().number(top::kComment, string(text)));
    }
  }

  void write_tables() {
    // One mapping that has its symbols keeps pprof from looking for a binary.
    put(top::kMapping, Message()
                           .number(mapping::kId, 1)
                           .number(mapping::kFile, string("java"))
                           .number(mapping::kHasFunctions, 1)
                           .number(mapping::kHasFiles, 1)
                           .number(mapping::kHasLines, 1));
    for (uint32_t id = 1; id < tables_.locations.size(); ++id) {
      const auto [code, number] = tables_.locations[id];
      const Message place = Message().number(line::kFunction, code).number(line::kNumber, number);
      put(top::kLocation,
          Message().number(location::kId, id).number(location::kMapping, 1).child(location::kLine, place));
    }
    for (uint32_t id = 1; id < tables_.functions.size(); ++id) {
      const auto [name, file] = tables_.functions[id];
      put(top::kFunction,
          Message().number(function::kId, id).number(function::kName, name).number(function::kFile, file));
    }
    for (uint32_t id = 0; id < tables_.strings.size(); ++id)
      put(Message().text(top::kString, tables_.strings[id]));
  }

  const Profile& profile_;
  const OutputSettings& settings_;
  ByteSink& sink_;
  Spelling spelling_;
  CodeTables tables_;
  Gzip gzip_;
  std::string pending_;
};

}  // namespace

template <>
void write_as<Format::kPprof>(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  PprofWriter(profile, settings, sink).write();
}

}  // namespace belay::profile
