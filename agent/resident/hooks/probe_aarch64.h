#pragma once

// The instructions of a probe: a hook that can be placed while other threads run the function.

#include <sys/auxv.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>

#include "safety/platform/instructions_aarch64.h"

namespace belay::resident::cpu {

namespace a64 = machine::a64;

// Half of what a jump can span, so that a moved jump still reaches its target.
inline constexpr intptr_t kReach = intptr_t{64} << 20;

// Tells the backend of the function in x17. It keeps the flags, and every register but x16, x17 and x30.
extern "C" void belay_probe_entry();
extern "C" void belay_scalable_probe_entry();

inline auto probe_entry() {
  return (getauxval(AT_HWCAP) & HWCAP_SVE) != 0 ? belay_scalable_probe_entry : belay_probe_entry;
}

// A jump takes the place of one instruction, in the straight run of code with which the function opens. It is
// written by one store, so a thread runs either the old instruction or the jump, and both are right.
class Probe {
 public:
  // Empty if there is no such instruction. `entry` is what the stub calls.
  static std::optional<Probe> plan(void* function, size_t size, void (*entry)() = probe_entry()) {
    const std::span code(static_cast<uint32_t*>(function), size / a64::kBytes);
    for (uint32_t& instruction : code) {
      if (must_stay(instruction)) continue;
      if (!is_movable(instruction) || is_in_loop(code, &instruction)) break;
      return Probe(function, &instruction, entry);
    }
    return std::nullopt;
  }

  uint8_t* site() const { return reinterpret_cast<uint8_t*>(site_); }

  void write_stub(uint8_t* stub) const {
    constexpr uint32_t kLoadLiteral = 0x58000000;
    constexpr int kLiteralsAt = 64;
    auto* out = reinterpret_cast<uint32_t*>(stub);
    auto* literal = reinterpret_cast<uint64_t*>(stub + kLiteralsAt);
    const auto put = [&](uint32_t instruction) { *out++ = instruction; };
    const auto put_jump = [&](const uint32_t* target) { put(a64::jump_by((target - out) * a64::kBytes)); };
    const auto put_load = [&](uint32_t to, uint64_t value) {
      put(kLoadLiteral | static_cast<uint32_t>(reinterpret_cast<uint32_t*>(literal) - out) << 5 | to);
      *literal++ = value;
    };
    put(0xa9be47f0);  // stp x16, x17, [sp, -32]!
    put(0xf9000bfe);  // str x30, [sp, 16]
    put_load(17, reinterpret_cast<uintptr_t>(function_));
    put_load(16, reinterpret_cast<uintptr_t>(entry_));
    put(0xd63f0200);  // blr x16
    put(0xf9400bfe);  // ldr x30, [sp, 16]
    put(0xa8c247f0);  // ldp x16, x17, [sp], 32

    const uint32_t moved = *site_;
    const auto distance = a64::branch_distance(moved);
    if (const int width = a64::conditional_width(moved)) {
      put((moved & ~(((1U << width) - 1) << 5)) | 2 << 5);  // Past the jump back.
    } else if (a64::kComputeAddress.matches(moved)) {
      put_load(a64::field(moved, 0, 5), a64::computed_address(moved, reinterpret_cast<uintptr_t>(site_)));
    } else if (!distance) {
      put(moved);
    }
    if (!a64::kJump.matches(moved)) put_jump(site_ + 1);
    if (distance) put_jump(site_ + (*distance / a64::kBytes));
    __builtin___clear_cache(reinterpret_cast<char*>(stub), reinterpret_cast<char*>(out));
  }

  // The site must be writable.
  void place(const uint8_t* stub) const {
    std::atomic_ref(*site_).store(a64::jump_by(stub - site()));
    __builtin___clear_cache(reinterpret_cast<char*>(site_), reinterpret_cast<char*>(site_ + 1));
  }

 private:
  static constexpr a64::Pattern kLoadsLiteral = {0x3b000000, 0x18000000};
  static constexpr a64::Pattern kExclusiveOrOrdered = {0x3f000000, 0x08000000};
  static constexpr a64::Pattern kBranchOrSystem = {0x1c000000, 0x14000000};
  static constexpr a64::Pattern kReadsSystemRegister = {0xfff00000, 0xd5300000};

  Probe(void* function, uint32_t* site, void (*entry)()) : function_(function), site_(site), entry_(entry) {}

  // An indirect call must land on its hint, and a handler may be waiting for the fault of a load or a store.
  static bool must_stay(uint32_t instruction) {
    if (a64::kHint.matches(instruction)) return instruction != a64::kNop;
    return a64::kLoadOrStore.matches(instruction) && !kExclusiveOrOrdered.matches(instruction) &&
           (kLoadsLiteral.matches(instruction) || a64::field(instruction, 5, 5) != a64::kSp);
  }

  // A call would return into the stub, and a hook after an exclusive load would fail its store every time.
  static bool is_movable(uint32_t instruction) {
    if (const auto distance = a64::branch_distance(instruction)) return std::abs(*distance) < kReach / 2;
    if (kBranchOrSystem.matches(instruction)) {
      return instruction == a64::kNop || a64::kJumpToRegister.matches(instruction) ||
             kReadsSystemRegister.matches(instruction);
    }
    constexpr a64::Pattern kUndefined = {0xffff0000, 0};
    return !kExclusiveOrOrdered.matches(instruction) && !kUndefined.matches(instruction);
  }

  static bool is_in_loop(std::span<const uint32_t> code, const uint32_t* site) {
    for (const uint32_t& instruction : code) {
      const auto distance = a64::branch_distance(instruction);
      const int64_t target = (&instruction - code.data()) + (distance.value_or(0) / a64::kBytes);
      if (distance && target >= 0 && target <= site - code.data()) return true;
    }
    return false;
  }

  void* function_;
  uint32_t* site_;
  void (*entry_)();
};

}  // namespace belay::resident::cpu
