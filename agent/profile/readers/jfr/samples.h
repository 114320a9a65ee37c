#pragma once

#include <array>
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
  // Where one type of sample has its fields. See Type::place_of.
  struct Layout : SampleType {
    Layout(const SampleType& sample_type, const Type& type);

    size_t start_time;
    size_t weight;
    size_t state;
    size_t event_thread;
    std::array<size_t, static_cast<size_t>(JfrField::Holds::kContext)> holding;  // By what they hold.
    bool has_trace_ids;
    bool is_outline;
  };
  struct State {
    bool is_wall;  // See Description::is_wall.
    record::ThreadState of_wall;
  };

  Chunk::Visitor reader_of(const Type& type, const std::map<uint64_t, SampleType>& wanted);
  // By id. `known` gets those too that another type is preferred to.
  std::map<uint64_t, SampleType> wanted_types(std::set<uint64_t>& known) const;
  void read_sample(const Value& event, const Layout& type);
  State state_of(const Value& state);
  void read_context(const Value& event, const Layout& type, Sample& sample);
  uint64_t weight_of(const Value& event, const Layout& type, const Sample& sample);
  void add_to_outline(Sample sample, uint64_t count);
  void add_wall(Sample sample);
  void add(const Sample& sample);

  Profile& profile_;
  const ChunkHeader& header_;
  const Chunk& chunk_;
  FileState& file_;
  Description about_;
  std::string_view counted_event_ = about_.counted_event();
  Constants constants_;
  SplitValue fields_;           // Of the sample in hand.
  std::vector<Value> context_;  // The events just before it that may describe it.
  std::map<const Constant*, std::optional<State>> states_;
  std::optional<ThreadId> last_thread_;
  std::map<Metric, std::vector<Sample>> snapshots_;
  std::optional<Sample> last_wall_;  // Not yet added.
};

}  // namespace belay::profile::jfr
