#pragma once

#include <cstdint>
#include <vector>

#include "agent/profile/encoding/protobuf_fields.h"
#include "agent/profile/model/interner.h"
#include "agent/profile/model/profile.h"
#include "agent/profile/views/spelling.h"
#include "agent/profile/writers/protobuf/excerpt.h"
#include "agent/profile/writers/protobuf/message.h"

namespace belay::profile {

// The tables that pprof and OTLP share. They hold only what is used, and entry 0 of each is empty.
class CodeTables {
 public:
  struct Code {
    uint32_t name;
    uint32_t file;
  };
  struct Location {
    uint32_t function;
    uint32_t line;
  };

  // What a sample's locations depend on.
  struct Path {
    StackId stack;
    StringId leaf_class;
  };

  // With an excerpt, the output is that and not the whole profile.
  CodeTables(const Profile& profile, const OutputSettings& settings, const Excerpt* excerpt)
      : spelling(profile, settings),
        profile_(profile),
        settings_(settings),
        excerpt_(excerpt),
        frame_locations_(profile.frames().size()) {}

  // Those that the filters admit. An excerpt's are added up, and have no times.
  void for_each_sample(Metric metric, const SampleVisitor& visit);
  uint64_t start_wall_ns() const {
    return excerpt_ != nullptr ? excerpt_->start_wall_ns : profile_.info().start_wall_ns;
  }
  uint64_t duration_ns() const {
    return excerpt_ != nullptr ? excerpt_->duration_ns : profile_.info().duration_ns;
  }

  // Two messages that are the same in both formats.
  Message value_type(std::string_view name, std::string_view unit);
  Message line_of(uint32_t location) const;

  Path path_of(const Sample& sample) const {
    return {sample.stack, excerpt_ != nullptr ? sample.class_name : 0};
  }
  // Leaf first.
  std::vector<uint64_t> locations_of(Path path);

  // The application's labels, then the thread's name and state and the class, under keys that it left free.
  std::vector<std::pair<std::string_view, std::string>> texts_of(const Sample& sample,
                                                                 std::string_view thread_key,
                                                                 std::string_view state_key) const;

  Spelling spelling;
  StringTable strings;
  Interner<Code> functions;
  Interner<Location> locations;

 private:
  const Profile& profile_;
  const OutputSettings& settings_;
  const Excerpt* excerpt_;
  std::vector<uint32_t> frame_locations_;
};

inline std::string_view long_unit(Metric metric) {
  const std::string_view unit = traits_of(metric).unit;
  return unit == "ns" ? "nanoseconds" : unit;
}

}  // namespace belay::profile
