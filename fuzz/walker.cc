// A walk over a small JVM's memory, after damage. The first byte picks where the thread was interrupted. Each
// five after it are a place, and what to write there. Scope and line tables are damaged with the rest.

#include "agent/capture/stack_walk.h"
#include "fuzz/small_jvm.h"
#include "fuzz/target.h"
#include "safety/test_memory.h"

namespace belay::fuzz {
namespace {

void damage(std::vector<uint8_t>& image, std::string_view edit) {
  enum Kind : uint8_t { kByte, kNumber, kPointer, kKinds };
  const auto pair = [&](size_t at) {
    return static_cast<uint8_t>(edit[at]) + (static_cast<uint8_t>(edit[at + 1]) * 256);
  };
  const int kind = static_cast<uint8_t>(edit[2]) % kKinds;
  const int64_t value = kind == kPointer
                            ? static_cast<int64_t>(SmallJvm::kBase.value()) + (pair(3) % SmallJvm::kSize)
                            : static_cast<int16_t>(pair(3));
  const size_t width = kind == kByte ? 1 : kind == kNumber ? 4 : 8;
  std::memcpy(&image[pair(0) % SmallJvm::kSize / width * width], &value, width);
}

constexpr uint32_t kDepth = 32;

capture::Generation make_generation() {
  constexpr record::StoreShape kShape{.ring_count = 1, .ring_bytes = 4096, .dictionary_bytes = 8192};
  static Budget budget(size_t{1} << 30);
  static Mapper mapper(budget);
  return {*mapper.map(kShape.bytes()), 0, kShape, *mapper.map(16384), {.max_depth = kDepth}};
}

// This walk runs with no handler to catch a fault. Only the bounds of the stack need be true.
void walk_known_steps(const SmallJvm& jvm, std::vector<uint8_t> image, const Pin& pin) {
  static const capture::Generation generation = make_generation();
  std::vector<record::Frame> room(kDepth + 1);
  SnapshotMemory whole;
  whole.put(SmallJvm::kBase, jvm.image());
  capture::StackWalk<SnapshotMemory&>(whole, jvm.layout(), generation, nullptr, pin, SmallJvm::kThread,
                                      room.data())
      .from_anchor();

  std::copy_n(&jvm.image()[SmallJvm::kStackBounds], 2 * kWordSize, &image[SmallJvm::kStackBounds]);
  SnapshotMemory damaged;
  damaged.put(SmallJvm::kBase, image);
  hotspot::Reader<SnapshotMemory&> read(damaged);
  const auto size =
      capture::walk_by_known_steps(read, jvm.layout(), generation, pin, SmallJvm::kThread, room.data());
  require(!read.failed(), "a walk by known steps reads only memory that is there");
  require(image != jvm.image() || size == SmallJvm::kFrames.size(), "the undamaged stack is known");
}

}  // namespace

void fuzz(std::string_view input) {
  constexpr size_t kEditBytes = 5;
  static const SmallJvm jvm;
  std::vector<uint8_t> image = jvm.image();
  for (size_t at = 1; at + kEditBytes <= input.size(); at += kEditBytes) damage(image, input.substr(at));
  SnapshotMemory memory;
  memory.put(SmallJvm::kBase, image);

  const capture::Generation generation = make_generation();
  Epochs epochs;
  const Pin pin = epochs.pin();
  walk_known_steps(jvm, image, pin);
  const uint8_t start = input.empty() ? 0 : input[0];
  // The second walk takes what the first has cached.
  for (int walks = 0; walks < 2; ++walks) {
    std::vector<record::Frame> room(kDepth + 1);
    capture::StackWalk<SnapshotMemory&> walk(memory, jvm.layout(), generation, nullptr, pin,
                                             SmallJvm::kThread, room.data());
    start == 0 ? walk.from_anchor() : walk.from_context(SmallJvm::context_at(start));
    const std::span<const record::Frame> frames = walk.writer().frames();
    require(frames.size() <= room.size(), "a stack keeps to its depth");
    if (input.size() > kEditBytes || start != 0) continue;
    require(std::ranges::equal(frames, SmallJvm::kFrames, {},
                               [](record::Frame frame) { return std::pair(frame.kind(), frame.position()); }),
            "the undamaged stack is read whole");
  }
}

}  // namespace belay::fuzz
