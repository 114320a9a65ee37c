#pragma once

#include <cstdint>
#include <vector>

#include "agent/profile/model/interner.h"
#include "agent/profile/model/profile.h"
#include "agent/profile/views/spelling.h"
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

  CodeTables(const Profile& profile, const OutputSettings& settings)
      : spelling(profile, settings), profile_(profile), frame_locations_(profile.frames().size()) {}

  // Two messages that are the same in both formats.
  Message value_type(std::string_view name, std::string_view unit);
  Message line_of(uint32_t location) const;

  // Leaf first.
  std::vector<uint64_t> locations_of(StackId stack);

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
  std::vector<uint32_t> frame_locations_;
};

inline std::string_view long_unit(Metric metric) {
  const std::string_view unit = traits_of(metric).unit;
  return unit == "ns" ? "nanoseconds" : unit;
}

}  // namespace belay::profile
