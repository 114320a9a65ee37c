#include "agent/profile/writers/jfr/stream.h"

#include <algorithm>

namespace belay::profile {

// The last eighth of the memory is for threads.
JfrStream::JfrStream(const Profile& profile, const Limits& limits)
    : profile_(profile),
      limits_(limits),
      pools_(profile, {.names = limits.constant_bytes / 4, .stacks = limits.constant_bytes / 8 * 5}),
      encoder_(profile, pools_,
               {.context_fields = limits.context_fields, .compact = true, .beside_jdk = limits.beside_jdk}) {
  // Readers hold a chunk in an array, so it must stay below 2 GB.
  limits_.chunk_bytes = std::min(limits.chunk_bytes, uint64_t{1} << 30);
  start_chunk(profile.info().start_monotonic_ns);
}

// A thinned sample can make more events than a chunk may hold.
void JfrStream::add(const Sample& sample) {
  const jfr::Encoder::Drain drain_now = [this](uint64_t times) { drain(times); };
  const uint64_t most = (sample.event == record::Event::kCounter ? 1 : jfr::samples_per_event(sample.event))
                        << 17;
  Sample rest = sample;
  while (rest.count > most && !jfr::is_one_event(profile_, rest)) {
    Sample part = rest;
    part.count = most;
    part.weight = rest.weight / rest.count * most;
    encoder_.add(part, drain_now);
    rest.count -= part.count;
    rest.weight -= part.weight;
    if (chunk_is_full()) advance(file_.header().start_ticks + file_.header().duration_ns, false);
  }
  encoder_.add(rest, drain_now);
}

void JfrStream::advance(uint64_t now, bool last, const FilePart& inserted) {
  const uint64_t ticks = std::max(now, file_.header().start_ticks);
  file_.set_duration(ticks - file_.header().start_ticks);
  const bool ends = last || inserted.file != nullptr || chunk_is_full();
  encoder_.describe_events(ticks);
  encoder_.add_quality(written_quality_, ticks);
  encoder_.add_allocation_sums(ends);
  drain();
  if (last) {
    file_.close();
  } else if (ends) {
    start_chunk(ticks, inserted);
  }
}

std::vector<FileWrite> JfrStream::flush(uint64_t now, bool last) {
  advance(now, last);
  return file_.take_writes();
}

bool JfrStream::chunk_is_full() const {
  // Those that the profile still has would only be written again.
  constexpr size_t kBytesPerThread = 40;
  const uint64_t most_threads = profile_.threads().size() + (limits_.constant_bytes / 8 / kBytesPerThread);
  return file_.chunk_used() + encoder_.pending_bytes() >= limits_.chunk_bytes ||
         file_.header().duration_ns >= limits_.chunk_ns || pools_.thread_count() > most_threads;
}

void JfrStream::start_chunk(uint64_t ticks, const FilePart& inserted) {
  pools_.start_chunk();
  encoder_.describe_recording(ticks);
  jfr::ChunkHeader header{.metadata = jfr::GrowingFile::kFirstEvent,
                          .start_wall_ns = profile_.info().wall_time_of({.time = ticks}),
                          .start_ticks = ticks};
  const uint64_t id = header.start_wall_ns + ++chunk_count_;
  std::string events = jfr::opening_metadata_event(id);
  header.last_checkpoint = header.metadata + events.size();
  events += pools_.take_checkpoint(header.last_checkpoint);
  inserted.file != nullptr ? file_.start_chunk_behind(inserted, header, events)
                           : file_.start_chunk(header, events);
  // A file's first page has no room for these.
  file_.append_metadata(jfr::metadata_event(id, limits_.context_fields, limits_.beside_jdk));
  pools_.add_frame_types();
}

// Readers find constants through the header, so it points at them before any event needs them.
void JfrStream::drain(uint64_t times) {
  file_.append(pools_.take_checkpoint(file_.chunk_used()));
  file_.set_last_checkpoint(pools_.last_checkpoint());
  file_.append(encoder_.take_events(), times);
}

}  // namespace belay::profile
