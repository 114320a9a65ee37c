#pragma once

// A blackbox file, in the machine's byte order:
//
// - FileHeader and the Info.
// - A Pulse, at kPulseOffset.
// - The file's Folder::place_of, in the eight bytes before Blackbox::kStoreOffset.
// - The Store's region.
// - The journal: two halves of FileHeader::half_bytes, filled in turn. Each is a run of blocks whose sequence
//   numbers count up by one. Whatever follows the run is torn or left from an earlier turn.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/profile/model/model.h"
#include "agent/record/store.h"

namespace belay::profile::blackbox {

inline constexpr std::string_view kSuffix = ".blackbox";
inline constexpr std::array<char, 8> kMagic = {'B', 'E', 'L', 'A', 'Y', 'B', 'O', 'X'};
// Raise it when this layout, or any in agent/record or the Dictionary's, changes its meaning. Version 1
// has zeros for a Pulse and a place, no kOutline blocks, and no samples of other sessions.
inline constexpr uint64_t kVersion = 2;

struct FileHeader {
  std::array<char, 8> magic;
  uint64_t version;
  record::StoreShape shape;
  uint64_t half_bytes;
  uint64_t created_ns;           // CLOCK_MONOTONIC: orders a process's generations.
  std::array<char, 40> boot_id;  // Kernel addresses mean nothing after a reboot.
};

// Written a few times a second.
struct Pulse {
  enum class State : uint64_t { kNone, kRunning, kCrashing, kExiting, kClosed };

  uint64_t time;  // CLOCK_MONOTONIC.
  State state;
};

inline constexpr size_t kPulseOffset = 4072;

// In place of a ring's number: the names of threads, and live objects as a JFR recording.
inline constexpr uint32_t kNoRing = UINT32_MAX;
inline constexpr uint32_t kOutline = UINT32_MAX - 1;
// Likewise for JvmEvents. Earlier releases take the kind for a size that no record has, and skip the block.
inline constexpr uint32_t kJvmEvents = UINT32_MAX - 2;

// Followed by a gzip member that holds records.
struct BlockHeader {
  uint64_t sequence;  // From one.
  uint64_t position;  // With this block, the journal has the ring's records up to here.
  uint32_t ring;
  uint32_t stored_bytes;
  uint32_t record_bytes;
  uint32_t check;

  uint32_t expected_check() const;
};

std::array<char, 40> this_boot_id();
// Long texts are cut, so that it fits beside the header.
std::string encode_info(const Info& info);
std::optional<Info> decode_info(std::string_view bytes);

}  // namespace belay::profile::blackbox
