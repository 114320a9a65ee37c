#pragma once

// Walks a thread's Java frames from leaf to root, choosing each step by the pc. Signal-safe.

#include <array>
#include <cstddef>

#include "agent/hotspot/code_cache.h"
#include "agent/hotspot/thread.h"
#include "agent/hotspot/walk/cpu.h"
#include "agent/hotspot/walk/frame.h"
#include "agent/hotspot/walk/frozen_frames.h"
#include "agent/hotspot/walk/java_frames.h"
#include "agent/hotspot/walk/top_frame.h"

namespace belay::hotspot {

template <MemoryPolicy Memory, FrameSink Sink>
class Walker {
 public:
  Walker(Reader<Memory>& read, const Layout& layout, const ThreadView& thread, Sink& sink)
      : read_(read), layout_(layout), thread_(thread), sink_(sink), java_(read, layout, sink) {}

  // Whether the JVM saved the last Java frame, as it does when the thread leaves Java for more than a leaf.
  bool has_anchor() { return thread_.java_thread && read_.word(own_anchor() + layout_.anchor.sp); }

  Step from_anchor() {
    if (!has_anchor()) return checked(Step::kNoSavedFrame);
    if (is_deoptimizing()) return checked(Step::kDeoptimizing);
    at_ = frame_of_anchor(own_anchor());
    anchored_sp_ = at_.sp;
    note_freeze_point();
    return walk_callers();
  }

  // The same stack, or false unless the sink knows each step of it. This cannot fault on the thread itself,
  // whatever its stack holds: beyond that stack it reads only where an earlier walk has, in the code cache,
  // which never shrinks, and in metadata that has_mark vouches for.
  bool from_anchor_by_known_steps() {
    if (!has_anchor() || is_deoptimizing()) return false;
    at_ = frame_of_anchor(own_anchor());
    for (int count = 0; count < kMostSteps && is_well_inside(at_.sp) && !read_.failed(); ++count) {
      if (layout_.code.interpreter.contains(at_.pc)) {
        if (!is_well_inside(at_.fp) || !step_known_methods()) return false;
      } else if (at_.pc == layout_.code.call_stub_return) {
        if (!is_well_inside(at_.fp)) return false;
        if (const Step step = step_entry(); step != Step::kNext) return checked(step) == Step::kRoot;
      } else if (!step_known_calls() && !step_known_exit()) {
        return false;
      }
    }
    return false;
  }

  // From generated code that was interrupted `at`, or that a leaf routine will return to there.
  Step from_code(const Cursor& at, const cpu::Registers& registers, bool interrupted) {
    if (is_deoptimizing()) return checked(Step::kDeoptimizing);
    at_ = at;
    Step step = leave_top(registers, interrupted);
    for (int stubs = 0; step == Step::kNext && in_leaf_caller_; ++stubs) {
      step = stubs < kMostNestedStubs ? leave_top(cpu::Registers(at_), false) : Step::kBadStubFrame;
    }
    return step == Step::kNext ? walk_callers() : checked(step);
  }

  // `thread` is a java.lang.VirtualThread that has no carrier.
  Step from_unmounted(Address thread) {
    const Step step = FrozenFrames(read_, layout_, sink_, {}).add_all([&] {
      return read_reference(read_, layout_, thread, layout_.continuations.own_continuation);
    });
    return checked(step == Step::kNext ? Step::kRoot : step);
  }

  const Cursor& cursor() const { return at_; }

 private:
  static constexpr int kMostNestedStubs = 8;
  static constexpr int kMostSteps = 1 << 18;
  static constexpr int kFrameReach = 128;  // No step reads further from a frame's sp or fp.

  Step checked(Step step) const { return read_.failed() ? Step::kUnreadable : step; }
  Address own_anchor() const { return thread_.java_thread + layout_.thread.anchor; }
  bool is_older(Address address) const {
    return address >= at_.sp && address < thread_.stack.end && address.word_aligned();
  }
  bool is_well_inside(Address address) const {
    return address >= thread_.stack.begin + kFrameReach && address < thread_.stack.end - kFrameReach;
  }

