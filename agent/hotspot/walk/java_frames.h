#pragma once

// Turns one physical frame into the Java frames that it stands for. Signal-safe.

#include "agent/hotspot/code_cache.h"
#include "agent/hotspot/compiled_unit.h"
#include "agent/hotspot/nmethod.h"
#include "agent/hotspot/walk/frame.h"

namespace belay::hotspot {

template <MemoryPolicy Memory, FrameSink Sink>
class JavaFrames {
 public:
  JavaFrames(Reader<Memory>& read, const Layout& layout, Sink& sink)
      : read_(read), layout_(layout), sink_(sink) {}

  Step add(Address method, FrameType type, int32_t bytecode_index) {
    if (read_.failed()) return Step::kUnreadable;
    return sink_.add_java(method, type, bytecode_index) ? Step::kNext : Step::kRefused;
  }

  // `running_bytecode` is where the interpreter may be now, if this is the running frame.
  [[gnu::always_inline]] Step add_interpreted(const InterpretedFrame& frame, Address running_bytecode = {}) {
    if (!could_be_metadata(frame.method)) return Step::kBadInterpretedFrame;
    const Address const_method = read_.word(frame.method + layout_.method.const_method);
    if (!could_be_metadata(const_method)) return Step::kBadInterpretedFrame;
    // A frame that is still being built has no cache yet.
    const Address pool = read_.word(const_method + layout_.const_method.pool);
    if (!could_be_metadata(pool) ||
        (frame.pool_cache && frame.pool_cache != read_.word(pool + layout_.pool.cache))) {
      return Step::kBadInterpretedFrame;
    }
    const PlaceInMethod place = place_of(
        frame, const_method, read_.u16(const_method + layout_.const_method.code_size), running_bytecode);
    return add(frame.method, place.type, place.bytecode_index);
  }

  // For a whole frame. False, with nothing added, unless the sink knows its method.
  [[gnu::always_inline]] bool add_known(const InterpretedFrame& frame) {
    const auto find_place = [&](const MethodMark& mark, PlaceInMethod& place) __attribute__((always_inline)) {
      place = place_of(frame, mark.const_method, mark.code_size(), {});
      return frame.pool_cache == mark.pool_cache && has_mark(read_, layout_, frame.method, mark) &&
             !read_.failed();
    };
    return sink_.recall_method(frame.method, find_place);
  }

  // For a whole frame whose method the sink does not know.
  [[gnu::noinline]] Step add_unknown(const InterpretedFrame& frame) {
    const Step step = add_interpreted(frame);
    if (step != Step::kNext) return step;
    const MethodMark mark = mark_of(read_, layout_, frame.method);
    if (!read_.failed()) sink_.remember_method(frame.method, mark);
    return step;
  }

  // A method's whole frame at a call. A pc that it does not describe means that the frame is not real.
  [[gnu::always_inline]] Step add_at_call(const Blob& blob, Address pc, Address sp) {
    Nmethod nmethod(read_, layout_, blob);
    const Site site{pc, nmethod.method(), nmethod.compile_id()};
    if (blob.kind == BlobKind::kNativeWrapper)
      return add(site.method, FrameType::kNativeMethod, kUnknownIndex);
    if (!read_.failed() && sink_.recall(site)) return Step::kNext;
    if (nmethod.is_deopt_handler(pc)) pc = read_.word(nmethod.original_pc_slot(sp));
    const Descriptor found = nmethod.descriptor_from(pc);
    return found.pc == pc && found.scope != 0 ? add_scopes(nmethod, found) : Step::kBadCompiledFrame;
  }

  // A method that is running the instruction which includes `pc`.
  Step add_running(const Blob& blob, Address pc) {
    Nmethod nmethod(read_, layout_, blob);
    if (blob.kind == BlobKind::kNativeWrapper) {
      return add(nmethod.method(), FrameType::kNativeMethod, kUnknownIndex);
    }
    if (pc < frame_complete(read_, layout_, blob)) return add(nmethod.method(), tier_of(nmethod), 0);
    if (!nmethod.has_every_position() && !add_unit(nmethod, blob)) return Step::kRefused;
    const Descriptor found = nmethod.descriptor_from(pc + 1);
    return found.scope != 0 ? add_scopes(nmethod, found)
                            : add(nmethod.method(), tier_of(nmethod), kUnknownIndex);
  }

 private:
  [[gnu::always_inline]] PlaceInMethod place_of(const InterpretedFrame& frame, Address const_method,
                                                uint16_t code_size, Address running_bytecode) const {
    if (code_size == 0) return {FrameType::kNativeMethod, kUnknownIndex};
    const Address begin = const_method + layout_.const_method.size;
    const AddressRange code{begin, begin + code_size};
    const Address bytecode = code.contains(running_bytecode) ? running_bytecode : frame.bytecode;
    // While it collects, JDK 8 keeps an index in place of the pointer.
    const uint64_t index = code.contains(bytecode) ? bytecode - begin : bytecode.value();
    return {FrameType::kInterpreted, index < code_size ? static_cast<int32_t>(index) : kUnknownIndex};
  }

  static FrameType tier_of(Nmethod<Memory>& nmethod) {
    return nmethod.is_top_tier() ? FrameType::kC2 : FrameType::kC1;
  }

  // The note goes only on a leaf. No described pc is the blob's own address.
  [[gnu::noinline]] bool add_unit(Nmethod<Memory>& nmethod, const Blob& blob) {
    const Site site{blob.address, nmethod.method(), nmethod.compile_id()};
    if (sink_.size() != 0 || read_.failed() || sink_.recall(site)) return true;
    const CompiledUnitName name(read_, layout_, nmethod);
    if (name.view().empty() || read_.failed()) return true;
    if (!sink_.add_note(name.view())) return false;
    sink_.remember(site, 0);
    return true;
  }

  [[gnu::noinline]] Step add_scopes(Nmethod<Memory>& nmethod, Descriptor descriptor) {
    constexpr int kMostInlined = 1024;
    const Site site{descriptor.pc, nmethod.method(), nmethod.compile_id()};
    if (!read_.failed() && sink_.recall(site)) return Step::kNext;
    const size_t first = sink_.size();
    int32_t offset = descriptor.scope;
    for (int depth = 0; depth < kMostInlined; ++depth) {
      const Scope scope = nmethod.scope_at(offset);
      const bool outermost = scope.caller == 0;
      if (scope.caller < 0 || scope.caller >= offset || (outermost && scope.method != site.method)) break;
      const Step step =
          add(scope.method, outermost ? tier_of(nmethod) : FrameType::kInlined, scope.bytecode_index);
      if (step != Step::kNext) return step;
      if (outermost) {
        sink_.remember(site, first);
        return step;
      }
      offset = scope.caller;
    }
    return Step::kBadCompiledFrame;
  }

  Reader<Memory>& read_;
  const Layout& layout_;
  Sink& sink_;
};

}  // namespace belay::hotspot
