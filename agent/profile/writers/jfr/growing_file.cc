#include "agent/profile/writers/jfr/growing_file.h"

#include <algorithm>

#include "safety/platform/machine.h"

namespace belay::profile {

namespace {

constexpr uint64_t kLargestLiteral = 64 << 10;

std::string repeated(std::string_view bytes, uint64_t times) {
  std::string out;
  out.reserve(bytes.size() * times);
  for (uint64_t i = 0; i < times; ++i) out += bytes;
  return out;
}

bool apply_write(int descriptor, const FileWrite& write) {
  if (write.copied.file != nullptr) {
    uint64_t offset = write.offset;
    return write.copied.read([&](std::string_view bytes) {
      return write_at(descriptor, std::exchange(offset, offset + bytes.size()), bytes);
    });
  }
  if (write.cuts()) return ftruncate(descriptor, static_cast<off_t>(write.offset)) == 0;
  for (uint64_t i = 0; i < write.times; ++i) {
    if (!write_at(descriptor, write.offset + (i * write.bytes.size()), write.bytes)) return false;
  }
  return true;
}

}  // namespace

bool FilePart::read(const std::function<bool(std::string_view)>& take) const {
  for (uint64_t done = 0; done < size;) {
    const std::string bytes = file->read_at(offset + done, std::min(size - done, kLargestLiteral));
    if (bytes.empty() || !take(bytes)) return false;
    done += bytes.size();
  }
  return true;
}

Status apply_writes(int descriptor, std::span<const FileWrite> writes, std::string_view name) {
  for (const FileWrite& write : writes) {
    const off_t size = lseek(descriptor, 0, SEEK_END);
    if (apply_write(descriptor, write)) continue;
    Error error = system_error("Could not write", name);
    // A quota or a size limit can end a write anywhere, and part of a page is not a chunk.
    if (size >= 0 && ftruncate(descriptor, size) != 0) error.message += "; it may have a damaged end";
    return error;
  }
  return Ok{};
}

namespace jfr {
namespace {

constexpr uint64_t kPage = machine::kSmallestPageSize;
constexpr uint64_t kPaddingHead = 10;
// Covers the padding that alignment adds, and the head of the padding that follows.
constexpr uint64_t kSlack = 256;
constexpr uint64_t kLargestStep = 32 * kPage;

uint64_t round_up_to_page(uint64_t size) { return (size + kPage - 1) / kPage * kPage; }
bool crosses_page(uint64_t offset, uint64_t size) { return (offset % kPage) + size > kPage; }

// The size is always four bytes long, so that it can be changed in place.
std::string padding_head(uint64_t size) {
  std::string head(kPaddingHead, '\0');
  for (size_t i = 0; i < 4; ++i) head[i] = static_cast<char>(((size >> (7 * i)) & 0x7f) | (i < 3 ? 0x80 : 0));
  head[4] = static_cast<char>(TypeId::kCheckpoint);
  return head;
}

// The header, and a checkpoint that nothing points to, whose fields are also the head of padding.
std::string chunk_start(const ChunkHeader& header) {
  constexpr uint64_t kSizeAsEvent = kMagic[0];
  static_assert(kSizeAsEvent == kHeaderBytes + 2 && GrowingFile::kFirstEvent == kSizeAsEvent + kPaddingHead);
  return header.bytes() + event_head(TypeId::kCheckpoint, kPaddingHead) +
         padding_head(header.size - kSizeAsEvent);
}

// Follows bytes that will go at `offset` with the head of padding up to `end`, and returns that head's
// offset.
uint64_t add_padding(std::string& bytes, uint64_t offset, uint64_t end) {
  if (crosses_page(offset + bytes.size(), kPaddingHead)) bytes += padding_head(kPaddingHead);
  const uint64_t padding = offset + bytes.size();
  bytes += padding_head(end - padding);
  return padding;
}

}  // namespace

void GrowingFile::start_chunk(const ChunkHeader& header, std::string_view first_events) {
  const bool first = end_ == 0;
  const uint64_t needed = kFirstEvent + first_events.size();
  if (first) end_ = round_up_to_page(needed + kSlack);
  make_room(needed);
  const uint64_t start = first ? 0 : next_chunk_offset();
  ChunkHeader next = header;
  const uint64_t padding = write_chunk(start, next, first_events);
  first ? writes_.back().bytes.resize(end_) : end_chunk_at(start);
  header_ = next;
  chunk_ = start;
  padding_ = padding;
}

// The inserted chunk does not read as events, so it is never uncovered by the two writes of end_chunk_at. An
// empty chunk covers it first, and lies within one page, so that a single write shrinks it.
void GrowingFile::start_chunk_behind(const FilePart& inserted, const ChunkHeader& header,
                                     std::string_view first_events) {
  const uint64_t least = empty_chunk(kPage).size() + kSlack;
  const uint64_t cover = round_up_to_page(padding_ + kPaddingHead);
  // It ends at a page's end, so that the next header crosses none.
  const uint64_t start = round_up_to_page(cover + least + inserted.size);
  make_room(start - padding_ + kFirstEvent + first_events.size());
  writes_.push_back({.offset = start - inserted.size, .copied = inserted});
  ChunkHeader next = header;
  const uint64_t padding = write_chunk(start, next, first_events);
  writes_.push_back({cover, empty_chunk(end_ - cover)});
  end_chunk_at(cover);
  writes_.push_back({cover, empty_chunk(start - inserted.size - cover)});
  header_ = next;
  chunk_ = start;
  padding_ = padding;
}

uint64_t GrowingFile::write_chunk(uint64_t start, ChunkHeader& header, std::string_view first_events) {
  header.size = end_ - start;
  std::string bytes = chunk_start(header).append(first_events);
  const uint64_t padding = add_padding(bytes, start, end_);
  writes_.push_back({start, std::move(bytes)});
  return padding;
}

void GrowingFile::append(std::string events, uint64_t times) {
  if (events.empty()) return;
  // The size of padding has 28 bits.
  const uint64_t most = ((uint64_t{1} << 26) / events.size()) + 1;
  for (; times > most; times -= most) append(events, most);
  const uint64_t size = events.size() * times;
  make_room(size);
  std::string tail;
  const uint64_t padding = add_padding(tail, padding_ + size, end_);
  if (times == 1) {
    events += tail;
  } else {
    write(padding_ + events.size(), events, times - 1);
    writes_.push_back({padding_ + size, std::move(tail)});
  }
  std::string head = events.substr(0, kPaddingHead);
  writes_.push_back({padding_ + kPaddingHead, std::move(events.erase(0, kPaddingHead))});
  writes_.push_back({padding_, std::move(head)});
  padding_ = padding;
}

void GrowingFile::append_metadata(std::string event) {
  const uint64_t offset = chunk_used();
  append(std::move(event));
  header_.metadata = offset;
  writes_.push_back({chunk_, header_.bytes()});
}

void GrowingFile::set_last_checkpoint(uint64_t offset) {
  if (std::exchange(header_.last_checkpoint, offset) != offset) writes_.push_back({chunk_, header_.bytes()});
}

void GrowingFile::set_duration(uint64_t nanoseconds) {
  header_.duration_ns = nanoseconds;
  writes_.push_back({chunk_, header_.bytes()});
}

void GrowingFile::close() {
  make_room(empty_chunk(kPage).size());
  const uint64_t cut = next_chunk_offset();
  writes_.push_back({cut, empty_chunk(end_ - cut)});
  end_chunk_at(cut);
  writes_.push_back({cut, {}});
}

// A closed file has the head of a padding event among its last 80 bytes.
bool GrowingFile::has_spare_room(const Descriptor& file, uint64_t size) {
  constexpr uint64_t kZeros = kSlack / 2;
  return size % kPage == 0 && size != 0 && file.read_at(size - kZeros, kZeros) == std::string(kZeros, '\0');
}

size_t GrowingFile::pending_bytes() const {
  size_t total = 0;
  for (const FileWrite& write : writes_) total += write.bytes.size();
  return total;
}

// Up to the head of its padding. Mission Control skips a chunk that starts when an earlier one does, so this
// starts just after the next may.
std::string GrowingFile::empty_chunk(uint64_t size) const {
  const std::string metadata = empty_metadata_event();
  const ChunkHeader header{.size = size,
                           .last_checkpoint = kFirstEvent + metadata.size(),
                           .metadata = kFirstEvent,
                           .start_wall_ns = header_.start_wall_ns + header_.duration_ns + 1,
                           .start_ticks = header_.start_ticks + header_.duration_ns + 1};
  const std::string bytes = chunk_start(header) + metadata + padding_head(kPaddingHead);
  return bytes + padding_head(size - bytes.size());
}

void GrowingFile::write(uint64_t offset, std::string bytes, uint64_t times) {
  if (bytes.size() * times <= kLargestLiteral) bytes = repeated(bytes, std::exchange(times, 1));
  writes_.push_back({offset, std::move(bytes), times});
}

void GrowingFile::make_room(uint64_t bytes) {
  if (padding_ + bytes + kSlack <= end_) return;
  const uint64_t end = round_up_to_page(padding_ + bytes + kSlack + std::min(end_ / 4, kLargestStep));
  std::string page = empty_chunk(kPage);
  page.resize(kPage);
  write(end_, std::move(page), (end - end_) / kPage);
  end_ = end;
  // In this order, since Grafana's parser refuses an event that overruns its chunk.
  header_.size = end_ - chunk_;
  writes_.push_back({chunk_, header_.bytes()});
  writes_.push_back({padding_, padding_head(end_ - padding_)});
}

uint64_t GrowingFile::next_chunk_offset() const {
  const uint64_t offset = padding_ + kPaddingHead;
  return crosses_page(offset, kHeaderBytes) ? round_up_to_page(offset) : offset;
}

// The reverse of make_room's last two steps, once a chunk has been written inside the padding.
void GrowingFile::end_chunk_at(uint64_t offset) {
  writes_.push_back({padding_, padding_head(offset - padding_)});
  header_.size = offset - chunk_;
  writes_.push_back({chunk_, header_.bytes()});
}

}  // namespace jfr
}  // namespace belay::profile
