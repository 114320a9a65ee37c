#pragma once

// Finds the caller of code that is not at a call which HotSpot describes: it was interrupted, or it called a
// leaf routine. Every answer is checked to be a return address. Signal-safe.

#include <array>

#include "agent/hotspot/code_cache.h"
#include "agent/hotspot/nmethod.h"
#include "agent/hotspot/walk/cpu.h"
#include "agent/hotspot/walk/frame.h"
#include "agent/hotspot/walk/lookahead.h"

namespace belay::hotspot {

template <MemoryPolicy Memory>
class TopFrame {
 public:
  TopFrame(Reader<Memory>& read, const Layout& layout, AddressRange stack, Address pc,
           const cpu::Registers& registers)
      : read_(read), layout_(layout), stack_(stack), pc_(pc), registers_(registers) {}

  // `method` is zero when no frame is left of it, or none is begun. `caller.pc` is zero on failure.
  [[gnu::noinline]] InterpretedFrame in_interpreter() {
    cpu::Lookahead<Memory> ahead(read_, stack_, registers_);
    const cpu::LookaheadRules rules{.code = layout_.code.interpreter,
                                    .most_instructions = kMostInMethod,
                                    .quiet_instructions = cpu::kQuietInInterpreter,
                                    .stop_at_leave = true};
    // Not even a call settles it: the entries of Math's methods make calls with no frame.
    const cpu::Exit exit = ahead.follow(pc_, rules, never);
    Cursor next = ahead.after_return();
    if (exit == cpu::Exit::kJumpRegister) {
      const Address thrower = throwing_pc(ahead);
      next = {thrower ? thrower : ahead.jump_target(), ahead.sp(), ahead.fp()};
    }
    const bool leaves =
        exit != cpu::Exit::kSettled && exit != cpu::Exit::kJumpTable && exit != cpu::Exit::kDeadEnd;
    // Within the interpreter, fp is the running frame's whichever way control goes.
    if (leaves && layout_.code.bounds.contains(next.pc) && !layout_.code.interpreter.contains(next.pc)) {
      return {.caller = exit == cpu::Exit::kJumpRegister ? next : checked(next)};
    }
    // A barrier may save and restore fp where the model has lost sp.
    return interpreted_frame_at(layout_, ahead.fp() ? ahead.fp() : registers_.fp(),
                                [&](Address slot) { return ahead.load(slot); });
  }

  // Here and below, the caller's pc is zero on failure.
  Cursor out_of_method(const Blob& blob) {
    for (const cpu::Route route : kRoutes) {
      if (const Cursor caller = follow_method(blob, route); caller.pc) return caller;
    }
    return {};
  }

  // `return_address` is for a stub that rewrites the one on the stack.
  Cursor out_of_stub(const Blob& blob, Address return_address = {}) {
    if (const Cursor caller = by_frame_pointer(blob); caller.pc) return caller;
    for (const cpu::Route route : kRoutes) {
      if (const Cursor caller = follow_stub(blob, route, return_address); caller.pc) return caller;
    }
    return {};
  }

 private:
  static constexpr int kMostInMethod = 256;
  static constexpr int kMostInStub = 2048;
  static constexpr std::array kRoutes = {cpu::Route::kStraight, cpu::Route::kForward, cpu::Route::kMixed};

  static bool never(Address /*return_address*/) { return false; }

  [[gnu::noinline]] Cursor follow_method(const Blob& blob, cpu::Route route) {
    cpu::Lookahead<Memory> ahead(read_, stack_, registers_);
    const bool frameless = blob.frame_bytes <= 0;  // A method handle's linker.
    const cpu::LookaheadRules rules{
        .code = blob.range(),
        .route = route,
        .most_instructions = kMostInMethod,
        .quiet_instructions = route == cpu::Route::kStraight ? cpu::kQuietInMethod : kMostInMethod,
        .quiet_from = frame_complete(read_, layout_, blob)};
    const cpu::Exit exit = ahead.follow(pc_, rules, [&](Address pc) {
      return blob.kind == BlobKind::kCompiledMethod && Nmethod(read_, layout_, blob).describes(pc);
    });
    if (frameless || exit == cpu::Exit::kReturn || exit == cpu::Exit::kTailJump) {
      return checked(ahead.after_return());
    }
    return ahead.sp().value() % cpu::kFrameAlignment == 0 ? out_of_whole_frame(ahead, blob) : Cursor{};
  }

