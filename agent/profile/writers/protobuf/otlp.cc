// opentelemetry.proto.profiles.v1development.ProfilesData, as of release 1.10.0: a Profile for each event.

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

// Field numbers, by message.
namespace pb {
enum class Top { kResourceProfiles = 1, kDictionary };
enum class ResourceProfiles { kResource = 1, kScopeProfiles };
enum class Resource { kAttribute = 1 };
enum class ScopeProfiles { kScope = 1, kProfile };
enum class Scope { kName = 1, kVersion };
enum class Profile { kSampleType = 1, kSample, kTime, kDuration, kPeriodType, kPeriod, kAttributes = 11 };
enum class Sample { kStack = 1, kAttributes, kLink, kValues, kTimestamps };
enum class Dictionary { kMapping = 1, kLocation, kFunction, kLink, kString, kAttribute, kStack };
enum class Link { kTraceId = 1, kSpanId };
enum class Stack { kLocations = 1 };
enum class Location { kLine = 3 };
enum class Function { kName = 1, kFile = 3 };
enum class Attribute { kKey = 1, kValue };
enum class AnyValue { kText = 1, kInteger = 3 };
}  // namespace pb

constexpr size_t kMostSamplesHeld = 1U << 14;

using Emit = std::function<void(const Message&)>;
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
  OtlpWriter(const Profile& profile, const OutputSettings& settings)
      : profile_(profile), settings_(settings), tables_(profile, settings) {}

  void write(const Emit& emit) {
    // Viewers show the first profile.
    std::vector<Metric> metrics = profile_.metrics();
    std::ranges::stable_partition(metrics, [&](Metric metric) { return metric == settings_.event; });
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
                             .child(pb::ResourceProfiles::kResource, about_resource())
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
  struct Identity {
    StackId stack;
    ThreadId thread;
    StringId class_name;
    StringId labels;
    uint32_t link;
    uint16_t state;
    uint16_t timed;
  };
  struct Series {
    std::vector<uint64_t> values;
    std::vector<uint64_t> timestamps;
  };

  Message about_resource() const {
    const Info& info = profile_.info();
    Message out;
    const auto add = [&](std::string_view key, const Message& value) {
      out.child(pb::Resource::kAttribute,
                Message().text(pb::Attribute::kKey, key).child(pb::Attribute::kValue, value));
    };
    add("service.name", text_value(info.service.empty() ? "unknown_service:java" : info.service));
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

  uint32_t link_of(const TraceIds& trace) {
    if ((trace.trace_high | trace.trace_low | trace.span_id) == 0) return 0;
    return links_.intern(
        Message()
            .text(pb::Link::kTraceId, big_endian(trace.trace_high) + big_endian(trace.trace_low))
            .text(pb::Link::kSpanId, big_endian(trace.span_id))
            .bytes());
  }

  void write_event(Metric metric, const Emit& emit) {
    const Info& info = profile_.info();
    // A count of timer ticks converts to time through the period; other counts mean little.
    const MetricTraits& traits = traits_of(metric);
    const bool weighted = (settings_.total || !traits.is_timer()) && profile_.totals(metric).weight > 0;
    const uint64_t quality =
        attribute_of("belay.quality", text_value(quality_text(info, profile_.quality())));
    Message head;
    head.child(pb::Profile::kSampleType,
               tables_.value_type(traits.name, weighted ? long_unit(metric) : "count"))
        .fixed64(pb::Profile::kTime, info.start_wall_ns)
        .number(pb::Profile::kDuration, info.duration_ns)
        .numbers(pb::Profile::kAttributes, {&quality, 1});
    if (const EventInfo* event = info.find(metric);
        event != nullptr && traits.interval != MetricTraits::Interval::kThreshold) {
      head.child(pb::Profile::kPeriodType, tables_.value_type(traits.name, long_unit(metric)))
          .number(pb::Profile::kPeriod, event->interval);
    }
    emit(head);

    DenseMap<Identity, Series> held;
    size_t held_count = 0;
    const auto drain = [&] {
      for (uint32_t i = 0; i < held.size(); ++i) {
        if (held.value(i).values.empty()) continue;
        emit(Message().child(pb::Profile::kSample, sample_of(held.key(i), held.value(i))));
      }
      held = {};
    };
    profile_.for_each_sample(metric, [&](const Sample& one) {
      if (!tables_.spelling.admits(one)) return;
      Series& series = held[{one.stack, one.thread, one.class_name, one.labels, link_of(one.trace),
                             static_cast<uint16_t>(one.state), one.time != 0}];
      series.values.push_back(weighted ? one.weight : one.count);
      if (one.time != 0) series.timestamps.push_back(info.wall_time_of(one));
      if (++held_count % kMostSamplesHeld == 0) drain();
    });
    drain();
  }

  Message sample_of(const Identity& identity, const Series& series) {
    const Sample like{.state = static_cast<record::ThreadState>(identity.state),
                      .thread = identity.thread,
                      .class_name = identity.class_name,
                      .labels = identity.labels};
    const uint32_t os_id = profile_.threads()[identity.thread].os_id;
    std::vector<uint64_t> attributes;
    if (os_id != 0) attributes.push_back(attribute_of("thread.id", integer_value(os_id)));
    for (const auto& [key, text] : tables_.texts_of(like, "thread.name", "thread.state")) {
      attributes.push_back(attribute_of(key, text_value(text)));
    }
    return Message()
        .number(pb::Sample::kStack, stacks_.intern(identity.stack + 1))
        .numbers(pb::Sample::kAttributes, attributes)
        .number(pb::Sample::kLink, identity.link)
        .numbers(pb::Sample::kValues, series.values)
        .fixed64s(pb::Sample::kTimestamps, series.timestamps);
  }

  // Stacks come first, since they fill the other tables.
  void write_dictionary(const Emit& emit) {
    const auto put = [&](auto field, const Message& entry) { emit(Message().child(field, entry)); };
    for (const auto table : {pb::Dictionary::kMapping, pb::Dictionary::kStack, pb::Dictionary::kLocation}) {
      put(table, {});
    }
    for (uint32_t id = 1; id < stacks_.size(); ++id) {
      put(pb::Dictionary::kStack,
          Message().numbers(pb::Stack::kLocations, tables_.locations_of(stacks_[id] - 1)));
    }
    for (uint32_t id = 1; id < tables_.locations.size(); ++id) {
      put(pb::Dictionary::kLocation, Message().child(pb::Location::kLine, tables_.line_of(id)));
    }
    for (uint32_t id = 0; id < tables_.functions.size(); ++id) {
      const auto [name, file] = tables_.functions[id];
      put(pb::Dictionary::kFunction,
          Message().number(pb::Function::kName, name).number(pb::Function::kFile, file));
    }
    const auto put_all = [&](auto field, const StringTable& table) {
      for (uint32_t id = 0; id < table.size(); ++id) emit(Message().text(field, table[id]));
    };
    put_all(pb::Dictionary::kLink, links_);
    put_all(pb::Dictionary::kAttribute, attributes_);
    put_all(pb::Dictionary::kString, tables_.strings);
  }

  const Profile& profile_;
  const OutputSettings& settings_;
  CodeTables tables_;
  Interner<uint32_t> stacks_;  // A StackId plus one.
  StringTable attributes_;     // These two hold encoded messages.
  StringTable links_;
};

}  // namespace
}  // namespace otlp

template <>
void write_as<Format::kOtlp>(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  otlp::OtlpWriter(profile, settings).write([&](const Message& fields) { sink.write(fields.bytes()); });
}

}  // namespace belay::profile
