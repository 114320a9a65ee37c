#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "agent/profile/writers/jfr/open_blocks.h"
#include "agent/profile/writers/jfr/pools.h"

namespace belay::profile::jfr {

// Whether the sample is written as one event, whatever its count. Spans that thinning has merged and the
// waits of a million virtual threads would otherwise fill the file.
bool is_one_event(const Profile& profile, const Sample& sample);

// Other tools find a perf event in the execution samples, under the setting `event`. Beside cpu it has a type
// of its own, which they skip, and this is null.
const EventInfo* counter_in_place_of_cpu(const Profile& profile);

// Encodes events, whose constants go to the pools. Ticks are samples' times, so those of a JVM's own
// recording equal its System.nanoTime.
class Encoder {
 public:
  struct Settings {
    bool context_fields = false;
    // Leaves out bytecode indexes, and how the callers in an allocation's stack were compiled.
    bool compact = false;
    bool beside_jdk = false;  // See kBesideJdkSetting.
  };
  // Takes the events so far, and writes them so many times.
  using Drain = std::function<void(uint64_t times)>;

  Encoder(const Profile& profile, Pools& pools, const Settings& settings)
      : profile_(profile), pools_(pools), settings_(settings) {}

  // The first events of a chunk.
  void describe_recording(uint64_t ticks);
  // Of those that the profile has gained since.
  void describe_events(uint64_t ticks);
  // A sample can make many events. `drain` is called whenever enough has piled up to take it.
  void add(const Sample& sample, const Drain& drain);
  void add(const JvmEvent& event);
  void add_outline(std::span<const Sample> outline, uint64_t ticks);
  // See OpenBlocks. With zero ticks, each comes just after its allocation.
  void add_frees(uint64_t ticks) { blocks_.close_freed(events_, ticks); }
  size_t frees_undecided() const { return blocks_.newly_opened(); }
  // Adds what has changed in the profile's quality since `written`, and updates that.
  void add_quality(Quality& written, uint64_t ticks);
  // Adds what `jfr view` reads of allocations. Longer sums take less room, so unless `all` is set, up to a
  // sixteenth of the bytes may wait. None may when the chunk ends.
  void add_allocation_sums(bool all);

  size_t pending_bytes() const { return events_.size() + pools_.pending_bytes(); }
  std::string take_events();

 private:
  struct Site {
    uint32_t thread;
    uint32_t top_method;
    uint32_t object_class;
  };

  void add_setting(uint64_t ticks, record::Event event, std::string_view name, std::string_view value);
  void add_copies(std::string_view event, uint64_t copies, const Drain& drain);
  void add_event(const Sample& sample);
  bool is_execution_sample(const Sample& sample) const;
  void end_wall_events();
  void sum_allocation(const Sample& sample);
  uint64_t ticks_of(const Sample& sample) const;
  std::string encoded(const Sample& sample);
  void put_sample(std::string& out, const Sample& sample);
  uint64_t value_of(JfrField::Holds holds, const Sample& sample);

  const Profile& profile_;
  Pools& pools_;
  Settings settings_;
  std::string events_;
  std::string values_;  // Room for put_sample, which then allocates nothing.
  OpenBlocks blocks_{profile_};
  size_t events_described_ = 0;            // In this chunk.
  std::optional<EventInfo> main_counter_;  // The perf event that this chunk's execution samples count.
  // If the last sample is a batch of wall samples: where its bytes are, and the same as two events.
  size_t batch_at_ = 0;
  size_t batch_size_ = 0;
  std::string split_batch_;
  DenseMap<Site, uint64_t> allocated_;  // Bytes that are in no sum yet.
  uint64_t bytes_waiting_ = 0;
  uint64_t bytes_summed_ = 0;
  uint64_t last_allocation_ = 0;
};

}  // namespace belay::profile::jfr
