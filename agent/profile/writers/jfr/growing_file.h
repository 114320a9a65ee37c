#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/plumbing/descriptor.h"
#include "agent/profile/encoding/jfr_types.h"

namespace belay::profile {

// Bytes that stay in a file until they are needed.
struct FilePart {
  std::shared_ptr<const Descriptor> file;
  uint64_t offset = 0;
  uint64_t size = 0;

  // A piece at a time. False if they cannot be read, or once `take` is.
  bool read(const std::function<bool(std::string_view)>& take) const;
};

struct FileWrite {
  uint64_t offset = 0;
  std::string bytes;   // If empty, the file is cut at `offset`.
  uint64_t times = 1;  // Copies of them, one after another.
  FilePart copied;     // If it has a file, it is written in place of them.

  uint64_t end() const { return offset + (copied.file != nullptr ? copied.size : bytes.size() * times); }
  bool cuts() const { return copied.file == nullptr && bytes.empty(); }
};

// Applies writes in order, and stops at the first failure. The file is then still a valid recording, but
// must get no later writes. `name` is for the error message.
Status apply_writes(int descriptor, std::span<const FileWrite> writes, std::string_view name);

namespace jfr {

// Plans the writes that grow a JFR file without its ever being invalid.
//
// Readers want the chunks to cover the file exactly. So the open chunk always reaches the end of the file,
// and its spare room is one padding event: an empty checkpoint that no other points to. New bytes are written
// inside the padding, and show only when its head is overwritten. The file grows by pages that are each a
// valid, empty chunk, which the padding then swallows.
//
// A chunk's size and its padding's cannot change in one write. In between, another chunk lies among its
// events, so each chunk also reads as two events that readers skip: "FL" gives a size of 70 and an unknown
// type, and at byte 70 is the head of padding up to the chunk's end.
//
// A fatal signal can stop a write only between pages, so no head or header ever crosses into another page.
class GrowingFile {
 public:
  static constexpr uint64_t kFirstEvent = 80;
  // Padding must cover it, and the size of that has 28 bits.
  static constexpr uint64_t kLargestInsertion = uint64_t{250} << 20;

  // Ends any open chunk. The new one has its metadata and a checkpoint, from kFirstEvent on. A
  // file's first must fit in a page.
  void start_chunk(const ChunkHeader& header, std::string_view first_events);
  // The same for a later chunk, with another recorder's between the two. That shows whole or not at all.
  void start_chunk_behind(const FilePart& inserted, const ChunkHeader& header, std::string_view first_events);
  // Whole events.
  void append(std::string events, uint64_t times = 1);
  // It takes the place of the one that the chunk began with.
  void append_metadata(std::string event);
  void set_last_checkpoint(uint64_t offset);
  void set_duration(uint64_t nanoseconds);
  // Cuts off the spare room.
  void close();
  // Whether a recording of this size is one that was never closed.
  static bool has_spare_room(const Descriptor& file, uint64_t size);

  const ChunkHeader& header() const { return header_; }
  // The offset in the chunk of the next append.
  uint64_t chunk_used() const { return padding_ - chunk_; }
  size_t pending_bytes() const;
  std::vector<FileWrite> take_writes() { return std::exchange(writes_, {}); }

 private:
  std::string empty_chunk(uint64_t size) const;
  void write(uint64_t offset, std::string bytes, uint64_t times);
  void make_room(uint64_t bytes);
  // Returns the offset of its padding.
  uint64_t write_chunk(uint64_t start, ChunkHeader& header, std::string_view first_events);
  uint64_t next_chunk_offset() const;
  void end_chunk_at(uint64_t offset);

  ChunkHeader header_;
  uint64_t chunk_ = 0;  // These three are offsets in the file.
  uint64_t padding_ = 0;
  uint64_t end_ = 0;
  std::vector<FileWrite> writes_;
};

}  // namespace jfr
}  // namespace belay::profile
