#pragma once

// The memory of a made-up JVM, with one thread. From the leaf, its stack is an inlined and a compiled method,
// an interpreted one, and the entry frame.

#include <ucontext.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/hotspot/layout.h"
#include "agent/record/frame.h"

namespace belay::fuzz {

class SmallJvm {
 public:
  static constexpr Address kBase{0x100000};
  static constexpr int kSize = 2048;
  static constexpr Address kThread = kBase;
  static constexpr int kStackBounds = 32;  // In the thread: its base, then its size.
  // Each with its bytecode index.
  static constexpr std::array<std::pair<record::FrameKind, uint32_t>, 3> kFrames = {
      {{record::FrameKind::kInlined, 2}, {record::FrameKind::kC2, 4}, {record::FrameKind::kInterpreted, 6}}};

  SmallJvm() {
    describe();
    put_methods();
    put_code();
    put_thread();
  }

  const hotspot::Layout& layout() const { return layout_; }
  const std::vector<uint8_t>& image() const { return image_; }

  // Somewhere in the compiled method or, from 128 on, in the interpreter.
  static ucontext_t context_at(uint8_t place) {
    ucontext_t context{};
    const auto set = [&](int name, Address value) {
      context.uc_mcontext.gregs[name] = static_cast<greg_t>(value.value());
    };
    set(REG_RIP, (place < 128 ? kCode : kInterpreter) + (place % 32));
    set(REG_RSP, kSp + (place / 32 % 4 * int64_t{kWordSize}));
    set(REG_RBP, kInterpretedFp);
    return context;
  }

 private:
  static constexpr Address kPool = kBase + 128;
  static constexpr Address kTexts = kBase + 256;
  static constexpr Address kMethods = kBase + 384;  // Three of 96 bytes: a Method, then its ConstMethod.
  static constexpr Address kSegmentMap = kBase + 704;
  static constexpr Address kInterpreter = kBase + 768;
  static constexpr Address kCallStubReturn = kBase + 880;
  static constexpr Address kBlock = kBase + 896;
  static constexpr Address kBlob = kBlock + 16;
  static constexpr Address kCode = kBlob + 96;
  static constexpr Address kCodeEnd = kBase + 1280;
  static constexpr Address kSp = kBase + 1536;
  static constexpr Address kInterpretedFp = kSp + 128;
  static constexpr Address kEntryFp = kSp + 256;

  template <typename... Values>
  void put(Address at, Values... values) {
    ((std::memcpy(&image_.at(at - kBase), &values, sizeof values), at = at + sizeof values), ...);
  }
  void put_bytes(Address at, std::string_view bytes) {
    std::memcpy(&image_.at(at - kBase), bytes.data(), bytes.size());
  }
  static constexpr Address method(int64_t index) { return kMethods + (96 * index); }

  void describe() {
    using hotspot::kAbsent;
    layout_ = {.java_version = 17,
               .code = {.heaps = {{{{kInterpreter, kCodeEnd}, kSegmentMap + 16, kSegmentMap, 7}}},
                        .bounds = {kInterpreter, kCodeEnd},
                        .interpreter = {kInterpreter, kInterpreter + 96},
                        .call_stub_return = kCallStubReturn,
                        .block_header_size = 16,
                        .block_length = 0,
                        .block_used = 8},
               .blob = {.name = 0,
                        .size = 8,
                        .frame_words = 12,
                        .frame_complete = 16,
                        .code = {.offset = 20},
                        .upcall_frame_data = kAbsent,
                        .upcall_anchor = kAbsent},
               .nmethod = {.method = 24,
                           .compile_id = 32,
                           .level = 36,
                           .original_pc = 40,
                           .stubs = 44,
                           .handlers = 48,
                           .descriptors = {.offset = 52},
                           .descriptors_end = {.offset = 56},
                           .scopes = {.offset = 60},
                           .metadata = {.offset = 64},
                           .metadata_end = {.offset = 8},
                           .deopt_handler = {.offset = 68},
                           .method_handle_deopt_handler = {.offset = 68},
                           .descriptor_size = 8,
                           .descriptor_pc = 0,
                           .descriptor_scope = 4,
                           .reference_maps = 72,
                           .reference_map_count = 0},
               .method = {.const_method = 0, .access_flags = 8, .code = 16, .size = 24},
               .const_method = {.pool = 0,
                                .words = 8,
                                .flags = 12,
                                .code_size = 14,
                                .name_index = 16,
                                .signature_index = 18,
                                .size = 24,
                                .has_lines_mask = 1},
               .pool = {.holder = 0, .cache = 8, .length = 16, .size = 24, .source_file_index = 20},
               .klass = {.name = 0, .source_file_index = kAbsent, .unloadings = kSegmentMap + 40},
               .symbol = {.length = 0, .body = 2},
               .anchor = {.sp = 0, .pc = 8, .fp = 16, .in_call_wrapper = 0, .call_wrapper_slot = -6},
               .thread = {.anchor = 0,
                          .state = 24,
                          .stack_base = kStackBounds,
                          .stack_size = kStackBounds + 8,
                          .deoptimized_frames = 48,
                          .poll_pc = 56,
                          .jni = 64,
                          .jni_functions = kBase}};
  }

