#pragma once

// What the readers of pprof and OTLP share: the inverse of writers/protobuf/code_tables.h.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "agent/profile/model/profile.h"
#include "agent/profile/readers/protobuf/fields.h"
#include "safety/result.h"

namespace belay::profile {

// What one of a sample's values is.
struct Measure {
  Metric metric;
  uint64_t scale;  // To the metric's unit. Zero if the value is a count.
};

struct Tag {
  std::string_view key;
  std::string_view text;
  uint64_t number = 0;
};

class Importer {
 public:
  Importer(Profile& profile, std::vector<std::string_view> strings, size_t file_bytes);

  std::optional<std::string_view> string(uint64_t index) const;
  // Of a ValueType. Nothing if Belay has no such event, and then `finish` names it.
  std::optional<Measure> measure_of(const Fields& type, const Fields& period_type);
  // Zero unless it is a timer's period, of that metric.
  uint64_t period_of(Metric metric, const Fields& period_type, uint64_t period) const;
  void take_statement(std::string_view line);  // One of quality_lines.
  void set_own(bool own) { own_ = own; }       // Belay wrote the names that are defined from now on.

  void define_function(uint64_t id, uint64_t name, uint64_t file);
  void define_location(uint64_t id, uint64_t address, std::span<const std::string_view> lines);
  // Leaf first. Nothing if any of them, or any name in them, is missing.
  std::optional<StackId> stack_of(std::span<const uint64_t> locations);

  // Gives the sample its event, thread, state, class, labels and ids.
  void describe(Sample& sample, Metric metric, std::span<const Tag> tags);
  // One without a stack is counted as lost.
  void add(Sample sample, std::optional<StackId> stack);
  // Takes so many bytes of work from what the file's size allows. After a refusal, nothing more is read.
  bool spend(uint64_t bytes);
  void refuse(std::string why);
  bool refused() const { return !refusal_.empty(); }

  Result<Notes> finish(bool whole);

 private:
  bool take_known_tag(Sample& sample, Metric metric, const Tag& tag);

  Profile& profile_;
  std::vector<std::string_view> strings_;
  uint64_t allowance_;
  bool own_ = false;
  std::unordered_map<uint64_t, Frame> functions_;
  std::unordered_map<uint64_t, std::vector<FrameId>> locations_;
  std::map<std::pair<uint32_t, std::string_view>, ThreadId> threads_;
  std::vector<std::string> unknown_types_;
  bool known_type_ = false;
  SampleTotals sums_;
  uint64_t skipped_ = 0;
  std::string refusal_;
};

}  // namespace belay::profile
