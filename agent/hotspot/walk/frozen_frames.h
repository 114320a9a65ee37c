#pragma once

// A mounted virtual thread thaws its frames as it returns to them. The older ones wait in stack chunks, which
// are objects in the Java heap. Signal-safe.

#include <cstddef>
#include <span>
#include <utility>

#include "agent/hotspot/objects.h"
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

  // Adds all the frozen frames of the continuation that `java_thread` runs, or none.
  [[gnu::noinline]] Step add_all(Address java_thread) {
    if (!fields_.collections) return Step::kFrozenFrames;
    // A thread outside Java does not hold up the collector, so a pause may move the chunks as we read.
    const int32_t collections = read_.i32(fields_.collections);
    if (read_.u8(layout_.objects.collecting) != 0) return Step::kFrozenFrames;
    kept_ = sink_.size();
    const Step step = add_chunks(java_thread);
    const bool undisturbed =
        read_.u8(layout_.objects.collecting) == 0 && read_.i32(fields_.collections) == collections;
    if (undisturbed && (step == Step::kNext || step == Step::kRefused)) return step;
    sink_.shrink(kept_);
    return Step::kFrozenFrames;
  }

 private:
  static constexpr int kMostChunks = 4096;

  Address reference(Address object, int field) { return read_reference(read_, layout_, object, field); }

  Step add_chunks(Address java_thread) {
    const Address carrier = read_.word(read_.word(java_thread + fields_.thread_object));
    Address chunk = reference(reference(carrier, fields_.continuation), fields_.tail);
    bool found = false;
    for (int count = 0; count < kMostChunks && !read_.failed(); ++count) {
      if (!chunk) return found ? Step::kNext : Step::kFrozenFrames;
      const AddressRange frames = frames_of(chunk);
      if (frames.size() > 0) {
        if (!std::exchange(found, true)) drop_frames_just_frozen(frames.begin);
        if (const Step step = add_chunk(frames); step != Step::kNext) return step;
      }
      chunk = reference(chunk, fields_.chunk_parent);
    }
    return Step::kFrozenFrames;
  }

  AddressRange frames_of(Address chunk) {
    const Address stack = chunk + fields_.chunk_stack;
    const int64_t bottom =
        fields_.chunk_bottom != kAbsent
            ? read_.i32(chunk + fields_.chunk_bottom)
            : int64_t{read_.i32(chunk + fields_.chunk_size)} - read_.i32(chunk + fields_.chunk_argument_size);
    return {stack.word(read_.i32(chunk + fields_.chunk_sp)), stack.word(bottom)};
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
        own_sp = fp.word(static_cast<int64_t>(frame.caller.sp.value()));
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
