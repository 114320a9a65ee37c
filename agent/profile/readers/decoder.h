#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/profile/model/interner.h"
#include "agent/profile/model/profile.h"
#include "agent/profile/symbols/symbols.h"
#include "agent/record/frame.h"
#include "agent/record/store.h"
#include "safety/epoch.h"

namespace belay::profile {

struct Decoded {
  // Set when a sample was added to the profile.
  std::optional<Sample> sample;
  uint16_t live_slot = 0;  // The record's, also when the sample was lost.
  // Samples that were not added, for the caller to count: kMemoryLimit or kDamagedRecord.
  uint64_t lost = 0;
  record::Loss loss = record::Loss::kDamagedRecord;
};

// Turns one generation's records into a profile's samples and thread names. It distrusts every byte.
// Several decoders can feed one profile; a new profile needs a new decoder.
class Decoder {
 public:
  // The store is a view, and is copied. Its region, the profile and the symbols must outlive each decode().
  Decoder(const record::Store& store, Profile& profile, Symbols& symbols)
      : dictionary_(store.dictionary()), profile_(profile), symbols_(symbols) {}

  // With `keep` false a sample is decoded and returned, but not added or counted as recorded.
  Decoded decode(const Pin& pin, std::span<const std::byte> bytes, bool keep = true);

 private:
  // A thread's last stack, from its root. The next one mostly starts the same way.
  struct Path {
    static constexpr uint32_t kWhole = UINT32_MAX;
    struct Step {
      StackId stack = 0;
      FrameId frame = 0;
      uint32_t first_break = kWhole;
    };

    std::vector<record::Frame> frames;
    std::vector<Step> steps;
  };

  Decoded decode_sample(const Pin& pin, std::span<const std::byte> bytes, bool keep);
  Path::Step follow(const Pin& pin, std::string_view frames, Path& path);
  FrameId frame_of(const Pin& pin, record::Frame frame);
  std::optional<Frame> resolve(const Pin& pin, record::Frame frame);
  std::optional<Frame> java_frame(const Pin& pin, record::Frame frame);
  std::optional<Frame> native_frame(const Pin& pin, record::Frame frame);
  Frame plain_frame(Origin origin, std::string_view name);
  StringId class_of(const Pin& pin, Dictionary::Id id);
  std::optional<std::string> entry(const Pin& pin, Dictionary::Id id) const;

  Dictionary dictionary_;
  Profile& profile_;
  Symbols& symbols_;
  DenseMap<uint64_t, FrameId> frames_;  // By record::Frame::bits. A cache, dropped when it grows large.
  DenseMap<Dictionary::Id, StringId> classes_;  // Likewise.
  std::array<Path, 8> paths_;
};

}  // namespace belay::profile
