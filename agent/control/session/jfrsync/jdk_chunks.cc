#include "agent/control/session/jfrsync/jdk_chunks.h"

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/readers/jfr/chunk.h"

namespace belay::control {
namespace {

// False unless its events cover the chunk exactly.
bool blank_events(const profile::FilePart& chunk, std::span<const uint64_t> types) {
  constexpr size_t kWindow = size_t{64} << 10;
  constexpr size_t kLongestHead = 32;
  // A checkpoint with no constants, to which none points.
  constexpr std::string_view kPadding{"\1\0\0\0\0\0", 6};
  for (uint64_t at = profile::jfr::kHeaderBytes; at < chunk.size;) {
    std::string window = chunk.file->read_at(chunk.offset + at, std::min<uint64_t>(kWindow, chunk.size - at));
    if (window.empty()) return false;
    const size_t usable = window.size() == kWindow ? kWindow - kLongestHead : window.size();
    bool changed = false;
    uint64_t next = 0;
    while (next < usable) {
      ByteCursor in(std::string_view(window).substr(next));
      const uint64_t size = in.varint();
      const size_t type_at = window.size() - in.remaining();
      const uint64_t type = in.varint();
      if (!in.ok() || size <= type_at - next || size > chunk.size - at - next) return false;
      if (std::ranges::count(types, type) > 0 && type_at + kPadding.size() <= next + size) {
        window.replace(type_at, kPadding.size(), kPadding);
        changed = true;
      }
      next += size;
    }
    if (changed && !write_at(chunk.file->get(), chunk.offset + at, window)) return false;
    at += next;
  }
  return true;
}

}  // namespace

JdkChunks JdkChunkReader::take(Descriptor file, std::span<const uint64_t> replaced,
                               std::vector<std::string>& troubles) {
  const std::optional<struct stat> status = file.status();
  const uint64_t size = status ? static_cast<uint64_t>(status->st_size) : 0;
  const auto shared = std::make_shared<const Descriptor>(std::move(file));
  JdkChunks chunks;
  uint64_t offset = 0;
  uint64_t left_out = 0;
  while (const auto header =
             profile::jfr::parse_header(shared->read_at(offset, profile::jfr::kHeaderBytes))) {
    if (header->size > size - offset || header->metadata < profile::jfr::kHeaderBytes ||
        std::max(header->metadata, header->last_checkpoint) >= header->size)
      break;
    const profile::FilePart chunk{shared, std::exchange(offset, offset + header->size), header->size};
    // Each recording starts before the last one stops, and both have the chunk in between.
    if (header->start_ticks <= last_start_ticks_) continue;
    last_start_ticks_ = header->start_ticks;
    if (chunk.size <= profile::jfr::GrowingFile::kLargestInsertion && blank_events(chunk, replaced)) {
      chunks.push_back(chunk);
    } else {
      left_out += chunk.size;
    }
  }
  left_out += size - offset;
  if (left_out != 0)
    troubles.push_back(
        formatted("jfrsync: left out {} of the JDK's recording, in chunks that are unfinished, "
                  "damaged or over {}.",
                  readable_size(left_out), readable_size(profile::jfr::GrowingFile::kLargestInsertion)));
  return chunks;
}

}  // namespace belay::control
