// opentelemetry.proto.profiles.v1development.ProfilesData, as of release 1.10.0: a Profile for each event.
// An ExportProfilesServiceRequest has the same fields.

#include <algorithm>
#include <functional>

#include "agent/plumbing/text.h"
#include "agent/plumbing/varint.h"
#include "agent/profile/writers/protobuf/code_tables.h"
#include "agent/profile/writers/protobuf/message.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace otlp {
namespace {

using Producer = std::function<void(const Emit&)>;

// A length comes before its message. Producing a large one twice finds that without holding it in memory.
uint64_t size_of(const Producer& produce) {
  uint64_t size = 0;
  produce([&](const Message& fields) { size += fields.bytes().size(); });
  return size;
}

Message text_value(std::string_view text) { return Message().text(pb::AnyValue::kText, to_utf8(text)); }
Message integer_value(uint64_t value) { return Message().number(pb::AnyValue::kInteger, value); }

class OtlpWriter {
 public:
  OtlpWriter(const Profile& profile, const OutputSettings& settings, const Excerpt* excerpt = nullptr)
      : profile_(profile),
        settings_(settings),
        is_excerpt_(excerpt != nullptr),
        tables_(profile, settings, excerpt) {}

  void write(const std::vector<Metric>& metrics, const Attributes& resource, const Emit& emit) {
    const Message about_scope =
        Message().child(pb::ScopeProfiles::kScope,
                        Message().text(pb::Scope::kName, "belay").text(pb::Scope::kVersion, BELAY_VERSION));
    uint64_t scope_size = about_scope.bytes().size();
    std::vector<Message> openings;
    for (const Metric metric : metrics) {
      const uint64_t size = size_of([&](const Emit& to) { write_event(metric, to); });
      openings.push_back(Message().open_child(pb::ScopeProfiles::kProfile, size));
      scope_size += openings.back().bytes().size() + size;
    }
    const Message head = Message()
                             .child(pb::ResourceProfiles::kResource, about_resource(resource))
                             .open_child(pb::ResourceProfiles::kScopeProfiles, scope_size);
    emit(Message().open_child(pb::Top::kResourceProfiles, head.bytes().size() + scope_size));
    emit(head);
    emit(about_scope);
    for (size_t i = 0; i < metrics.size(); ++i) {
      emit(openings[i]);
      write_event(metrics[i], emit);
    }
    emit(Message().open_child(pb::Top::kDictionary, size_of([&](const Emit& to) { write_dictionary(to); })));
    write_dictionary(emit);
  }

 private:
  Message about_resource(const Attributes& given) const {
    const Info& info = profile_.info();
    Message out;
    std::vector<std::string_view> taken;
    const auto add = [&](std::string_view key, const Message& value) {
      if (std::ranges::count(taken, key) > 0) return;
      taken.push_back(key);
      out.child(pb::Resource::kAttribute,
                Message().text(pb::Attribute::kKey, to_utf8(key)).child(pb::Attribute::kValue, value));
    };
    for (const auto& [key, text] : given) add(key, text_value(text));
    add("service.name", text_value(info.service.empty() ? kUnknownService : info.service));
    if (info.pid != 0) add("process.pid", integer_value(info.pid));
    if (!info.jvm.empty()) add("process.runtime.description", text_value(info.jvm));
    return out;
  }

  uint64_t attribute_of(std::string_view key, const Message& value) {
    return attributes_.intern(Message()
                                  .number(pb::Attribute::kKey, tables_.strings.intern(key))
                                  .child(pb::Attribute::kValue, value)
                                  .bytes());
  }

  static Message link(const TraceIds& trace) {
    return Message()
        .text(pb::Link::kTraceId, big_endian(trace.trace_high) + big_endian(trace.trace_low))
        .text(pb::Link::kSpanId, big_endian(trace.span_id));
  }

  void write_event(Metric metric, const Emit& emit) {
    const Info& info = profile_.info();
    const MetricTraits& traits = traits_of(metric);
    const Profile::Totals totals = profile_.totals(metric);
    const EventInfo* event = info.find(metric);
    const uint64_t period =
        event != nullptr && traits.interval != MetricTraits::Interval::kThreshold ? event->interval : 0;
    // Receivers know CPU time as a count of "samples", which they multiply by the period.
    const bool as_samples = is_excerpt_ && metric == Metric::kCpu && totals.weight == totals.count * period;
    // A count of timer ticks converts to time through the period; other counts mean little.
    const bool weighted =
        (is_excerpt_ ? !as_samples : settings_.total || !traits.is_timer()) && totals.weight > 0;
    const uint64_t quality = attribute_of(kQualityKey, text_value(quality_text(info, profile_.quality())));
    // Pyroscope names a profile after its period's type, and refuses one that has no period.
    emit(Message()
             .child(pb::Profile::kSampleType, tables_.value_type(as_samples ? "samples" : traits.name,
                                                                 weighted ? long_unit(metric) : "count"))
             .fixed64(pb::Profile::kTime, tables_.start_wall_ns())
             .number(pb::Profile::kDuration, tables_.duration_ns())
             .numbers(pb::Profile::kAttributes, {&quality, 1})
             .child(pb::Profile::kPeriodType,
                    tables_.value_type(traits.name, period != 0 ? long_unit(metric) : "count"))
             .number(pb::Profile::kPeriod, std::max<uint64_t>(period, 1)));
    tables_.for_each_sample(metric, [&](const Sample& one) {
      emit(Message().child(pb::Profile::kSample, sample_of(one, weighted, traits.is_timer() ? period : 0)));
    });
  }