  void put_methods() {
    constexpr std::array<std::string_view, 6> kNames = {"a/App", "()V", "App.java", "leaf", "hot", "main"};
    put(kPool, kPool + 24, kPool, int32_t{kNames.size()},
        uint16_t{2});  // Its first entry serves as the class.
    for (int64_t i = 0; i < std::ssize(kNames); ++i) {
      put(kPool.word(3 + i), kTexts + (16 * i));
      put(kTexts + (16 * i), static_cast<uint16_t>(kNames.at(i).size()));
      put_bytes(kTexts + (16 * i) + 2, kNames.at(i));
    }
    for (int64_t i = 0; i < 3; ++i) {
      put(method(i), method(i) + 24);
      put(method(i) + 24, kPool, int32_t{9}, uint16_t{1}, uint16_t{8}, static_cast<uint16_t>(3 + i),
          uint16_t{1});
      put_bytes(method(i) + 56, "\x01\x11\xff\x04\xc8\x01");  // Lines in the short and the long form.
    }
  }

  void put_code() {
    put(kSegmentMap, std::array<uint8_t, 4>{0, 0, 1, 2});
    put(kSegmentMap + 16, kCodeEnd);
    put_bytes(kSegmentMap + 24, "nmethod");
    put(kBlock, int64_t{3}, uint8_t{1});
    put(kBlob, kSegmentMap + 24, 368, 4, 5, 96, method(1), 7, 4, 8, 128, 136, 160, 176, 176, 192, 140);
    // push rbp; sub rsp, 16; call; add rsp, 16; pop rbp; ret
    put_bytes(kCode, "\x55\x48\x83\xec\x10\xe8\x01\x01\x01\x01\x48\x83\xc4\x10\x5d\xc3");
    put(kBlob + 160, 10, 4, 16, 1);                              // Two pcs, each with its scope.
    put(kBlob + 177, std::array<uint8_t, 6>{0, 2, 5, 1, 1, 3});  // The scopes: caller, method and index.
    put(kBlob + 192, method(0), method(1));
  }

  void put_thread() {
    constexpr int32_t kInNative = 4;
    put(kThread, kSp, kCode + 10, kInterpretedFp, kInNative);
    put(kThread + kStackBounds, kBase + kSize, int64_t{kBase + kSize - kCodeEnd});
    put(kThread + 64, kBase);
    put(kSp + 16, kInterpretedFp, kInterpreter + 8);
    put(kInterpretedFp.word(-8), method(2) + 48 + 6, Address(), kPool);
    put(kInterpretedFp.word(-3), method(2), Address(), kInterpretedFp.word(2), kEntryFp, kCallStubReturn);
    put(kEntryFp.word(-6), kEntryFp + 64);
  }

  hotspot::Layout layout_;
  std::vector<uint8_t> image_ = std::vector<uint8_t>(kSize);
};

}  // namespace belay::fuzz
