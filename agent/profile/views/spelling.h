#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "agent/profile/model/profile.h"
#include "agent/schema/output_settings.h"

namespace belay::profile {

// Leaf first. An empty stack is shown as frame 0, which is spelled [no_Java_frame].
template <typename Visit>
void for_each_shown_frame(const Profile& profile, StackId stack, Visit visit) {
  do {
    visit(profile.stacks()[stack].frame);
    stack = profile.stacks()[stack].caller;
  } while (stack != 0);
}

// In hex, as W3C Trace Context has them. Empty for zero.
std::string span_id_text(const TraceIds& ids);
std::string trace_id_text(const TraceIds& ids);

// Names as one output spells them, and its filters, which match that spelling with . and / alike.
class Spelling {
 public:
  Spelling(const Profile& profile, const OutputSettings& settings);

  std::string of_function(FunctionId id) const;
  std::string of_frame(FrameId id) const;  // The function, with the line and the suffix if asked for.
  std::string of_class(StringId name, Metric metric) const;
  std::string of_thread(ThreadId id) const;
  std::vector<std::string> of_labels(StringId labels) const;  // Each as key=value.

  // Whether the include and exclude patterns let a sample through.
  bool admits(const Sample& sample);

 private:
  enum Match : uint8_t { kKnown = 1, kIncluded = 2, kExcluded = 4 };

  std::string owner_name(std::string_view name, bool dotted) const;
  unsigned match(std::string_view name) const;

  const Profile& profile_;
  const OutputSettings& settings_;
  bool dotted_;
  bool stable_;
  std::vector<uint8_t> frame_matches_;
};

}  // namespace belay::profile
