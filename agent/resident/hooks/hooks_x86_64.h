#pragma once

// The instructions of a hook.

#include <array>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>

namespace belay::resident::cpu {

// Half of what a jump can span, so that moved instructions still reach their data.
inline constexpr intptr_t kReach = intptr_t{1} << 30;
inline constexpr uint8_t kReturn = 0xc3;

// Passes %r10 and the argument registers to the backend, and goes on at %r11.
extern "C" void belay_hook_entry();

// A jump from a function to a stub, which calls the hook and then runs the instructions that the jump covers.
// It comes after the opening `push %rbp`, since other tools save that byte, set a breakpoint and put it back.
class Detour {
 public:
  static constexpr size_t kJumpBytes = 5;
  static constexpr std::array kReturnAtOnce = {kReturn};

  // Empty if the function opens in a way that cannot be moved.
  static std::optional<Detour> plan(void* function) {
    constexpr std::array<uint8_t, 4> kEndBranch = {0xf3, 0x0f, 0x1e, 0xfa};
    auto* entry = static_cast<uint8_t*>(function);
    if (std::memcmp(entry, kEndBranch.data(), kEndBranch.size()) == 0) entry += kEndBranch.size();
    if (*entry != kPushFramePointer) return std::nullopt;
    Detour detour(function, entry);
    while (detour.covered_ < kJumpBytes) {
      const uint8_t* next = detour.site() + detour.covered_;
      const size_t size = measure(next).size;
      detour.covered_ += size;
      if (size == 0 || (*next == kReturn && detour.covered_ < kJumpBytes)) return std::nullopt;
    }
    return detour;
  }

  uint8_t* entry() const { return entry_; }
  uint8_t* site() const { return entry_ + 1; }

  std::array<uint8_t, kJumpBytes> jump_to(const uint8_t* stub) const {
    std::array<uint8_t, kJumpBytes> jump = {0xe9};
    const auto distance = static_cast<int32_t>(stub - (site() + kJumpBytes));
    std::memcpy(&jump[1], &distance, sizeof distance);
    return jump;
  }

  void write_stub(uint8_t* out) const {
    const auto put = [&](std::initializer_list<uint8_t> bytes) {
      for (const uint8_t byte : bytes) *out++ = byte;
    };
    const auto put_address = [&](const void* address) {
      std::memcpy(out, static_cast<const void*>(&address), sizeof address);
      out += sizeof address;
    };
    const auto put_far_jump = [&](const void* target) {
      put({0xff, 0x25, 0, 0, 0, 0});
      put_address(target);
    };
    put({0x5d, 0x49, 0xba});  // pop %rbp; movabs $function, %r10
    put_address(function_);
    put({0x4c, 0x8d, 0x1d, 14, 0, 0, 0});  // lea 14(%rip), %r11: past the jump
    put_far_jump(reinterpret_cast<void*>(belay_hook_entry));
    put({kPushFramePointer});
    for (const uint8_t* from = site(); from < site() + covered_;) {
      const Instruction instruction = measure(from);
      std::memcpy(out, from, instruction.size);
      if (instruction.relative_at != 0) {
        int32_t distance = 0;
        std::memcpy(&distance, from + instruction.relative_at, sizeof distance);
        distance += static_cast<int32_t>(from - out);
        std::memcpy(out + instruction.relative_at, &distance, sizeof distance);
      }
      from += instruction.size;
      out += instruction.size;
    }
    put_far_jump(site() + covered_);
  }

 private:
  static constexpr uint8_t kPushFramePointer = 0x55;

  struct Instruction {
    size_t size = 0;         // Zero for one that a prologue does not have.
    size_t relative_at = 0;  // Where its distance from %rip is, if it has one.
  };

  Detour(void* function, uint8_t* entry) : function_(function), entry_(entry) {}

  static Instruction measure(const uint8_t* code) {
    size_t at = (code[0] & 0xf0) == 0x40 ? 1 : 0;  // REX.
    const uint8_t opcode = code[at++];
    if ((opcode & 0xf0) == 0x50 || opcode == 0xc9 || opcode == kReturn) return {at};  // push, pop, leave.
    size_t immediate = 0;
    if (opcode == 0x80 || opcode == 0x81 || opcode == 0x83) {  // Arithmetic with a constant.
      immediate = opcode == 0x81 ? 4 : 1;
    } else if (opcode == 0x0f && code[at] == 0xb6) {  // movzbl.
      ++at;
    } else if (std::memchr("\x31\x84\x85\x89\x8b\x8d", opcode, 6) == nullptr) {  // xor, test, mov, lea.
      return {};
    }
    const int mode = code[at] >> 6;
    int base = code[at++] & 7;
    if (mode == 0 && base == 5) return {at + 4 + immediate, at};
    if (mode != 3 && base == 4) base = code[at++] & 7;
    const size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return {at + displacement + immediate};
  }

  void* function_;
  uint8_t* entry_;
  size_t covered_ = 0;
};

}  // namespace belay::resident::cpu
