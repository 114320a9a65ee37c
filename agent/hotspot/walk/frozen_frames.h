#pragma once

// A virtual thread that leaves its carrier freezes its frames into stack chunks, which are objects in the
// Java heap. Once it is mounted again, it thaws them only as it returns to them. Signal-safe.

#include <cstddef>
#include <optional>
#include <span>
#include <utility>

#include "agent/hotspot/virtual_thread.h"
#include "agent/hotspot/walk/frame.h"
#include "agent/hotspot/walk/java_frames.h"

namespace belay::hotspot {

// A frame of the thread's own stack that would be the youngest in a chunk, had the thread just frozen it.
struct FreezePoint {
  Address pc;
  Address bytecode;      // Zero unless it is interpreted.
  size_t frames_before;  // In the sink.
};

template <MemoryPolicy Memory, FrameSink Sink>
class FrozenFrames {
 public:
  FrozenFrames(Reader<Memory>& read, const Layout& layout, Sink& sink, std::span<const FreezePoint> points)
      : read_(read), layout_(layout), fields_(layout.continuations), sink_(sink), points_(points) {}

  // Adds all the frozen frames of the continuation that find() gives, or none.
  template <typename Find>
  [[gnu::noinline]] Step add_all(Find find) {
    // Only a thread in Java holds up a pause, and none holds up the collectors that work beside it.
    const std::optional<uint64_t> stamp = fields_.known ? heap_stamp(read_, layout_) : std::nullopt;
    if (!stamp) return Step::kFrozenFrames;
    kept_ = sink_.size();
    bool found = false;
    Step step = Step::kNext;
    const uint64_t places = visit_chunks(find(), [&](Address chunk) {
      const AddressRange frames = frames_of_chunk(read_, layout_, chunk);
      if (step != Step::kNext || frames.size() <= 0) return;
      if (!std::exchange(found, true)) drop_frames_just_frozen(frames.begin);
      step = add_chunk(frames);
    });
    order_reads();
    const bool undisturbed =
        places != 0 && visit_chunks(find(), [](Address) {}) == places && heap_stamp(read_, layout_) == stamp;
    if (undisturbed && found && (step == Step::kNext || step == Step::kRefused)) return step;
    sink_.shrink(kept_);
    return Step::kFrozenFrames;
  }

 private:
  // Gives a hash of their addresses, or zero if the chain is not whole.
  template <typename Visit>
  uint64_t visit_chunks(Address continuation, Visit visit) {
    constexpr int kMostChunks = 4096;
    uint64_t places = 1;
    Address chunk = read_reference(read_, layout_, continuation, fields_.tail);
    for (int count = 0; count < kMostChunks && !read_.failed(); ++count) {
      if (!chunk) return places;
      visit(chunk);
      places = hash_word(places, chunk.value());
      chunk = read_reference(read_, layout_, chunk, fields_.chunk_parent);
    }
    return 0;
  }

  // Between freezing and unwinding, the young frames are both on the stack and in the chunk.
  void drop_frames_just_frozen(Address sp) {
    const Address pc = cpu::saved_pc(sp, read_.words());
    const Address bytecode = layout_.code.interpreter.contains(pc)
                                 ? read_.word(fp_at(sp).word(cpu::bytecode_slot(layout_)))
                                 : Address();
    for (const FreezePoint& point : points_) {
      if (point.pc == pc && point.bytecode == bytecode) kept_ = point.frames_before;
    }
    sink_.shrink(kept_);
  }

  // In a chunk, pointers to frames are counts of words from where they are kept, or from fp.
  Address fp_at(Address sp) {
    const Address slot = sp.word(cpu::kSavedFpBelowSp);
    return slot.word(read_.template get<int64_t>(slot));
  }

  Step add_chunk(AddressRange frames) {
    JavaFrames java(read_, layout_, sink_);
    // `sp` follows the return address. `own_sp` is above it when an interpreted callee extended the frame.
    Address sp = frames.begin;
    Address own_sp = sp;
    while (sp.word(cpu::kCallerSpSlot) < frames.end) {
      const Address pc = cpu::saved_pc(sp, read_.words());
      if (layout_.code.interpreter.contains(pc)) {
        const Address fp = fp_at(sp);
        if (fp < sp || fp >= frames.end) return Step::kFrozenFrames;
        const auto frame = interpreted_frame_at(layout_, fp, read_.words());
        if (const Step step = java.add_interpreted(frame); step != Step::kNext) return step;
        const Address locals = fp.word(read_.template get<int64_t>(fp.word(cpu::locals_slot(layout_))));
        if (locals.word(1) >= frames.end) break;
        sp = fp.word(cpu::kCallerSpSlot);
        own_sp = fp.word(read_.template get<int64_t>(fp.word(cpu::kSenderSpSlot)));
        continue;
      }
      const Blob blob = find_blob(read_, layout_, pc);
      if (blob.frame_bytes <= 0 || own_sp + blob.frame_bytes <= sp) return Step::kFrozenFrames;
      const Step step = blob.is_method() ? java.add_at_call(blob, pc, own_sp) : Step::kNext;
      if (step != Step::kNext) return step;
      sp = own_sp = own_sp + blob.frame_bytes;
    }
    return Step::kNext;
  }

  Reader<Memory>& read_;
  const Layout& layout_;
  const Layout::Continuations& fields_;
  Sink& sink_;
  std::span<const FreezePoint> points_;
  size_t kept_ = 0;
};

}  // namespace belay::hotspot
