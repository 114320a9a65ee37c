#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/profile/model/profile.h"
#include "safety/result.h"

namespace belay::profile {

struct FileWrite {
  uint64_t offset = 0;
  std::string bytes;  // If empty, the file is cut at `offset`.
};

// Applies writes in order, and stops at the first failure. The file is then still a valid recording, but
// must get no later writes. `name` is for the error message.
Status apply_writes(int descriptor, std::span<const FileWrite> writes, std::string_view name);

// A JFR recording in progress, as the writes that make it. It does no I/O. Applied in order to an empty
// regular file, opened without O_APPEND, they leave a valid recording after each one, and at each page
// boundary inside one, which is where a fatal signal can stop it.
class JfrStream {
 public:
  struct Limits {
    uint64_t chunk_bytes = uint64_t{100} << 20;
    uint64_t chunk_ns = uint64_t{3600} * 1'000'000'000;
    // A chunk also ends when its names and stacks reach this. The stream holds them in memory, and needs
    // about three times as much to end the chunk.
    uint64_t constant_bytes = uint64_t{2} << 20;
    bool context_fields = false;  // As OutputSettings::jfr_context.
  };

  // The profile gives names, stacks, Info (set already) and Quality. It outlives the stream.
  JfrStream(const Profile& profile, const Limits& limits);
  ~JfrStream();

  // The sample's ids are the profile's; it need not be kept there.
  void add(const Sample& sample);
  // Memory that the next flush hands over. Flush early if it grows large.
  size_t pending_bytes() const;
  // `now` is on the samples' clock. Flush once at the start, so that the file is valid from then on.
  std::vector<FileWrite> flush(uint64_t now);
  // The last flush. It also cuts off the room that was kept for later writes.
  std::vector<FileWrite> finish(uint64_t now);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace belay::profile