  // The stack holds half-built frames while compiled ones are replaced.
  bool is_deoptimizing() {
    return thread_.java_thread && read_.word(thread_.java_thread + layout_.thread.deoptimized_frames);
  }

  Cursor frame_of_anchor(Address anchor) {
    const Address sp = read_.word(anchor + layout_.anchor.sp);
    if (!is_well_inside(sp)) return {.sp = sp};
    const Address pc = read_.word(anchor + layout_.anchor.pc);
    return {pc ? pc : cpu::saved_pc(sp, read_.words()), sp, read_.word(anchor + layout_.anchor.fp)};
  }

  // The youngest frames, which need not be whole.

  Step leave_top(const cpu::Registers& registers, bool interrupted) {
    in_leaf_caller_ = false;
    if (!layout_.code.bounds.contains(at_.pc)) return Step::kNativeCode;
    if (at_.pc == layout_.code.call_stub_return) return Step::kNext;
    TopFrame top(read_, layout_, thread_.stack, at_.pc, registers);
    if (layout_.code.interpreter.contains(at_.pc)) {
      return leave_interpreter(top.in_interpreter(), registers.bytecode_pointer());
    }
    const Blob blob = find_blob(read_, layout_, at_.pc);
    if (!blob) return Step::kUnknownCode;
    if (blob.is_method()) return leave_method(top, blob, interrupted);
    if (!interrupted && is_return_barrier(blob)) return Step::kNext;
    return leave_stub(top, blob);
  }

  Step leave_interpreter(const InterpretedFrame& frame, Address running_bytecode) {
    if (!frame.caller.pc) return Step::kBadInterpretedFrame;
    at_ = frame.caller;
    in_leaf_caller_ = !frame.method;
    return frame.method ? java_.add_interpreted(frame, running_bytecode) : Step::kNext;
  }

  Step leave_method(TopFrame<Memory>& top, const Blob& blob, bool interrupted) {
    Nmethod nmethod(read_, layout_, blob);
    const Address pc = at_.pc;
    if (blob.kind == BlobKind::kCompiledMethod) {
      if (nmethod.is_deopt_handler(pc) || (!interrupted && nmethod.describes(pc))) return Step::kNext;
      if (pc >= nmethod.handlers()) return leave_exception_handler(blob);
      if (pc >= nmethod.stubs()) return go_to(top.out_of_stub(blob), Step::kBadStubFrame);
    }
    const Step step = java_.add_running(blob, interrupted ? pc : pc - 1);
    if (step != Step::kNext) return step;
    if (go_to(top.out_of_method(blob), Step::kBadCompiledFrame) != Step::kNext)
      return Step::kBadCompiledFrame;
    if (blob.kind == BlobKind::kNativeWrapper) note_freeze_point();
    return Step::kNext;
  }

  // The handler is one jump or call, with the method's frame whole.
  Step leave_exception_handler(const Blob& blob) {
    if (at_.pc != Nmethod(read_, layout_, blob).handlers()) return Step::kBadCompiledFrame;
    const Step step = java_.add_running(blob, at_.pc);
    return step == Step::kNext ? pop_frame(blob, Step::kBadCompiledFrame) : step;
  }

