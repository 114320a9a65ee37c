// perftools.profiles.Profile, already unpacked. Each event has a column of counts, of weights, or both.

#include <algorithm>

#include "agent/profile/encoding/protobuf_fields.h"
#include "agent/profile/readers/protobuf/importer.h"
#include "agent/profile/readers/readers.h"

namespace belay::profile {
namespace pprof {
namespace {

struct Columns {
  Metric metric;
  uint64_t period = 0;
  std::optional<size_t> count;
  std::optional<size_t> weight;
  uint64_t scale = 1;
  SampleTotals totals;
};

class PprofReader {
 public:
  PprofReader(Profile& profile, std::string_view bytes)
      : profile_(profile), top_(bytes), importer_(profile, top_.all(pb::Table::kString), bytes.size()) {}

  Result<Notes> read() {
    read_comments();
    read_columns();
    for (const std::string_view bytes : top_.all(pb::Table::kFunction)) {
      const Fields function(bytes);
      importer_.define_function(function.number(pb::Function::kId), function.number(pb::Function::kName),
                                function.number(pb::Function::kFile));
    }
    for (const std::string_view bytes : top_.all(pb::Table::kLocation)) {
      const Fields location(bytes);
      importer_.define_location(location.number(pb::Location::kId), location.number(pb::Location::kAddress),
                                location.all(pb::Location::kLine));
    }
    for (const std::string_view bytes : top_.all(pb::Table::kSample)) {
      if (!importer_.refused()) read_sample(Fields(bytes));
    }
    read_info();
    text_at(top_.child(pb::Table::kMapping).number(pb::Mapping::kFile));  // The last text that Belay writes.
    return importer_.finish(whole_ && top_.state() == Fields::State::kWhole);
  }

 private:
  std::string_view text_at(uint64_t index) {
    whole_ = whole_ && importer_.string(index);
    return importer_.string(index).value_or("");
  }

  // Belay's are a heading and the quality statement, whose texts come last and are the first to be cut off.
  void read_comments() {
    const std::vector<uint64_t> comments = top_.numbers(pb::About::kComment);
    const bool own = std::ranges::any_of(comments, [&](uint64_t index) {
      return text_at(index).starts_with("Contained faults: ") || !whole_;
    });
    importer_.set_own(own);
    for (size_t i = 1; own && i < comments.size(); ++i) importer_.take_statement(text_at(comments[i]));
  }

  void read_columns() {
    const Fields period_type = top_.child(pb::About::kPeriodType);
    const std::vector<std::string_view> types = top_.all(pb::Table::kSampleType);
    columns_ = types.size();
    const uint64_t shown = top_.number(pb::About::kDefaultSampleType);
    for (size_t i = 0; i < types.size(); ++i) {
      const std::optional<Measure> measure = importer_.measure_of(Fields(types[i]), period_type);
      if (!measure) continue;
      auto event = std::ranges::find(events_, measure->metric, &Columns::metric);
      if (event == events_.end())
        event = events_.insert(
            event, {measure->metric,
                    importer_.period_of(measure->metric, period_type, top_.number(pb::About::kPeriod))});
      (measure->scale == 0 ? event->count : event->weight) = i;
      if (measure->scale != 0) event->scale = measure->scale;
      if (Fields(types[i]).number(ValueTypeField::kType) == shown)
        std::rotate(events_.begin(), event, event + 1);
    }
  }

  void read_sample(const Fields& fields) {
    const std::vector<uint64_t> values = fields.numbers(pb::Sample::kValues);
    // Belay declares each event's types just before its samples, so a file that is cut short can lack some.
    if (values.size() < columns_) return importer_.refuse("a sample does not have a value of each type");
    const auto value = [&](std::optional<size_t> column) { return column ? values[*column] : 0; };
    std::optional<StackId> stack = importer_.stack_of(fields.numbers(pb::Sample::kLocations));
    std::vector<Tag> tags;
    for (const std::string_view bytes : fields.all(pb::Sample::kLabel)) {
      const Fields label(bytes);
      const auto key = importer_.string(label.number(pb::Label::kKey));
      const auto text = importer_.string(label.number(pb::Label::kText));
      if (key && text) {
        tags.push_back({*key, *text, label.number(pb::Label::kNumber)});
      } else {
        stack.reset();
      }
    }
    for (Columns& event : events_) {
      Sample sample{.count = value(event.count)};
      sample.weight = event.weight ? value(event.weight) * event.scale : sample.count * event.period;
      if (sample.count == 0 && sample.weight == 0) continue;
      if (sample.count == 0) sample.count = implied_count(sample.weight, event.period);
      event.totals.add(sample);
      importer_.describe(sample, event.metric, tags);
      importer_.add(sample, stack);
    }
  }

  // The file has the period of only one event.
  void read_info() {
    Info info{.start_wall_ns = top_.number(pb::About::kTime),
              .duration_ns = top_.number(pb::About::kDuration)};
    for (const Columns& event : events_) {
      const bool derived = event.period == 0 && traits_of(event.metric).is_timer() && event.totals.count > 0;
      info.events.push_back({.metric = event.metric,
                             .interval = derived ? event.totals.weight / event.totals.count : event.period});
    }
    profile_.info().merge(info);
  }

  Profile& profile_;
  Fields top_;
  Importer importer_;
  std::vector<Columns> events_;
  size_t columns_ = 0;
  bool whole_ = true;
};

}  // namespace
}  // namespace pprof

Result<Notes> read_pprof(Profile& profile, std::string_view bytes) {
  return pprof::PprofReader(profile, bytes).read();
}

}  // namespace belay::profile
