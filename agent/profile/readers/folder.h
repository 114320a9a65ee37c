#pragma once

// Which files of a folder are recordings, and what their chunk headers say. Nothing here parses a chunk.

#include <optional>
#include <string>
#include <vector>

#include "agent/profile/model/quality.h"
#include "agent/schema/selection.h"
#include "safety/result.h"

namespace belay::profile {

struct RecordingFile {
  // Later kinds may be made of earlier ones.
  enum class Kind : uint8_t { kOriginal, kDump, kConverted };

  std::string path;
  Kind kind = Kind::kOriginal;
  Period period{0, 0};
  uint64_t start_wall_ns = 0;    // Of its first chunk.
  bool period_is_sure = false;   // Its samples reach no further, but for a moment.
  uint64_t clock_origin_ns = 0;  // When its ticks were zero, which tells hosts apart.
};

// Of a regular file. Nothing unless it starts as a JFR recording does, once unpacked.
std::optional<RecordingFile> read_headers(const std::string& path);

struct FolderListing {
  std::vector<RecordingFile> files;  // By kind. Originals are in order of time, and others longest first.
  bool collapsed = false;            // It has no JFR files, so these are those named as collapsed stacks are.
  Notes unreadable;                  // Of files whose names say that they are recordings.
  std::string passed_over;           // "2 other files and 1 subfolder", or nothing.
};

// It enters no subfolder, and fails if there are no recordings.
Result<FolderListing> list_folder(const std::string& path);

bool is_named_as_collapsed(std::string_view path);

}  // namespace belay::profile