  Step leave_stub(TopFrame<Memory>& top, const Blob& blob) {
    if (const Step step = add_stub(blob); step != Step::kNext) return step;
    const Address code = read_.place(blob.address, layout_.blob.code);
    // These stubs rebuild the virtual thread's frames. Only its carrier's are in place.
    if (holds_continuation_stubs(read_, blob))
      return step_continuation_entry(continuation_entry({code, blob.end}));
    // A poll's handler has a stale word for its return address at first, and later moves it past the poll.
    const bool polled = blob.kind == BlobKind::kSafepoint && cpu::opens_poll_handler(read_, code);
    if (polled && !thread_.java_thread) return Step::kBadStubFrame;
    const Address poll = polled ? read_.word(thread_.java_thread + layout_.thread.poll_pc) : Address();
    if (poll && at_.pc == code) return go_to({poll, at_.sp, at_.fp}, Step::kBadStubFrame);
    if (blob.frame_bytes > 0 && has_anchor()) {
      at_.sp = read_.word(own_anchor() + layout_.anchor.sp);
      const Step step = pop_frame(blob, Step::kBadStubFrame);
      if (poll) at_.pc = poll;
      anchored_sp_ = at_.sp;
      return step;
    }
    const Cursor caller = top.out_of_stub(blob, poll);
    if (!caller.pc && has_anchor()) {
      at_ = frame_of_anchor(own_anchor());
      anchored_sp_ = at_.sp;
      return Step::kNext;
    }
    in_leaf_caller_ = true;
    return go_to(caller, blob.kind == BlobKind::kDeoptimizer ? Step::kDeoptimizing : Step::kBadStubFrame);
  }

  Step go_to(const Cursor& caller, Step failure) {
    at_ = caller;
    return caller.pc ? Step::kNext : failure;
  }

  // Whole frames.

  Step walk_callers() {
    Step step = Step::kNext;
    for (int count = 0; count < kMostSteps && step == Step::kNext && !read_.failed(); ++count) {
      if (layout_.code.interpreter.contains(at_.pc)) {
        if (!step_known_methods()) step = step_interpreted();
      } else if (at_.pc == layout_.code.call_stub_return) {
        step = step_entry();
      } else if (!step_known_calls()) {
        step = step_blob(count == 0);
      }
    }
    return checked(step == Step::kNext ? Step::kUnknownCode : step);
  }

  [[gnu::flatten]] Step step_interpreted() {
    if (!is_older(at_.fp)) return Step::kBadInterpretedFrame;
    const InterpretedFrame frame = interpreted_frame_at(layout_, at_.fp, read_.words());
    if (frame.caller.sp <= at_.fp) return Step::kBadInterpretedFrame;
    at_ = frame.caller;
    return java_.add_unknown(frame);
  }

  // These three are false when they took no step.

  [[gnu::noinline, gnu::flatten]] bool step_known_methods() {
    Cursor at = at_;
    while (layout_.code.interpreter.contains(at.pc) && at.fp >= at.sp && is_well_inside(at.fp) &&
           at.fp.word_aligned()) {
      const InterpretedFrame frame = interpreted_frame_at(layout_, at.fp, read_.words());
      if (frame.caller.sp <= at.fp || !java_.add_known(frame)) break;
      at = frame.caller;
    }
    return std::exchange(at_, at).sp != at.sp;
  }

  [[gnu::noinline]] bool step_known_calls() {
    return step_known([&](auto step) __attribute__((always_inline)) { sink_.recall_calls(at_.pc, step); });
  }

  // A stub for a foreign call can be freed, and has no compile id. All that matters of it is its frame's
  // size.
  [[gnu::noinline]] bool step_known_exit() {
    const int frame_words = layout_.code.block_header_size + layout_.blob.frame_words;
    return step_known([&](auto step) {
      sink_.recall_exit(at_.pc, [&](const CallSite& call, Address& caller_pc) {
        return read_.i32(call.block + frame_words) * int64_t{kWordSize} == call.frame_bytes &&
               step(call, caller_pc);
      });
    });
  }