  // The format allows a value for each of many timestamps, but Pyroscope takes only one.
  Message sample_of(const Sample& one, bool weighted, uint64_t period) {
    const uint64_t value = weighted ? one.weight : one.count;
    const uint32_t os_id = profile_.threads()[one.thread].os_id;
    std::vector<uint64_t> attributes;
    if (os_id != 0 && os_id != record::kUnmountedThreads)
      attributes.push_back(attribute_of("thread.id", integer_value(os_id)));
    for (const auto& [key, text] : tables_.texts_of(one, "thread.name", "thread.state")) {
      attributes.push_back(attribute_of(key, text_value(text)));
    }
    if (!is_excerpt_ && weighted && one.count != implied_count(one.weight, period))
      attributes.push_back(attribute_of(kCountKey, integer_value(one.count)));
    if (!is_excerpt_ && !weighted && one.weight != one.count * period)
      attributes.push_back(attribute_of(kWeightKey, integer_value(one.weight)));
    const uint64_t time = profile_.info().wall_time_of(one);
    const auto [stack, leaf_class] = tables_.path_of(one);
    return Message()
        .number(pb::Sample::kStack, stacks_.intern({stack + 1, leaf_class}))
        .numbers(pb::Sample::kAttributes, attributes)
        .number(pb::Sample::kLink, links_.intern({.span_id = one.trace.span_id,
                                                  .trace_high = one.trace.trace_high,
                                                  .trace_low = one.trace.trace_low}))
        .numbers(pb::Sample::kValues, {&value, 1})
        .fixed64s(pb::Sample::kTimestamps, {&time, one.time != 0 ? 1U : 0U});
  }

  // Stacks come first, since they fill the other tables.
  void write_dictionary(const Emit& emit) {
    const auto put = [&](auto field, const Message& entry) { emit(Message().child(field, entry)); };
    for (const auto table : {pb::Dictionary::kMapping, pb::Dictionary::kStack, pb::Dictionary::kLocation}) {
      put(table, {});
    }
    for (uint32_t id = 1; id < stacks_.size(); ++id) {
      put(pb::Dictionary::kStack,
          Message().numbers(pb::Stack::kLocations,
                            tables_.locations_of({stacks_[id].stack - 1, stacks_[id].leaf_class})));
    }
    for (uint32_t id = 1; id < tables_.locations.size(); ++id) {
      put(pb::Dictionary::kLocation, Message().child(pb::Location::kLine, tables_.line_of(id)));
    }
    for (uint32_t id = 0; id < tables_.functions.size(); ++id) {
      const auto [name, file] = tables_.functions[id];
      put(pb::Dictionary::kFunction,
          Message().number(pb::Function::kName, name).number(pb::Function::kFile, file));
    }
    // Entry 0 too has ids of full length, whose bytes are zero.
    for (uint32_t id = 0; id < links_.size(); ++id) put(pb::Dictionary::kLink, link(links_[id]));
    const auto put_all = [&](auto field, const StringTable& table) {
      for (uint32_t id = 0; id < table.size(); ++id) emit(Message().text(field, table[id]));
    };
    put_all(pb::Dictionary::kAttribute, attributes_);
    put_all(pb::Dictionary::kString, tables_.strings);
  }

  const Profile& profile_;
  const OutputSettings& settings_;
  bool is_excerpt_;
  CodeTables tables_;
  Interner<CodeTables::Path> stacks_;  // With one added to each StackId.
  Interner<TraceIds> links_;
  StringTable attributes_;  // Encoded messages.
};

}  // namespace
}  // namespace otlp

template <>
void write_as<Format::kOtlp>(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  // Viewers show the first profile.
  std::vector<Metric> metrics = profile.metrics();
  std::ranges::stable_partition(metrics, [&](Metric metric) { return metric == settings.event; });
  otlp::OtlpWriter(profile, settings).write(metrics, {}, [&](const Message& fields) {
    sink.write(fields.bytes());
  });
}

std::string as_otlp(const Excerpt& excerpt, const OutputSettings& settings, const Attributes& resource) {
  std::string bytes;
  otlp::OtlpWriter(excerpt.profile, settings, &excerpt)
      .write({excerpt.metric}, resource, [&](const Message& fields) { bytes += fields.bytes(); });
  return bytes;
}

}  // namespace belay::profile
