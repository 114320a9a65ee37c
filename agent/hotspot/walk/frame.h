#pragma once

// What a walk speaks of. Signal-safe.

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "agent/hotspot/layout.h"
#include "agent/hotspot/method.h"
#include "agent/hotspot/walk/cpu.h"
#include "safety/address.h"

namespace belay::hotspot {

enum class FrameType : uint8_t { kInterpreted, kC1, kC2, kInlined, kNativeMethod };
inline constexpr int32_t kUnknownIndex = -1;

// How a step ended.
enum class Step : uint8_t {
  kNext,
  kRoot,
  kNativeCode,  // A stub was called by native code, where Walker::cursor now is.
  kRefused,     // By the sink, which knows why.
  kUnreadable,
  kUnknownCode,
  kBadInterpretedFrame,
  kBadCompiledFrame,
  kBadStubFrame,
  kBadEntryFrame,
  kDeoptimizing,
  kFrozenFrames,
  kNoSavedFrame,
};

// A described pc of one compilation, which always stands for the same frames.
struct Site {
  Address pc;
  Address method;
  int32_t compile_id;
};

// A compiled frame at a call, with what it takes to tell that its code is still there.
struct CallSite {
  Address block;  // In the code heap.
  int32_t block_length;
  int32_t compile_id;
  int64_t frame_bytes;
};

struct PlaceInMethod {
  FrameType type;
  int32_t bytecode_index;
};

// Takes a walk's frames, leaf first. A call that returns false ends the walk.
template <typename S>
concept FrameSink = requires(S& sink, Address method, Text name, const Site& site, size_t size, Address pc,
                             const CallSite& call, bool (*step)(const CallSite&, Address&),
                             const MethodMark& mark, bool (*place)(const MethodMark&, PlaceInMethod&)) {
  { sink.add_java(method, FrameType::kC1, kUnknownIndex) } -> std::same_as<bool>;
  { sink.add_stub(name) } -> std::same_as<bool>;
  { sink.add_note(std::string_view()) } -> std::same_as<bool>;
  { sink.size() } -> std::same_as<size_t>;
  sink.shrink(size);
  // A sink may keep the frames from `size` on, and add them again when it is asked to recall their site.
  sink.remember(site, size);
  { sink.recall(site) } -> std::same_as<bool>;
  // Likewise for whole steps. For as long as it knows the call at `pc` and step(call, pc) agrees, which
  // moves `pc` to the caller, it adds that call's frames.
  sink.remember_call(pc, call, size);
  sink.recall_calls(pc, step);
  // And for one step out of a stub or a native method, which has called the JVM.
  sink.remember_exit(pc, call, size);
  sink.recall_exit(pc, step);
  // And for the method of the last frame. If it knows that method and place(mark, where) agrees, it adds a
  // frame.
  sink.remember_method(method, mark);
  { sink.recall_method(method, place) } -> std::same_as<bool>;
};

struct InterpretedFrame {
  Address method;
  Address pool_cache;
  Address bytecode;
  Cursor caller;
};

// load(address) gives a word of the stack.
template <typename Load>
[[gnu::always_inline]] inline InterpretedFrame interpreted_frame_at(const Layout& layout, Address fp,
                                                                    Load load) {
  const Address end = fp.word(cpu::kCallerSpSlot);
  const Address pc = cpu::saved_pc(end, load);
  // An interpreted caller is found by fp, and on arm64 its callee may take over the room above its saved sp.
  const Address sp = layout.code.interpreter.contains(pc) ? end : load(fp.word(cpu::kSenderSpSlot));
  return {.method = load(fp.word(cpu::kMethodSlot)),
          .pool_cache = load(fp.word(cpu::pool_cache_slot(layout))),
          .bytecode = load(fp.word(cpu::bytecode_slot(layout))),
          .caller = {.pc = pc, .sp = sp, .fp = load(fp.word(cpu::kSavedFpSlot))}};
}

// The caller of a whole frame of fixed size that ends at `sp`.
template <typename Load>
[[gnu::always_inline]] inline Cursor caller_at(Address sp, Load load) {
  return {.pc = cpu::saved_pc(sp, load), .sp = sp, .fp = load(sp.word(cpu::kSavedFpBelowSp))};
}

}  // namespace belay::hotspot
