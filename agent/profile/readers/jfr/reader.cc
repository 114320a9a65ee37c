// JFR recordings, chunk by chunk: Belay's, async-profiler's and the JDK's.

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/readers/jfr/samples.h"
#include "agent/profile/readers/readers.h"

namespace belay::profile {
namespace {

// A snapshot comes in the last chunk of a recording, as it is closed. A file can hold several recordings.
class SnapshotReader {
 public:
  SnapshotReader(Profile& profile, Metric metric) : profile_(profile), metric_(metric) {}

  void after_chunk(jfr::ChunkReader& chunk, bool closed) {
    Snapshot of_chunk = chunk.take_snapshot(metric_);
    Info& info = of_chunk.recording;
    if (info.find(metric_) == nullptr) return;
    if (awaits_samples() && so_far_.pid == info.pid) info.merge(so_far_);
    closed_ = closed;
    so_far_ = of_chunk.samples.empty() ? info : Info();
    if (!awaits_samples()) profile_.add_snapshot(std::move(of_chunk));
  }

  void after_file(jfr::FileState& file) {
    if (!awaits_samples()) return;
    if (!closed_ && file.outlines.contains(metric_))
      return profile_.add_snapshot({metric_, so_far_, std::move(file.outlines[metric_].samples)});
    // One of no process replaces no other, now or in a later merge.
    profile_.add_snapshot({metric_, closed_ ? so_far_ : Info()});
    if (closed_) return;
    profile_.quality().note(
        formatted("A recording that was never closed does not say {}.", traits_of(metric_).snapshot_tells));
  }

 private:
  bool awaits_samples() const { return !so_far_.events.empty(); }

  Profile& profile_;
  Metric metric_;
  Info so_far_;  // Of the chunks since the last that had such samples.
  bool closed_ = false;
};

// As jfr::GrowingFile leaves a chunk that is still open.
bool ends_in_spare_room(std::string_view chunk) {
  constexpr size_t kZeros = 128;
  return chunk.ends_with(std::string(kZeros, '\0'));
}

// Returns the number of bytes skipped.
uint64_t skip_to_next_chunk(StreamReader& input) {
  constexpr size_t kWindow = size_t{1} << 20;
  const uint64_t start = input.position();
  for (std::string_view ahead; !(ahead = input.peek(kWindow)).empty() && !jfr::parse_header(ahead);) {
    const size_t unmatched = ahead.size() < kWindow ? ahead.size() : kWindow - jfr::kMagic.size();
    input.skip(std::min(ahead.find(jfr::kMagic, 1), unmatched));
  }
  return input.position() - start;
}

Error why_no_chunk_is_readable(uint64_t version, bool cut_short) {
  const uint64_t major = version >> 16;
  if (major == 0)
    return {formatted(
        "it is in JFR format 0.{}, of Oracle's JDK 7 or 8 or of JRockit, and Belay reads formats 1 and 2. "
        "Mission Control opens it",
        version)};
  if (major > 2) return {formatted("it is in JFR format {}, and Belay reads formats 1 and 2", major)};
  return {formatted("it is {}: no chunk has its metadata, without which nothing can be decoded",
                    cut_short ? "unfinished or cut short" : "damaged")};
}

}  // namespace

Result<Notes> read_jfr(Profile& profile, StreamReader& input, bool being_written) {
  if (input.peek(jfr::kHeaderBytes).size() < jfr::kHeaderBytes) return Error{"it ends within the JFR header"};
  const uint64_t version = ByteCursor(input.peek(jfr::kHeaderBytes).substr(jfr::kMagic.size())).big_endian(4);
  uint64_t damaged_bytes = skip_to_next_chunk(input);
  bool readable = false;
  bool cut_short = false;
  bool left_open = false;
  jfr::FileState file;
  std::vector<SnapshotReader> snapshots;
  for (const Metric metric : kEveryMetric) {
    if (traits_of(metric).snapshot) snapshots.emplace_back(profile, metric);
  }
  while (const std::optional<jfr::ChunkHeader> header = jfr::parse_header(input.peek(jfr::kHeaderBytes))) {
    // The JDK leaves the size of an unfinished chunk at that of its header.
    const uint64_t size = header->size > jfr::kHeaderBytes ? header->size : UINT64_MAX;
    const std::string_view bytes = input.peek(std::min(size, kLargestChunkRead + 1));
    if (bytes.size() > kLargestChunkRead) {
      return Error{"a chunk is larger than the limit of " + readable_size(kLargestChunkRead)};
    }
    const jfr::Chunk chunk(*header, bytes);
    if (chunk.id_of("long") != 0 && chunk.id_of(jfr::kSpareRoomType) == 0) {
      readable = true;
      jfr::ChunkReader reader(profile, *header, chunk, file);
      reader.read();
      for (SnapshotReader& snapshot : snapshots)
        snapshot.after_chunk(reader, chunk.size() == size && !ends_in_spare_room(bytes));
    }
    left_open = chunk.size() == size && ends_in_spare_room(bytes) && file.pid != 0;
    cut_short |= chunk.size() < size;
    damaged_bytes += chunk.damaged_bytes();
    input.skip(chunk.size());
    damaged_bytes += skip_to_next_chunk(input);
  }
  for (SnapshotReader& snapshot : snapshots) snapshot.after_file(file);
  profile.info().owners.add(file.pid, file.threads, file.wall_ns);
  if (left_open && !being_written) {
    profile.info().merge({.ending = Ending{file.crashed ? Ending::Cause::kCrashed : Ending::Cause::kDied,
                                           file.wall_ns, file.pid}});
  }
  if (!readable) return why_no_chunk_is_readable(version, cut_short);

  const Result<Notes> unread = file.inventory.finish(profile);
  if (!unread && (cut_short || damaged_bytes > 0))
    return Error{"it is damaged or cut short, and what is whole has no samples that Belay reads"};
  if (!unread) return unread.error();
  Notes notes = *unread;
  file.blocks.after_file(profile);
  if (const uint64_t bytes = file.first_allocations.left_out();
      bytes > profile.totals(Metric::kAlloc).weight / 100)
    notes.push_back(
        formatted("left out {} that threads had allocated before the recording began", readable_size(bytes)));
  if (cut_short) notes.emplace_back("a chunk is unfinished or cut short; read what is whole");
  if (damaged_bytes > 0)
    notes.push_back(formatted("skipped {} that could not be decoded", counted(damaged_bytes, "byte")));
  if (file.stackless > 0)
    notes.push_back(formatted("the recorder left out the stacks of {}, shown as [unknown]",
                              counted(file.stackless, "sample")));
  if (file.skipped > 0)
    notes.push_back(formatted("skipped {} whose stacks are missing", counted(file.skipped, "sample")));
  profile.quality().lose(record::Loss::kUnrecovered, file.skipped);
  return notes;
}

}  // namespace belay::profile
