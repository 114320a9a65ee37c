#pragma once

// Writes one stack's frames, leaf first, naming them as it goes. It is the walker's sink. Signal-safe.

#include <array>
#include <cstddef>
#include <span>

#include "agent/capture/generation.h"
#include "agent/capture/names.h"
#include "agent/hotspot/walk/frame.h"
#include "agent/record/frame.h"

namespace belay::capture {

template <MemoryPolicy Memory>
class FrameWriter {
 public:
  // `room` takes the generation's max_depth frames and a break.
  FrameWriter(hotspot::Reader<Memory>& read, const hotspot::Layout& layout, const Generation& generation,
              const Pin& pin, record::Frame* room)
      : names_(read, layout, generation.store().dictionary(), pin),
        calls_(generation.calls()),
        methods_(generation.methods()),
        cache_(generation.cache()),
        pin_(pin),
        frames_(room),
        max_depth_(generation.settings().max_depth),
        unloadings_(count_unloadings(read.memory(), layout)) {}

  Names<Memory>& names() { return names_; }
  std::span<const record::Frame> frames() const { return {frames_, size_}; }
  size_t size() const { return size_; }
  void shrink(size_t size) { size_ = size; }
  // Leaves stubs out from here on.
  void skip_stubs() { keeps_stubs_ = false; }
  // For another thread's stack, which may change as it is read. A method found there may be long gone.
  void distrust() { is_trusted_ = false; }

  // Each add returns false when the stack must end, with refusal() as its break.
  record::Break refusal() const { return refusal_; }
  void end_with(record::Break reason) { frames_[size_++] = record::Frame::broken(reason); }

  bool add(record::Frame frame) {
    if (size_ >= max_depth_) return refuse(record::Break::kTruncated);
    frames_[size_++] = frame;
    return true;
  }

  bool add(record::FrameKind kind, const typename Names<Memory>::Id& id, uint32_t position) {
    return id ? add({kind, *id, position}) : refuse(id.error());
  }

  [[gnu::always_inline]] bool add_java(Address method, hotspot::FrameType type, int32_t bytecode_index) {
    // A method that is on the stack cannot be freed, so within one walk its address is its identity.
    Recent& recent = recent_[hash_word(0, method.value()) % recent_.size()];
    if ((recent.method != method || !method) && !name(method, recent)) return false;
    return add({kKinds[static_cast<size_t>(type)], recent.id, static_cast<uint32_t>(bytecode_index)});
  }

  bool add_stub(hotspot::Text name) {
    return !keeps_stubs_ || add(record::FrameKind::kStub, names_.of_text(name), 0);
  }

  bool add_note(std::string_view text) { return add(record::FrameKind::kStub, names_.of_text(text), 0); }

  void remember(const hotspot::Site& site, size_t first) {
    static_cast<void>(cache_.intern(pin_, key_of(site), std::as_bytes(frames().subspan(first))));
  }

  bool recall(const hotspot::Site& site) {
    const auto id = cache_.find(pin_, key_of(site));
    const size_t count = (id ? cache_.value_size(pin_, *id).value_or(0) : 0) / sizeof(record::Frame);
    if (count == 0 || size_ + count > max_depth_ ||
        !cache_.read(pin_, *id, std::as_writable_bytes(std::span(frames_ + size_, count)))) {
      return false;
    }
    size_ += count;
    return true;
  }

  void remember_call(Address pc, const hotspot::CallSite& call, size_t first) {
    calls_.put(pin_, pc, call, frames().subspan(first));
  }

  // The loop that most frames go through, so it keeps its state in locals.
  template <typename Step>
  [[gnu::always_inline]] void recall_calls(Address pc, Step step) {
    const CallCache calls = calls_;
    record::Frame* next = frames_ + size_;
    for (const record::Frame* end = frames_ + max_depth_; end - next >= int64_t{CallCache::kMostFrames};) {
      hotspot::CallSite call;
      const size_t count = calls.find(pin_, pc, call, next);
      if (count == 0 || !step(call, pc)) break;
      next += count;
    }
    size_ = next - frames_;
  }

  // A stub is no frame of a Java stack, so it is kept as one that is never added.
  void remember_exit(Address pc, const hotspot::CallSite& call, size_t first) {
    const record::Frame frame =
        size_ > first ? frames_[first] : record::Frame(record::FrameKind::kStub, 0, 0);
    if (is_trusted_ && !keeps_stubs_) calls_.put(pin_, key_of_exit(pc), call, {&frame, 1});
  }

  template <typename Step>
  void recall_exit(Address pc, Step step) {
    hotspot::CallSite call;
    if (size_ + CallCache::kMostFrames <= max_depth_ &&
        calls_.find(pin_, key_of_exit(pc), call, frames_ + size_) != 0 && step(call, pc) &&
        frames_[size_].is_java())
      ++size_;
  }

  void remember_method(Address method, const hotspot::MethodMark& mark) {
    if (unloadings_ != kUncounted && is_trusted_)
      methods_.put(pin_, method, unloadings_, mark, frames_[size_ - 1].id());
  }

  template <typename Place>
  [[gnu::always_inline]] bool recall_method(Address method, Place place_in) {
    hotspot::MethodMark mark;
    const Dictionary::Id id = size_ < max_depth_ ? methods_.find(pin_, method, unloadings_, mark) : 0;
    hotspot::PlaceInMethod place;
    if (id == 0 || !place_in(mark, place)) return false;
    frames_[size_++] = {kKinds[static_cast<size_t>(place.type)], id,
                        static_cast<uint32_t>(place.bytecode_index)};
    return true;
  }

 private:
  static constexpr std::array kKinds = {record::FrameKind::kInterpreted, record::FrameKind::kC1,
                                        record::FrameKind::kC2, record::FrameKind::kInlined,
                                        record::FrameKind::kNativeMethod};
  static_assert(static_cast<uint32_t>(hotspot::kUnknownIndex) == record::kNoBytecodeIndex);

  struct Recent {
    Address method;
    Dictionary::Id id;
  };

  static constexpr uint64_t kUncounted = UINT64_MAX;

  static uint64_t count_unloadings(Memory& memory, const hotspot::Layout& layout) {
    const Address counter = layout.klass.unloadings;
    return counter ? memory.template load<uint64_t>(counter).value_or(kUncounted) : kUncounted;
  }

  static Address key_of_exit(Address pc) { return Address(~pc.value()); }
  static Dictionary::Key key_of(const hotspot::Site& site) {
    return {site.pc.value(), site.method.value(), static_cast<uint32_t>(site.compile_id)};
  }

  [[gnu::noinline]] bool name(Address method, Recent& recent) {
    if (const Dictionary::Id known = names_.of_known_method(method)) {
      recent = {method, known};
      return true;
    }
    const auto id = names_.of_method(method);
    if (id) recent = {method, *id};
    return id || refuse(id.error());
  }

  bool refuse(record::Break reason) {
    refusal_ = reason;
    return false;
  }

  Names<Memory> names_;
  const CallCache& calls_;
  const MethodCache& methods_;
  const Dictionary& cache_;
  const Pin& pin_;
  record::Frame* frames_;
  size_t size_ = 0;
  size_t max_depth_;
  uint64_t unloadings_;
  record::Break refusal_ = record::Break::kTruncated;
  bool keeps_stubs_ = true;
  bool is_trusted_ = true;
  std::array<Recent, 16> recent_{};
};

}  // namespace belay::capture
