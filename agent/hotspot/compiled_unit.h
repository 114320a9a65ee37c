#pragma once

// Code that was compiled before DebugNonSafepoints was set has positions only at calls and polls. Between
// those, nothing tells which of the methods inlined into it is running. Signal-safe.

#include <algorithm>
#include <array>
#include <string_view>

#include "agent/hotspot/method.h"
#include "agent/hotspot/nmethod.h"

namespace belay::hotspot {

// "[anywhere in compiled Main.run, with Parser.next, Buffer.get inlined]".
template <MemoryPolicy Memory>
class CompiledUnitName {
 public:
  CompiledUnitName(Reader<Memory>& read, const Layout& layout, Nmethod<Memory>& nmethod)
      : read_(read), layout_(layout) {
    constexpr size_t kRoomForEnd = 32;
    add("[anywhere in compiled ");
    add_method(nmethod.method());
    bool cut = false;
    nmethod.for_each_other_method([&](Address method) {
      const size_t before = size_;
      add(inlined_ == 0 ? ", with " : ", ");
      const bool named = !cut && add_method(method);
      cut = cut || size_ > text_.size() - kRoomForEnd;
      named&& !cut ? ++inlined_ : size_ = before;
    });
    const bool all_are_known = layout.java_version >= kKnowsAllInlined;
    if (inlined_ != 0) {
      add(cut ? " and others inlined]" : all_are_known ? " inlined]" : " and maybe others inlined]");
    } else if (!all_are_known && may_call(nmethod.method())) {
      add(", with whatever it inlined]");
    } else {
      size_ = 0;
    }
  }

  // Empty if nothing was inlined.
  std::string_view view() const { return {text_.data(), size_}; }

 private:
  // Until JDK-8324241, an inlined method that has no safepoint can leave no trace.
  static constexpr int kKnowsAllInlined = 23;

  // An operand can pass for a call.
  bool may_call(Address method) {
    constexpr uint8_t kInvokeVirtual = 0xb6;
    constexpr uint8_t kInvokeDynamic = 0xba;
    constexpr uint16_t kSurelyCalls = 1024;
    const Address const_method = read_.word(method + layout_.method.const_method);
    const uint16_t size = read_.u16(const_method + layout_.const_method.code_size);
    for (int index = 0; index < std::min(size, kSurelyCalls) && !read_.failed(); ++index) {
      const uint8_t byte = read_.u8(const_method + layout_.const_method.size + index);
      if (byte >= kInvokeVirtual && byte <= kInvokeDynamic) return true;
    }
    return size > kSurelyCalls;
  }

  void add(std::string_view part) {
    for (const char byte : part) add(byte);
  }
  void add(char byte) {
    if (size_ < text_.size()) text_[size_++] = byte;
  }

  // Without its package, or the number of a lambda's class. The plumbing of method handles is left out.
  bool add_method(Address method) {
    constexpr std::string_view kHandles = "java/lang/invoke/";
    const auto names = method_names(read_, layout_, method);
    if (!names) return false;
    const Text owner = names->class_name;
    const size_t start = size_;
    char last = 0;
    for (int index = 0; index < owner.size && !read_.failed(); ++index) {
      const char byte = read_.template get<char>(owner.bytes + index);
      if (byte == '+' || (byte == '$' && last == '$')) break;
      last = byte;
      byte == '/' ? void(size_ = start) : add(byte);
    }
    add('.');
    for (int index = 0; index < names->name.size && !read_.failed(); ++index)
      add(read_.template get<char>(names->name.bytes + index));
    return owner.size < kHandles.size() || !spells(read_, {owner.bytes, kHandles.size()}, kHandles);
  }

  Reader<Memory>& read_;
  const Layout& layout_;
  std::array<char, 320> text_;
  size_t size_ = 0;
  size_t inlined_ = 0;
};

}  // namespace belay::hotspot
