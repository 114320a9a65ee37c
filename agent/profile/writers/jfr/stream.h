#pragma once

#include <cstdint>
#include <vector>

#include "agent/profile/model/profile.h"
#include "agent/profile/writers/jfr/encoder.h"
#include "agent/profile/writers/jfr/growing_file.h"

namespace belay::profile {

// A JFR recording in progress, as the writes that make it. It does no I/O. Applied in order to an empty
// regular file, opened without O_APPEND, they leave a valid recording after each one, and at each page
// boundary inside one, which is where a fatal signal can stop it.
class JfrStream {
 public:
  struct Limits {
    uint64_t chunk_bytes = uint64_t{100} << 20;
    uint64_t chunk_ns = uint64_t{3600} * 1'000'000'000;
    // Memory for knowing which names, stacks and threads have been written. With less, more are repeated.
    uint64_t constant_bytes = uint64_t{2} << 20;
    bool context_fields = false;  // As OutputSettings::jfr_context.
    bool beside_jdk = false;      // For one that takes in chunks of the JDK's.
  };

  // The profile gives names, stacks, Info (set already) and Quality. It outlives the stream.
  JfrStream(const Profile& profile, const Limits& limits);
  JfrStream(const JfrStream&) = delete;

  // The sample's ids are the profile's; it need not be kept there.
  void add(const Sample& sample);
  void add(const JvmEvent& event) { encoder_.add(event); }
  // Ends the open chunk at `now`, and begins the next behind this one of the JDK's.
  void insert(const FilePart& chunk, uint64_t now) { advance(now, false, chunk); }
  // See outline_of. It takes the place of earlier ones.
  void add_outline(std::span<const Sample> outline, uint64_t now) { encoder_.add_outline(outline, now); }
  // When the profile's snapshot of unfreed native memory is up to date.
  void add_frees(uint64_t now) { encoder_.add_frees(now); }
  // Call it just before the profile's ids change. The chunk goes on, and repeats no constant because of it.
  void forget_ids() { pools_.forget_ids(); }
  // Memory that the next flush hands over. Flush early if it grows large.
  size_t pending_bytes() const { return encoder_.pending_bytes() + file_.pending_bytes(); }
  // `now` is on the samples' clock. Flush once at the start, so that the file is valid from then on.
  std::vector<FileWrite> flush(uint64_t now) { return flush(now, false); }
  // The last flush. It also cuts off the room that was kept for later writes.
  std::vector<FileWrite> finish(uint64_t now) { return flush(now, true); }

 private:
  std::vector<FileWrite> flush(uint64_t now, bool last);
  void advance(uint64_t now, bool last, const FilePart& inserted = {});
  bool chunk_is_full() const;
  void start_chunk(uint64_t ticks, const FilePart& inserted = {});
  void drain(uint64_t times = 1);

  const Profile& profile_;
  Limits limits_;
  jfr::Pools pools_;
  jfr::Encoder encoder_;
  jfr::GrowingFile file_;
  Quality written_quality_;
  uint64_t chunk_count_ = 0;
};

}  // namespace belay::profile
