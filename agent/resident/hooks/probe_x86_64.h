#pragma once

// The instructions of a probe: a hook that can be placed while other threads run the function.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace belay::resident::cpu {

// Tells the backend of the function that was pushed before the call. It keeps every register and the flags.
extern "C" void belay_probe_entry();

// A jump takes the place of one instruction that is at least as long, in the straight run of code with which
// the function opens. No thread can be inside one instruction, and no branch leads there. The jump is written
// by one store, within a block that processors fetch whole, as HotSpot patches its own running code. So a
// thread runs either the old instruction or the jump, and both are right.
class Probe {
 public:
  // Empty if there is no such instruction.
  static std::optional<Probe> plan(void* function, size_t size) {
    auto* const first = static_cast<uint8_t*>(function);
    for (uint8_t* at = first; at + kJumpBytes <= first + size;) {
      const Instruction instruction = measure(at);
      if (instruction.size == 0 || at + instruction.size > first + size) break;
      if (instruction.movable && instruction.size >= kJumpBytes &&
          offset_in_block(at) + kJumpBytes <= kBlockBytes)
        return Probe(function, at, instruction);
      if (instruction.leaves) break;
      at += instruction.size;
    }
    return std::nullopt;
  }

  uint8_t* site() const { return site_; }

  void write_stub(uint8_t* out) const {
    const auto put = [&](std::initializer_list<uint8_t> bytes) { out = std::ranges::copy(bytes, out).out; };
    const auto put_value = [&](auto value) {
      std::memcpy(out, static_cast<const void*>(&value), sizeof value);
      out += sizeof value;
    };
    put({0x48, 0x8d, 0x64, 0x24, 0x80});  // lea -128(%rsp), %rsp: past the red zone
    put({0xff, 0x35, 8, 0, 0, 0});        // push the function
    put({0xff, 0x15, 10, 0, 0, 0});       // call the entry
    put({0xeb, 16});                      // jmp past both
    put_value(function_);
    put_value(reinterpret_cast<void*>(belay_probe_entry));
    put({0x48, 0x8d, 0xa4, 0x24, 136, 0, 0, 0});  // lea 136(%rsp), %rsp
    std::memcpy(out, site_, instruction_.size);
    if (instruction_.leaves) *out = kJump;  // A call has been made already.
    if (instruction_.relative_at != 0) {
      int32_t distance = 0;
      std::memcpy(&distance, site_ + instruction_.relative_at, sizeof distance);
      distance += static_cast<int32_t>(site_ - out);
      std::memcpy(out + instruction_.relative_at, &distance, sizeof distance);
    }
    out += instruction_.size;
    const auto back = static_cast<int32_t>((site_ + instruction_.size) - (out + kJumpBytes));
    put({kJump});
    put_value(back);
  }

  // The site must be writable. A call stays one, so that its return address is still in the function.
  void place(const uint8_t* stub) const {
    uint64_t word = 0;
    const size_t before =
        offset_in_block(site_) - std::min(offset_in_block(site_), kBlockBytes - sizeof word);
    std::memcpy(&word, site_ - before, sizeof word);
    auto* jump = reinterpret_cast<uint8_t*>(&word) + before;
    const auto distance = static_cast<int32_t>(stub - (site_ + kJumpBytes));
    if (!instruction_.leaves) *jump = kJump;
    std::memcpy(jump + 1, &distance, sizeof distance);
    asm volatile("xchg %0, (%1)" : "+r"(word) : "r"(site_ - before) : "memory");
  }

 private:
  static constexpr size_t kJumpBytes = 5;
  static constexpr size_t kBlockBytes = 32;
  static constexpr uint8_t kCall = 0xe8;
  static constexpr uint8_t kJump = 0xe9;

  struct Instruction {
    size_t size = 0;         // Zero for a branch, and for all that functions seldom open with.
    size_t relative_at = 0;  // Where its distance from %rip is, if it has one.
    bool movable = true;     // It follows no pointer, so no handler can be waiting for its fault.
    bool leaves = false;     // A call or a jump.
  };

  Probe(void* function, uint8_t* site, Instruction instruction)
      : function_(function), site_(site), instruction_(instruction) {}

  static size_t offset_in_block(const uint8_t* code) {
    return reinterpret_cast<uintptr_t>(code) % kBlockBytes;
  }
  static bool is_among(uint8_t byte, std::string_view bytes) {
    return bytes.find(static_cast<char>(byte)) != std::string_view::npos;
  }

  static Instruction measure(const uint8_t* code) {
    if (code[0] == kCall || code[0] == kJump) return {.size = kJumpBytes, .relative_at = 1, .leaves = true};
    size_t at = is_among(code[0], "\x64\x66\xf2\xf3") ? 1 : 0;
    const uint8_t rex = (code[at] & 0xf0) == 0x40 ? code[at++] : 0;
    const bool wide = (rex & 8) != 0;
    const size_t full = code[0] == 0x66 && !wide ? 2 : 4;
    const uint8_t opcode = code[at++];
    if ((opcode & 0xf0) == 0x50 || is_among(opcode, "\x90\x98\x99")) return {at};  // push, pop, nop, extend.
    if ((opcode & 0xf8) == 0xb8) return {at + (wide ? 8 : full)};                  // mov of a constant.
    const int arithmetic = opcode < 0x40 ? opcode & 7 : -1;
    if (arithmetic == 4 || arithmetic == 5) return {at + (arithmetic == 4 ? 1 : full)};  // On %rax.
    size_t immediate = 0;
    if (opcode == 0x0f) {  // Vector moves and xor, nops and endbr64, imul, widening moves; cmov.
      const uint8_t second = code[at++];
      if (!is_among(second, "\x10\x11\x28\x29\x6e\x6f\x7e\x7f\xd6\x57\xef\x1e\x1f\xaf\xb6\xb7\xbe\xbf") &&
          (second & 0xf0) != 0x40)
        return {};
    } else if (is_among(opcode, "\x80\x83\xc0\xc1\x81")) {  // Arithmetic and shifts with a constant.
      immediate = opcode == 0x81 ? full : 1;
    } else if (is_among(opcode, "\xc6\xf6\xc7\xf7") && (code[at] & 0x38) == 0) {  // mov and test with one.
      immediate = (opcode & 1) != 0 ? full : 1;
    } else if ((arithmetic < 0 || arithmetic > 3) && !is_among(opcode, "\x63\x84\x85\x88\x89\x8a\x8b\x8d")) {
      return {};
    }
    return with_operands(code, at, immediate, opcode == 0x8d, (rex & 3) != 0);
  }

  // `at` is the ModRM byte. With `high`, the address is in a register from %r8 up.
  static Instruction with_operands(const uint8_t* code, size_t at, size_t immediate, bool is_lea, bool high) {
    constexpr uint8_t kOnStack = 0x24;
    constexpr uint8_t kAbsolute = 0x25;  // As the stack's canary is, in %fs.
    const int mode = code[at] >> 6;
    int base = code[at++] & 7;
    if (mode == 3) return {at + immediate};
    if (mode == 0 && base == 5) return {at + 4 + immediate, at};
    const uint8_t index = base == 4 ? code[at++] : 0;
    if (base == 4) base = index & 7;
    const size_t displacement = mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
    return {.size = at + displacement + immediate,
            .movable = is_lea || (!high && (index == kOnStack || (index == kAbsolute && mode == 0)))};
  }

  void* function_;
  uint8_t* site_;
  Instruction instruction_;
};

}  // namespace belay::resident::cpu
