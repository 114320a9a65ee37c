#pragma once

// One whole stack: native frames on top, then Java frames to the root or to a break. Signal-safe.

#include <ucontext.h>

#include <algorithm>

#include "agent/capture/feature_frames.h"
#include "agent/capture/frame_writer.h"
#include "agent/capture/generation.h"
#include "agent/capture/native_walk.h"
#include "agent/capture/virtual_name.h"
#include "agent/hotspot/walk/walker.h"

namespace belay::capture {

template <MemoryPolicy Memory>
class StackWalk {
 public:
  // `thread` is the JVM's Thread of any kind, or zero. `room` is as for FrameWriter.
  StackWalk(Memory memory, const hotspot::Layout& layout, const Generation& generation,
            const native::ModuleTable* modules, const Pin& pin, Address thread, record::Frame* room)
      : read_(memory),
        thread_(hotspot::view_thread(read_, layout, thread)),
        writer_(read_, layout, generation, pin, room),
        native_(read_.memory(), layout.code.bounds, modules, generation.cache(), pin, writer_),
        java_(read_, layout, thread_, writer_),
        layout_(layout),
        settings_(generation.settings()) {}

  void from_context(const ucontext_t& context) {
    const hotspot::cpu::Registers registers(context);
    const machine::Cursor at = machine::cursor_of(context);
    if (settings_.features.pcaddr) add_address(writer_, at.pc);
    if (settings_.features.vtable)
      add_receiver(writer_, read_.memory(), layout_, at.pc, registers.receiver());
    walk({at, true}, &registers);
    if (settings_.features.comptask && ended_in_native_root())
      add_compiled_method(writer_, read_.memory(), layout_, thread_);
  }

  void from_call(std::string_view callee, const machine::Cursor& caller) {
    writer_.add_note(callee) ? walk({caller, false}, nullptr) : finish(hotspot::Step::kRefused);
  }

  // The kernel tells only the pc and sp of a thread that sleeps.
  void from_stopped(Address pc, Address sp) {
    writer_.distrust();
    if (pc && sp) return walk({{pc, sp, Address()}, true}, nullptr);
    finish(java_.from_anchor());
  }

  void from_anchor() {
    writer_.skip_stubs();
    finish(java_.from_anchor());
  }

  void from_unmounted(Address thread) {
    writer_.skip_stubs();
    writer_.distrust();
    unmounted_ = thread;
    finish(java_.from_unmounted(thread));
  }

  FrameWriter<Memory>& writer() { return writer_; }
  hotspot::Reader<Memory>& reader() { return read_; }
  Address java_root() const { return java_root_; }
  bool met_unknown_code() const { return native_.met_unknown_code(); }

 private:
  using NativeEnd = typename NativeWalk<Memory>::End;

  // Native code and the JVM's stubs call each other this often at most, above the first Java frame.
  static constexpr int kMostCrossings = 8;

  // `all_registers` go with the first position, if they are known.
  void walk(Position at, const hotspot::cpu::Registers* all_registers) {
    const size_t first = writer_.size();
    hotspot::Step step = hotspot::Step::kNativeCode;
    for (int crossing = 0; crossing < kMostCrossings && step == hotspot::Step::kNativeCode; ++crossing) {
      const size_t before = writer_.size();
      const NativeEnd end = native_.run(at);
      const bool was_in_native = writer_.size() != before || end != NativeEnd::kGeneratedCode;
      const bool anchored = was_in_native && java_.has_anchor();
      if (!anchored && end != NativeEnd::kGeneratedCode) return finish_native(end);
      if (!settings_.native_frames && was_in_native) {
        writer_.shrink(first);
      } else if (end != NativeEnd::kGeneratedCode &&
                 !writer_.add(record::Frame::broken(record::Break::kNativeGap))) {
        return finish(hotspot::Step::kRefused);
      }
      if (anchored) return finish(java_.from_anchor());

      const hotspot::cpu::Registers some_registers(at.registers);
      const bool knows_all = all_registers != nullptr && crossing == 0 && !was_in_native;
      step = java_.from_code(at.registers, knows_all ? *all_registers : some_registers, at.interrupted);
      at = {java_.cursor(), false};
    }
    finish(step);
  }

  bool ended_in_native_root() const {
    return writer_.size() != 0 && writer_.frames().back().kind() == record::FrameKind::kNative;
  }

  void finish_native(NativeEnd end) {
    if (read_.failed()) return writer_.end_with(record::Break::kUnreadable);
    if (end == NativeEnd::kRoot) return;
    writer_.end_with(end == NativeEnd::kRefused ? writer_.refusal() : native_.failure());
  }

  void finish(hotspot::Step step) {
    if (step != hotspot::Step::kRoot) return writer_.end_with(break_of(step));
    java_root_ = java_.cursor().sp;
    if (settings_.virtual_names) name_virtual_thread();
  }

  [[gnu::noinline]] void name_virtual_thread() {
    const auto thread = hotspot::describe_virtual_thread(read_, layout_, [&] {
      return unmounted_ ? unmounted_ : hotspot::mounted_thread(read_, layout_, thread_.java_thread);
    });
    if (thread) writer_.add_note(VirtualName(*thread).view());
  }

  record::Break break_of(hotspot::Step step) const {
    using hotspot::Step;
    using record::Break;
    constexpr std::array<std::pair<Step, Break>, 8> kBreaks = {{
        {Step::kUnreadable, Break::kUnreadable},
        {Step::kBadInterpretedFrame, Break::kBadInterpretedFrame},
        {Step::kBadCompiledFrame, Break::kBadCompiledFrame},
        {Step::kBadStubFrame, Break::kBadStubFrame},
        {Step::kBadEntryFrame, Break::kBadEntryFrame},
        {Step::kDeoptimizing, Break::kDeoptimizing},
        {Step::kFrozenFrames, Break::kFrozenFrames},
        {Step::kNoSavedFrame, Break::kNoSavedFrame},
    }};
    if (step == Step::kRefused) return writer_.refusal();
    const auto* found = std::ranges::find(kBreaks, step, &std::pair<Step, Break>::first);
    return found != kBreaks.end() ? found->second : Break::kUnknownCode;
  }

  hotspot::Reader<Memory> read_;
  hotspot::ThreadView thread_;
  FrameWriter<Memory> writer_;
  NativeWalk<Memory> native_;
  hotspot::Walker<Memory, FrameWriter<Memory>> java_;
  const hotspot::Layout& layout_;
  Settings settings_;
  Address unmounted_;
  Address java_root_;
};

// The number of frames that StackWalk::from_anchor would write, if an earlier walk has taken each of its
// steps.
template <MemoryPolicy Memory>
[[gnu::noinline]] std::optional<size_t> walk_by_known_steps(hotspot::Reader<Memory>& read,
                                                            const hotspot::Layout& layout,
                                                            const Generation& generation, const Pin& pin,
                                                            Address java_thread, record::Frame* room) {
  const hotspot::ThreadView thread = hotspot::view_thread(read, layout, java_thread);
  FrameWriter writer(read, layout, generation, pin, room);
  const bool whole = hotspot::Walker(read, layout, thread, writer).from_anchor_by_known_steps();
  return whole ? std::optional(writer.size()) : std::nullopt;
}

}  // namespace belay::capture
