#include "stress/walker/failing_reads.h"

#include <algorithm>
#include <array>

#include "agent/capture/stack_walk.h"
#include "safety/test_memory.h"

namespace belay::walker {
namespace {

using record::Frame;
using Frames = std::span<const Frame>;

bool is_gap(Frame frame) { return frame == Frame::broken(record::Break::kNativeGap); }

// The two walks name their frames in different dictionaries.
class Comparison {
 public:
  Comparison(const Pin& pin, const Dictionary& left, const Dictionary& right)
      : pin_(pin), left_(left), right_(right) {}

  bool operator()(Frame left, Frame right) const {
    if (left.kind() != right.kind() || left.position() != right.position()) return false;
    return left.kind() == record::FrameKind::kBreak || digest(left_, left) == digest(right_, right);
  }

 private:
  std::array<std::byte, 256> digest(const Dictionary& names, Frame frame) const {
    std::array<std::byte, 256> bytes{};
    const size_t size = std::min(bytes.size(), names.value_size(pin_, frame.id()).value_or(0));
    static_cast<void>(names.read(pin_, frame.id(), std::span(bytes).first(size)));
    return bytes;
  }

  const Pin& pin_;
  const Dictionary& left_;
  const Dictionary& right_;
};

bool is_right_or_marked(Frames found, Frames truth, const Comparison& same) {
  const auto [rest, unused] = std::ranges::mismatch(found, truth, same);
  if (rest == found.end()) return found.size() == truth.size();
  if (rest->kind() != record::FrameKind::kBreak) return false;
  if (!is_gap(*rest)) return rest + 1 == found.end();
  const Frames beyond(rest + 1, found.end());
  const auto java = std::ranges::count_if(truth, &Frame::is_java);
  const bool ends_in_break = beyond.back().kind() == record::FrameKind::kBreak;
  return ends_in_break ||
         (std::ranges::count_if(beyond, &Frame::is_java) == java && beyond.size() <= truth.size() &&
          std::ranges::equal(beyond, truth.last(beyond.size()), same));
}

}  // namespace

void fail_each_read(Recording& recording, const capture::Generation& generation,
                    const hotspot::Layout& layout, const ucontext_t& context, FailureCounts& counts) {
  static std::array<std::array<Frame, capture::Settings{}.max_depth + 1>, 2> rooms;
  const Pin pin = recording.epochs().pin();
  const Address thread = hotspot::current_thread(layout);
  const auto walk = [&](const capture::Generation& into, uint64_t failing_read, Frame* room) {
    capture::StackWalk stack(FailingMemory<>(failing_read), layout, into, &recording.modules(), pin, thread,
                             room);
    stack.from_context(context);
    return std::pair(stack.writer().frames(), stack.reader().memory().failed());
  };
  const Frames truth = walk(recording.generation(), UINT64_MAX, rooms[0].data()).first;
  const Comparison same(pin, generation.store().dictionary(), recording.generation().store().dictionary());
  for (uint64_t read = 0;; ++read) {
    const auto [found, failed] = walk(generation, read, rooms[1].data());
    ++counts.walks;
    const bool passed =
        failed ? is_right_or_marked(found, truth, same) : std::ranges::equal(found, truth, same);
    if (!passed) {
      ++counts.unmarked;
      counts.code = __builtin_bswap64(SafeAccess::load<uint64_t>(machine::pc_of(context)).value_or(0));
    }
    if (!failed) return;
  }
}

}  // namespace belay::walker
