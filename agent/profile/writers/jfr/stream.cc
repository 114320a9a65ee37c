#include "agent/profile/writers/jfr/stream.h"

#include <unistd.h>

#include <algorithm>
#include <optional>

#include "agent/plumbing/descriptor.h"
#include "agent/profile/writers/jfr/encoder.h"
#include "agent/profile/writers/jfr/growing_file.h"

namespace belay::profile {

Status apply_writes(int descriptor, std::span<const FileWrite> writes, std::string_view name) {
  for (const auto& [offset, bytes] : writes) {
    const off_t size = lseek(descriptor, 0, SEEK_END);
    if (bytes.empty() ? ftruncate(descriptor, static_cast<off_t>(offset)) == 0
                      : write_at(descriptor, offset, bytes)) {
      continue;
    }
    Error error = system_error("Could not write", name);
    // A quota or a size limit can end a write anywhere, and part of a page is not a chunk.
    if (size >= 0 && ftruncate(descriptor, size) != 0) error.message += "; it may have a damaged end";
    return error;
  }
  return Ok{};
}

class JfrStream::State {
 public:
  State(const Profile& profile, const Limits& limits) : profile_(profile), limits_(limits) {
    start_chunk(profile.info().start_monotonic_ns);
  }

  void add(const Sample& sample) {
    encoder_->add(sample, [this] { drain(); });
  }
  size_t pending_bytes() const { return encoder_->pending_bytes() + file_.pending_bytes(); }

  std::vector<FileWrite> flush(uint64_t now, bool last) {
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

 private:
  bool chunk_is_full() const {
    return file_.chunk_used() >= limits_.chunk_bytes || file_.header().duration_ns >= limits_.chunk_ns ||
           encoder_->constant_bytes() >= limits_.constant_bytes;
  }

  void start_chunk(uint64_t ticks) {
    encoder_.emplace(profile_, ticks, limits_.context_fields);
    jfr::ChunkHeader header{.start_wall_ns = profile_.info().wall_time_of({.time = ticks}),
                            .start_ticks = ticks};
    std::string events = jfr::metadata_event(header.start_wall_ns + ++chunk_count_, limits_.context_fields);
    header.last_checkpoint = jfr::kHeaderBytes + events.size();
    events += encoder_->take_checkpoint(header.last_checkpoint);
    file_.start_chunk(header, events);
  }

  // Readers find constants through the header, so it points at them before any event needs them.
  void drain() {
    file_.append(encoder_->take_checkpoint(file_.chunk_used()));
    file_.set_last_checkpoint(encoder_->last_checkpoint());
    file_.append(encoder_->take_events());
  }

  const Profile& profile_;
  Limits limits_;
  std::optional<jfr::Encoder> encoder_;
  jfr::GrowingFile file_;
  Quality written_quality_;
  uint64_t chunk_count_ = 0;
};

JfrStream::JfrStream(const Profile& profile, const Limits& limits)
    : state_(std::make_unique<State>(profile, limits)) {}
JfrStream::~JfrStream() = default;

void JfrStream::add(const Sample& sample) { state_->add(sample); }
size_t JfrStream::pending_bytes() const { return state_->pending_bytes(); }
std::vector<FileWrite> JfrStream::flush(uint64_t now) { return state_->flush(now, false); }
std::vector<FileWrite> JfrStream::finish(uint64_t now) { return state_->flush(now, true); }

}  // namespace belay::profile
