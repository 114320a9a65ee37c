#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "agent/profile/readers/jfr/constants.h"
#include "agent/profile/readers/jfr/description.h"
#include "agent/profile/readers/jfr/first_allocations.h"
#include "agent/profile/readers/jfr/inventory.h"
#include "agent/profile/readers/jfr/paired_blocks.h"

namespace belay::profile::jfr {

// What the chunks of a file leave for those that follow, and for its end.
struct FileState {
  Inventory inventory;
  FirstAllocations first_allocations;
  PairedBlocks blocks;
  uint64_t skipped = 0;    // Samples whose stacks were lost to damage.
  uint64_t stackless = 0;  // Those whose stacks were never written.
  // The end of the last chunk of Belay's that was written with jfrsync. The JDK's come after their period.
  uint64_t synced_until = 0;

  // What a recording that was never closed has to tell of its end.
  uint64_t wall_ns = 0;
  uint32_t pid = 0;
  bool crashed = false;
  std::set<uint32_t> threads;
  struct Outline {
    uint64_t time = 0;  // A sample's.
    std::vector<Sample> samples;
  };
  std::map<Metric, Outline> outlines;
};

struct SampleType {
  std::string_view name;
  record::Event event;
  std::string_view weight_field;
  // The JDK can record the same thing in two ways at once. Where it does, only this type is read.
  bool preferred = false;
};

// Adds one chunk's samples to a profile, but for those of snapshots.
class ChunkReader {
 public:
  ChunkReader(Profile& profile, const ChunkHeader& header, const Chunk& chunk, FileState& file);

  void read();
  Snapshot take_snapshot(Metric metric) { return {metric, about_.info(), std::move(snapshots_[metric])}; }

 private:
  // By id. `known` gets those too that another type is preferred to.
  std::map<uint64_t, SampleType> wanted_types(std::set<uint64_t>& known) const;
  void read_sample(const Value& event, const SampleType& type, const std::vector<Value>& context);
  void read_context(const Value& event, const std::vector<Value>& context, Sample& sample);
  uint64_t weight_of(const Value& event, const SampleType& type, const Sample& sample);
  void add_to_outline(Sample sample, uint64_t count);
  void add_wall(Sample sample);
  void add(const Sample& sample);

  Profile& profile_;
  const ChunkHeader& header_;
  const Chunk& chunk_;
  FileState& file_;
  Description about_;
  Constants constants_;
  std::map<Metric, std::vector<Sample>> snapshots_;
  std::optional<Sample> last_wall_;  // Not yet added.
};

}  // namespace belay::profile::jfr
