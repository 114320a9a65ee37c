#pragma once

// The lengths and jumps of the JVM's instructions (JVMS chapter 6).

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "agent/plumbing/varint.h"

namespace belay::sources::bytecode {

enum Opcode : uint8_t {
  kNop = 0x00,
  kSipush = 0x11,
  kLload = 0x16,
  kIstore = 0x36,
  kLstore = 0x37,
  kAstore = 0x3a,
  kIstore0 = 0x3b,
  kAstore0 = 0x4b,
  kIinc = 0x84,
  kIfeq = 0x99,
  kJsr = 0xa8,
  kTableswitch = 0xaa,
  kLookupswitch = 0xab,
  kIreturn = 0xac,
  kReturn = 0xb1,
  kInvokespecial = 0xb7,
  kInvokestatic = 0xb8,
  kNew = 0xbb,
  kAthrow = 0xbf,
  kWide = 0xc4,
  kIfnull = 0xc6,
  kIfnonnull = 0xc7,
  kGotoW = 0xc8,
  kJsrW = 0xc9,
};

struct Instruction {
  // An operand that holds the distance from the instruction to another.
  struct Jump {
    size_t at;  // In `bytes`.
    size_t size;
    int32_t distance;
  };

  size_t offset = 0;
  std::string_view bytes;
  std::vector<Jump> jumps;

  uint8_t opcode() const { return static_cast<uint8_t>(bytes[0]); }
  bool returns() const { return opcode() >= kIreturn && opcode() <= kReturn; }
  bool may_replace_this() const {
    if (opcode() >= kIstore && opcode() <= kAstore) return bytes[1] == 0;
    return opcode() == kWide ||
           (opcode() >= kIstore0 && opcode() <= kAstore0 && (opcode() - kIstore0) % 4 == 0);
  }
};

// Nothing if it is unknown or cut short.
inline std::optional<Instruction> instruction_at(std::string_view code, size_t offset) {
  // By opcode, sixteen to a row. Jumps and `wide` have only their first byte counted.
  constexpr std::string_view kLengths =
      "1111111111111111"
      "2323322222111111"
      "1111111111111111"
      "1111112222211111"
      "1111111111111111"
      "1111111111111111"
      "1111111111111111"
      "1111111111111111"
      "1111311111111111"
      "1111111111111111"
      "1111111112111111"
      "1133333335532311"
      "3311141111";
  Instruction found{.offset = offset};
  ByteCursor in(code.substr(offset));
  const auto taken = [&] { return code.size() - offset - in.remaining(); };
  const auto take_int = [&] { return static_cast<int32_t>(in.big_endian(4)); };
  const auto take_jump = [&](size_t size) {
    found.jumps.push_back({taken(), size, size == 2 ? static_cast<int16_t>(in.big_endian(2)) : take_int()});
  };
  const uint8_t opcode = in.byte();
  if (opcode >= kLengths.size()) return std::nullopt;
  in.take(kLengths[opcode] - '1');
  if (opcode == kWide) in.take(in.byte() == kIinc ? 4 : 2);
  if ((opcode >= kIfeq && opcode <= kJsr) || opcode == kIfnull || opcode == kIfnonnull) take_jump(2);
  if (opcode == kGotoW || opcode == kJsrW) take_jump(4);
  if (opcode == kTableswitch || opcode == kLookupswitch) {
    in.take(3 - (offset % 4));
    take_jump(4);
    const int64_t first = take_int();
    for (int64_t left = opcode == kTableswitch ? take_int() - first + 1 : first; left > 0 && in.ok();
         --left) {
      if (opcode == kLookupswitch) take_int();
      take_jump(4);
    }
  }
  found.bytes = code.substr(offset, taken());
  return in.ok() ? std::optional(std::move(found)) : std::nullopt;
}

}  // namespace belay::sources::bytecode
