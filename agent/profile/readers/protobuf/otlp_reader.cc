// OTLP profiles of release 1.10.0: any number of resources, each with a profile for each event.

#include <algorithm>

#include "agent/plumbing/text.h"
#include "agent/plumbing/varint.h"
#include "agent/plumbing/words.h"
#include "agent/profile/encoding/protobuf_fields.h"
#include "agent/profile/readers/protobuf/importer.h"
#include "agent/profile/readers/readers.h"

namespace belay::profile {
namespace otlp {
namespace {

class OtlpReader {
 public:
  OtlpReader(Profile& profile, std::string_view bytes)
      : profile_(profile),
        top_(bytes),
        dictionary_(top_.child(pb::Top::kDictionary)),
        importer_(profile, dictionary_.all(pb::Dictionary::kString), bytes.size()) {}

  Result<Notes> read() {
    std::vector<Fields> profiles;
    for (const std::string_view bytes : top_.all(pb::Top::kResourceProfiles)) {
      const Fields resource(bytes);
      read_resource(resource.child(pb::ResourceProfiles::kResource));
      for (const std::string_view scope : resource.all(pb::ResourceProfiles::kScopeProfiles)) {
        importer_.set_own(Fields(scope).child(pb::ScopeProfiles::kScope).text(pb::Scope::kName) == "belay");
        for (const std::string_view one : Fields(scope).all(pb::ScopeProfiles::kProfile))
          profiles.emplace_back(one);
      }
    }
    if (top_.all(pb::Top::kDictionary).size() > 1)
      importer_.refuse("it is several OTLP files joined together");
    read_dictionary();
    for (const Fields& fields : profiles) read_profile(fields);
    return importer_.finish(top_.state() == Fields::State::kWhole);
  }

 private:
  static Tag tag_of(std::string_view key, const Fields& attribute) {
    const Fields value = attribute.child(pb::Attribute::kValue);
    return {key, value.text(pb::AnyValue::kText), value.number(pb::AnyValue::kInteger)};
  }

  void read_resource(const Fields& resource) {
    Info info;
    for (const std::string_view bytes : resource.all(pb::Resource::kAttribute)) {
      const Tag tag = tag_of(Fields(bytes).text(pb::Attribute::kKey), Fields(bytes));
      if (tag.key == "service.name" && !tag.text.starts_with("unknown_service"))
        info.service = to_utf8(tag.text);
      if (tag.key == "process.pid") info.pid = static_cast<uint32_t>(tag.number);
      if (tag.key == "process.runtime.description") info.jvm = to_utf8(tag.text);
    }
    profile_.info().merge(info);
  }

  void read_dictionary() {
    for (uint64_t id = 0; const std::string_view bytes : dictionary_.all(pb::Dictionary::kFunction)) {
      const Fields function(bytes);
      importer_.define_function(id++, function.number(pb::Function::kName),
                                function.number(pb::Function::kFile));
    }
    for (uint64_t id = 0; const std::string_view bytes : dictionary_.all(pb::Dictionary::kLocation)) {
      const Fields location(bytes);
      importer_.define_location(id++, location.number(pb::Location::kAddress),
                                location.all(pb::Location::kLine));
    }
    for (const std::string_view bytes : dictionary_.all(pb::Dictionary::kStack))
      stacks_.push_back(importer_.stack_of(Fields(bytes).numbers(pb::Stack::kLocations)));
    for (const std::string_view bytes : dictionary_.all(pb::Dictionary::kAttribute)) {
      const std::optional<std::string_view> key = importer_.string(Fields(bytes).number(pb::Attribute::kKey));
      attributes_.push_back(key ? std::optional(tag_of(*key, Fields(bytes))) : std::nullopt);
    }
    for (const std::string_view bytes : dictionary_.all(pb::Dictionary::kLink)) {
      ByteCursor trace(Fields(bytes).text(pb::Link::kTraceId));
      links_.push_back({.span_id = ByteCursor(Fields(bytes).text(pb::Link::kSpanId)).big_endian(8),
                        .trace_high = trace.big_endian(8),
                        .trace_low = trace.big_endian(8)});
    }
  }