  template <typename Recall>
  [[gnu::always_inline]] bool step_known(Recall recall) {
    const int length = layout_.code.block_length;
    const int used = layout_.code.block_used;
    const int compile_id = layout_.code.block_header_size + layout_.nmethod.compile_id;
    const Address stack_end = thread_.stack.end;
    Address pc = at_.pc;
    Address sp = at_.sp;
    recall([&](const CallSite& call, Address& caller_pc) __attribute__((always_inline)) {
      // Freeing a block clears `used`, and whatever overwrites that from below overwrites the length first.
      if (read_.i32(call.block + compile_id) != call.compile_id || read_.u8(call.block + used) == 0 ||
          read_.i32(call.block + length) != call.block_length || sp + call.frame_bytes >= stack_end) {
        return false;
      }
      sp = sp + call.frame_bytes;
      caller_pc = pc = cpu::saved_pc(sp, read_.words());
      return true;
    });
    if (sp == at_.sp) return false;
    at_ = {pc, sp, read_.word(sp.word(cpu::kSavedFpBelowSp))};
    return true;
  }

  [[gnu::noinline]] Step step_blob(bool is_first) {
    const Blob blob = find_blob(read_, layout_, at_.pc);
    if (!blob) return Step::kUnknownCode;
    if (!blob.is_method()) return step_stub(blob);
    if (!is_older(at_.sp) || blob.frame_bytes <= 0) return Step::kBadCompiledFrame;
    const size_t first = sink_.size();
    Step step = java_.add_at_call(blob, at_.pc, at_.sp);
    if (step == Step::kBadCompiledFrame && at_.sp == anchored_sp_ && sink_.size() == first) {
      step = java_.add_running(blob, at_.pc - 1);
      return step == Step::kNext ? pop_frame(blob, Step::kBadCompiledFrame) : step;
    }
    if (step != Step::kNext) return step;
    const bool is_wrapper = blob.kind == BlobKind::kNativeWrapper;
    is_wrapper ? remember_exit(blob, first) : remember_call(blob, first);
    step = pop_frame(blob, Step::kBadCompiledFrame);
    if (step == Step::kNext && is_first && is_wrapper) note_freeze_point();
    return step;
  }

  // A stub has no compile id, and whatever lies in that place serves as well.
  CallSite call_in(const Blob& blob) {
    const Address block = blob.address - layout_.code.block_header_size;
    return {block, read_.i32(block + layout_.code.block_length),
            read_.i32(blob.address + layout_.nmethod.compile_id), blob.frame_bytes};
  }

  void remember_call(const Blob& blob, size_t first) {
    const CallSite call = call_in(blob);
    // One deopt handler stands for all of a method's calls.
    if (!Nmethod(read_, layout_, blob).is_deopt_handler(at_.pc) && !read_.failed())
      sink_.remember_call(at_.pc, call, first);
  }

  void remember_exit(const Blob& blob, size_t first) {
    const CallSite call = call_in(blob);
    if (blob.frame_bytes > 0 && !read_.failed()) sink_.remember_exit(at_.pc, call, first);
  }

  [[gnu::noinline]] Step step_stub(const Blob& blob) {
    if (blob.kind == BlobKind::kUpcall) return step_upcall(blob);
    if (is_return_barrier(blob)) return step_return_barrier();
    if (at_.sp == anchored_sp_) {
      anchored_sp_ = at_.sp + blob.frame_bytes;
      remember_exit(blob, sink_.size());
    }
    const Step step = add_stub(blob);
    return step == Step::kNext ? pop_frame(blob, Step::kBadStubFrame) : step;
  }

  Step pop_frame(const Blob& blob, Step failure) {
    const Address sp = at_.sp + blob.frame_bytes;
    if (blob.frame_bytes <= 0 || !is_older(sp)) return failure;
    at_ = caller_at(sp, read_.words());
    return Step::kNext;
  }

  Step add_stub(const Blob& blob) {
    const Text name = stub_name(read_, layout_, blob, at_.pc);
    if (read_.failed()) return Step::kUnreadable;
    return sink_.add_stub(name) ? Step::kNext : Step::kRefused;
  }

