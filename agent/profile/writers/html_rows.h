#pragma once

// The samples of the HTML report, as viewer/data.js describes them.

#include <functional>
#include <string>
#include <utility>

#include "agent/plumbing/formatted.h"
#include "agent/profile/views/stack_tree.h"
#include "agent/profile/writers/byte_sink.h"

namespace belay::profile {

inline constexpr uint32_t kTimelineBuckets = 200;

// Writes an array member as it goes, and closes it when it leaves scope. As a Json, a profile's arrays would
// take many times its memory.
class ArrayWriter {
 public:
  ArrayWriter(ByteSink& sink, std::string_view name) : sink_(sink) {
    sink_.write(formatted(",\n\"{}\":[", name));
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

// Where a sample is on the timeline.
struct Stretch {
  uint32_t bucket = 0;  // In which it starts, from one. Zero if its time is unknown.
  // In hundredths of a bucket. Both are zero unless it lasts into a later one.
  uint32_t offset = 0;
  uint32_t length = 0;
};
Stretch stretch_of(const Info& info, const Sample& sample);

using AddRow = std::function<void(const Sample&, Stretch)>;
using RowSource = std::function<void(const AddRow&)>;

// Writes lists of rows, and numbers the threads and the labels that they name.
struct RowWriter {
  // Writes the member `name`, and `name`Details unless that would add nothing.
  void write(std::string_view name, const Profile& profile, TreeBuilder& builder, const RowSource& source);

  ByteSink& sink;
  bool with_labels;
  StringTable threads;
  Interner<StringId> label_sets;
};

}  // namespace belay::profile