  // Nothing if any is missing.
  std::optional<std::vector<Tag>> tags_at(const std::vector<uint64_t>& indexes) const {
    std::vector<Tag> tags;
    for (const uint64_t index : indexes) {
      if (index >= attributes_.size() || !attributes_[index]) return std::nullopt;
      tags.push_back(attributes_[index].value_or(Tag()));
    }
    return tags;
  }

  void read_profile(const Fields& fields) {
    const Fields period_type = fields.child(pb::Profile::kPeriodType);
    const std::optional<Measure> measure =
        importer_.measure_of(fields.child(pb::Profile::kSampleType), period_type);
    if (!measure) return;
    const uint64_t period =
        importer_.period_of(measure->metric, period_type, fields.number(pb::Profile::kPeriod));
    profile_.info().merge({.start_wall_ns = fields.number(pb::Profile::kTime),
                           .duration_ns = fields.number(pb::Profile::kDuration),
                           .events = {{.metric = measure->metric, .interval = period}}});
    for (const Tag& tag : tags_at(fields.numbers(pb::Profile::kAttributes)).value_or(std::vector<Tag>())) {
      if (tag.key != kQualityKey || !importer_.spend(tag.text.size())) continue;
      for (const std::string_view line : pieces(tag.text, '\n')) importer_.take_statement(line);
    }
    for (const std::string_view bytes : fields.all(pb::Profile::kSample)) {
      if (!importer_.refused()) read_sample(Fields(bytes), *measure, period);
    }
  }

  void read_sample(const Fields& fields, const Measure& measure, uint64_t period) {
    const std::vector<uint64_t> values = fields.numbers(pb::Sample::kValues);
    const std::vector<uint64_t> times = fields.fixed64s(pb::Sample::kTimestamps);
    // Earlier releases number these fields differently.
    if (!fields.text(pb::Sample::kLink).empty() || (values.empty() && times.empty()))
      return importer_.refuse("its samples are not those of OTLP 1.10, the release that Belay reads");
    const std::optional<std::vector<Tag>> found = tags_at(fields.numbers(pb::Sample::kAttributes));
    const std::vector<Tag> tags = found.value_or(std::vector<Tag>());
    const uint64_t stack = fields.number(pb::Sample::kStack);
    const uint64_t link = fields.number(pb::Sample::kLink);
    Sample sample{.trace = link < links_.size() ? links_[link] : TraceIds()};
    importer_.describe(sample, measure.metric, tags);
    const auto count = std::ranges::find(tags, kCountKey, &Tag::key);
    const auto weight = std::ranges::find(tags, kWeightKey, &Tag::key);
    for (size_t i = 0; i < (values.empty() ? times : values).size(); ++i) {
      const uint64_t value = values.empty() ? 1 : values[i];
      sample.weight =
          weight != tags.end() ? weight->number : value * (measure.scale == 0 ? period : measure.scale);
      sample.count = measure.scale == 0 ? value : implied_count(sample.weight, period);
      if (count != tags.end()) sample.count = count->number;
      sample.time = i < times.size() ? profile_.info().sample_time_at(times[i]) : 0;
      importer_.add(sample, found && stack < stacks_.size() ? stacks_[stack] : std::nullopt);
    }
  }

  Profile& profile_;
  Fields top_;
  Fields dictionary_;
  Importer importer_;
  std::vector<std::optional<StackId>> stacks_;
  std::vector<std::optional<Tag>> attributes_;
  std::vector<TraceIds> links_;
};

}  // namespace
}  // namespace otlp

Result<Notes> read_otlp(Profile& profile, std::string_view bytes) {
  return otlp::OtlpReader(profile, bytes).read();
}

}  // namespace belay::profile