  // Native code called Java here, and saved the anchor of any older Java frames.
  Step step_entry() {
    if (!is_older(at_.fp)) return Step::kBadEntryFrame;
    const Address wrapper = read_.word(at_.fp.word(layout_.anchor.call_wrapper_slot));
    return wrapper > at_.fp ? step_saved_anchor(wrapper + layout_.anchor.in_call_wrapper)
                            : Step::kBadEntryFrame;
  }

  Step step_upcall(const Blob& blob) {
    if (layout_.blob.upcall_frame_data == kAbsent || layout_.blob.upcall_anchor == kAbsent) {
      return Step::kBadEntryFrame;
    }
    return step_saved_anchor(at_.sp + read_.i32(blob.address + layout_.blob.upcall_frame_data) +
                             layout_.blob.upcall_anchor);
  }

  Step step_saved_anchor(Address anchor) {
    if (!is_older(anchor) || !is_well_inside(anchor)) return Step::kBadEntryFrame;
    const Cursor older = frame_of_anchor(anchor);
    if (!older.sp) return Step::kRoot;
    return older.sp > anchor ? go_to(older, Step::kBadEntryFrame) : Step::kBadEntryFrame;
  }

  // Virtual threads.

  bool is_return_barrier(const Blob& blob) {
    return holds_continuation_stubs(read_, blob) &&
           cpu::continuation_entry_field(read_, {at_.pc, at_.pc + 1}) != kAbsent;
  }

  // Zero unless the thread's innermost continuation is the one that the walk is in. The search for the field
  // starts at `code`, in the continuation stubs.
  Address continuation_entry(AddressRange code) {
    const int field = cpu::continuation_entry_field(read_, code);
    if (!thread_.java_thread || !layout_.continuations.enter_method || field == kAbsent) return {};
    const Address entry = read_.word(thread_.java_thread + field);
    return is_older(entry) ? entry : Address();
  }

  Step step_return_barrier() {
    const Address entry = continuation_entry({at_.pc, at_.pc + 1});
    if (!entry) return Step::kFrozenFrames;
    const Step step =
        FrozenFrames(read_, layout_, sink_, std::span(freeze_points_.data(), freeze_point_count_))
            .add_all([&] {
              return read_reference(read_, layout_, thread_object(read_, layout_, thread_.java_thread),
                                    layout_.continuations.continuation);
            });
    return step == Step::kNext ? step_continuation_entry(entry) : step;
  }

  Step step_continuation_entry(Address entry) {
    if (!entry) return Step::kFrozenFrames;
    at_.sp = entry;
    const Address method = layout_.continuations.enter_method;
    const Blob blob = find_blob(read_, layout_, read_.word(method + layout_.method.code));
    const Step step = java_.add(method, FrameType::kNativeMethod, kUnknownIndex);
    return step == Step::kNext ? pop_frame(blob, Step::kFrozenFrames) : step;
  }

  // Freezing starts at the anchor's frame, or at the caller of the native method that yields.
  void note_freeze_point() {
    if (!layout_.continuations.known || freeze_point_count_ == freeze_points_.size()) return;
    const bool interpreted = layout_.code.interpreter.contains(at_.pc) && is_older(at_.fp);
    freeze_points_[freeze_point_count_++] = {
        .pc = at_.pc,
        .bytecode = interpreted ? read_.word(at_.fp.word(cpu::bytecode_slot(layout_))) : Address(),
        .frames_before = sink_.size()};
  }

  Reader<Memory>& read_;
  const Layout& layout_;
  ThreadView thread_;
  Sink& sink_;
  JavaFrames<Memory, Sink> java_;
  Cursor at_;
  bool in_leaf_caller_ = false;  // The frame at at_ called a stub, so it may not be at a described call.
  // Of the frame that the anchor vouches for, itself or through stubs. Its call need not be described: an
  // entry barrier's is not, nor C1's to release a monitor.
  Address anchored_sp_;
  std::array<FreezePoint, 2> freeze_points_;
  size_t freeze_point_count_ = 0;
};

}  // namespace belay::hotspot