  [[gnu::noinline]] Cursor follow_stub(const Blob& blob, cpu::Route route, Address return_address) {
    cpu::Lookahead<Memory> ahead(read_, stack_, registers_);
    const cpu::LookaheadRules rules{
        .code = blob.range(),
        .route = route,
        .most_instructions = kMostInStub,
        .quiet_instructions = kMostInStub,
        .anchor_field = blob.frame_bytes > 0 ? layout_.thread.anchor + layout_.anchor.sp : kAbsent};
    const cpu::Exit exit = ahead.follow(pc_, rules, never);
    if (exit == cpu::Exit::kDeadEnd) return {};
    if (exit == cpu::Exit::kSettled) return out_of_whole_frame(ahead, blob, return_address);
    Cursor caller = ahead.after_return();
    if (return_address) caller.pc = return_address;
    if (exit == cpu::Exit::kReturn) {
      // Whoever unwinds native code checks a return address outside the code cache.
      return layout_.code.bounds.contains(caller.pc) ? checked(caller) : caller;
    }
    if (blob.kind == BlobKind::kAdapter) {
      if (ahead.enters_interpreter()) caller.sp = ahead.sender_sp(layout_);
      return checked(caller);
    }
    // Only an adapter passes on more stack than it was given. This jump was not a way out.
    if (caller.sp && caller.sp < registers_.sp()) return {};
    // A compiler's stub may jump with its frame in place. The shared ones, which declare where theirs is
    // whole, take it down first.
    const bool shared = static_cast<bool>(frame_complete(read_, layout_, blob));
    if (exit != cpu::Exit::kJumpRegister) return shared || blob.frame_bytes <= 0 ? checked(caller) : Cursor{};
    if (shared) return checked(caller);
    if (const Address thrower = throwing_pc(ahead)) return checked({thrower, ahead.sp(), ahead.fp()});
    // The return address is gone, and the jump is to an exception's handler.
    const Address target = ahead.jump_target();
    const bool found = layout_.code.bounds.contains(target) && !blob.range().contains(target);
    return found ? Cursor{target, ahead.sp(), ahead.fp()} : Cursor{};
  }

  // From JDK 26 a method of C2's has no handler of its own, so the jump's target does not tell whose it is.
  Address throwing_pc(const cpu::Lookahead<Memory>& ahead) {
    if (ahead.throwing_pc()) return ahead.throwing_pc();
    const Address target = ahead.jump_target();
    const bool is_shared = !layout_.code.interpreter.contains(target) &&
                           find_blob(read_, layout_, target).kind == BlobKind::kExceptionHandler;
    return is_shared ? ahead.handler_argument() : Address();
  }

  Cursor out_of_whole_frame(cpu::Lookahead<Memory>& ahead, const Blob& blob, Address return_address = {}) {
    if (!ahead.sp() || blob.frame_bytes <= 0) return {};
    Cursor caller = caller_at(ahead.sp() + blob.frame_bytes, [&](Address slot) { return ahead.load(slot); });
    if (return_address) caller.pc = return_address;
    return checked(caller);
  }

  // The quick way out of an intrinsic, which may be long. Only a frame that was called for code in this very
  // blob will do, since fp may be an older frame's.
  Cursor by_frame_pointer(const Blob& blob) {
    const Address fp = registers_.fp();
    if (blob.kind != BlobKind::kStubRoutines || fp < registers_.sp() || !fp.word_aligned() ||
        !stack_.contains(fp.word(cpu::kReturnSlot)) || !stack_.contains(fp)) {
      return {};
    }
    const Cursor caller = caller_at(fp.word(cpu::kCallerSpSlot), read_.words());
    const bool called_here =
        find_blob(read_, layout_, caller.pc) && blob.range().contains(cpu::call_target(read_, caller.pc));
    return called_here ? caller : Cursor{};
  }

  Cursor checked(Cursor caller) {
    const bool knows_sp = stack_.contains(caller.sp) && caller.sp.word_aligned();
    if (layout_.code.interpreter.contains(caller.pc) || caller.pc == layout_.code.call_stub_return) {
      return {caller.pc, knows_sp ? caller.sp : registers_.sp(), caller.fp};  // They are found by fp.
    }
    if (!knows_sp) return {};
    const Blob blob = find_blob(read_, layout_, caller.pc);
    if (!blob) return {};
    if (cpu::follows_call(read_, caller.pc) || holds_continuation_stubs(read_, blob)) return caller;
    if (blob.kind != BlobKind::kCompiledMethod) return {};
    Nmethod nmethod(read_, layout_, blob);
    return nmethod.is_deopt_handler(caller.pc) || nmethod.describes(caller.pc) ? caller : Cursor{};
  }

  Reader<Memory>& read_;
  const Layout& layout_;
  AddressRange stack_;
  Address pc_;
  const cpu::Registers& registers_;
};

}  // namespace belay::hotspot
