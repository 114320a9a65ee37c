#pragma once

// The samples of the HTML report, as viewer/data.js describes them.

#include <array>
#include <charconv>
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
  template <typename... Numbers>
  void numbers(Numbers... values) {
    constexpr size_t kMostDigits = 20;
    std::array<char, sizeof...(values) * (kMostDigits + 1)> text;
    char* end = text.data();
    ((*end++ = ',', end = std::to_chars(end, end + kMostDigits, values).ptr), ...);
    sink_.write({text.data() + (std::exchange(separator_, ",").empty() ? 1 : 0), end});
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

  bool operator==(const Stretch&) const = default;
};

using AddRow = std::function<void(const Sample&, Stretch)>;
using RowSource = std::function<void(const AddRow&)>;

// A metric's samples, each with its stretch. Those of a thread that stays in one place are joined.
void for_each_stretch(const Profile& profile, Metric metric, const AddRow& add);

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
