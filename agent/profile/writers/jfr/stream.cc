#include "agent/profile/writers/jfr/stream.h"

#include <algorithm>

namespace belay::profile {

JfrStream::JfrStream(const Profile& profile, const Limits& limits) : profile_(profile), limits_(limits) {
  start_chunk(profile.info().start_monotonic_ns);
}

void JfrStream::add(const Sample& sample) {
  encoder_->add(sample, [this] { drain(); });
}

std::vector<FileWrite> JfrStream::flush(uint64_t now, bool last) {
  const uint64_t ticks = std::max(now, file_.header().start_ticks);
  encoder_->add_quality(written_quality_, ticks);
  drain();
  file_.set_duration(ticks - file_.header().start_ticks);
  if (last || chunk_is_full()) {
    file_.append(encoder_->take_complete_checkpoint(file_.chunk_used()));
    file_.set_last_checkpoint(encoder_->last_checkpoint());
    if (last) {
      file_.close();
    } else {
      start_chunk(ticks);
    }
  }
  return file_.take_writes();
}

bool JfrStream::chunk_is_full() const {
  return file_.chunk_used() >= limits_.chunk_bytes || file_.header().duration_ns >= limits_.chunk_ns ||
         encoder_->constant_bytes() >= limits_.constant_bytes;
}

void JfrStream::start_chunk(uint64_t ticks) {
  encoder_.emplace(profile_, ticks, limits_.context_fields);
  jfr::ChunkHeader header{.start_wall_ns = profile_.info().wall_time_of({.time = ticks}),
                          .start_ticks = ticks};
  std::string events = jfr::metadata_event(header.start_wall_ns + ++chunk_count_, limits_.context_fields);
  header.last_checkpoint = jfr::kHeaderBytes + events.size();
  events += encoder_->take_checkpoint(header.last_checkpoint);
  file_.start_chunk(header, events);
}

// Readers find constants through the header, so it points at them before any event needs them.
void JfrStream::drain() {
  file_.append(encoder_->take_checkpoint(file_.chunk_used()));
  file_.set_last_checkpoint(encoder_->last_checkpoint());
  file_.append(encoder_->take_events());
}

}  // namespace belay::profile
