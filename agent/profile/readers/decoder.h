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
#include "agent/profile/readers/reweigher.h"
#include "agent/profile/symbols/symbols.h"
#include "agent/record/frame.h"
#include "agent/record/store.h"
#include "safety/epoch.h"

namespace belay::profile {

struct Decoded {
  static constexpr uint32_t kWhole = UINT32_MAX;

  std::optional<Sample> sample;   // Set when one was added to the profile.
  uint32_t first_break = kWhole;  // Its record::Break.
  uint64_t lost = 0;              // One for a damaged record, for the caller to count.
};

// The head of a sample's record. Nothing if the record is of another type, or damaged.
std::optional<record::SampleRecord> sample_in(std::span<const std::byte> bytes);

// Turns one generation's records into a profile's samples and thread names. It distrusts every byte.
// Several decoders can feed one profile; a new or pruned profile needs a new decoder.
class Decoder {
 public:
  // The store is a view, and is copied. Its region and the rest must outlive each decode(). Without a
  // reweigher, every sample is taken as it is. Each process counts its strands from one, so a `strand_offset`
  // of its own keeps them apart in a merge.
  Decoder(const record::Store& store, Profile& profile, Symbols& symbols, Reweigher* reweigher = nullptr,
          uint32_t strand_offset = 0)
      : dictionary_(store.dictionary()),
        profile_(profile),
        symbols_(symbols),
        reweigher_(reweigher),
        strand_offset_(strand_offset) {}

  // With `keep` false a sample is decoded and returned, but not added or counted as recorded.
  Decoded decode(const Pin& pin, std::span<const std::byte> bytes, bool keep = true);

 private:
  // A thread's last stack, from its root. The next one mostly starts the same way.
  struct Path {
    struct Step {
      StackId stack = 0;
      FrameId frame = 0;
      uint32_t first_break = Decoded::kWhole;
    };

    std::vector<record::Frame> frames;
    std::vector<Step> steps;
  };

  Decoded decode_sample(const Pin& pin, record::SampleRecord raw, std::span<const std::byte> bytes,
                        bool keep);
  Path::Step follow(const Pin& pin, std::string_view frames, Path& path);
  FrameId frame_of(const Pin& pin, record::Frame frame);
  std::optional<Frame> resolve(const Pin& pin, record::Frame frame);
  std::optional<Frame> java_frame(const Pin& pin, record::Frame frame);
  std::optional<Frame> native_frame(const Pin& pin, record::Frame frame);
  Frame plain_frame(Origin origin, std::string_view name);
  const std::string& method_key(const Pin& pin, Dictionary::Id id);
  StringId class_of(const Pin& pin, Dictionary::Id id);
  StringId text_of(const Pin& pin, Dictionary::Id id);
  std::optional<std::string> entry(const Pin& pin, Dictionary::Id id) const;

  Dictionary dictionary_;
  Profile& profile_;
  Symbols& symbols_;
  Reweigher* reweigher_;
  uint64_t strand_offset_;
  DenseMap<uint64_t, FrameId> frames_;  // By record::Frame::bits. A cache, dropped when it grows large.
  DenseMap<Dictionary::Id, StringId> classes_;  // Likewise.
  std::array<Path, 8> paths_;
  std::pair<Dictionary::Id, std::string> last_method_;
};

}  // namespace belay::profile
