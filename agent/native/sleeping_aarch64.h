#pragma once

// A function that makes a system call may keep its return address in the link register, as syscall() does,
// and all that can be cancelled from glibc 2.41 on. But its caller has saved its own, which follows a call
// that names it. In that function we look for a call of the sleeper, from which the tables lead to the same
// address.

#include "safety/platform/instructions_aarch64.h"

namespace belay::native {
namespace cpu {

// Of a direct call, through a PLT if need be. Zero for any other instruction.
[[gnu::noinline]] Address callee_of(auto& memory, Address call) {
  using namespace machine::a64;
  const auto word = [&](Address at) { return memory.template load<uint32_t>(at).value_or(0); };
  const uint32_t instruction = word(call);
  if (!kCall.matches(instruction)) return {};
  const Address target = call + (signed_field(instruction, 0, 26) * kBytes);
  const Address stub = word(target) == kLandingPad ? target + kBytes : target;
  const auto slot = plt_slot(word(stub), word(stub + kBytes), stub.value());
  return slot ? memory.template load<Address>(Address(*slot)).value_or(Address()) : target;
}

[[gnu::noinline]] AddressRange function_at(auto& memory, const ModuleTable& modules, Address pc) {
  const Module* module = modules.find(pc);
  const auto fde = module != nullptr ? find_fde(memory, *module, pc) : Failure::kNoFde;
  return fde ? AddressRange{fde->first_pc, fde->first_pc + fde->code_size} : AddressRange{};
}

// Zero if the tables do not tell.
[[gnu::noinline]] Address return_address_of(auto& memory, const ModuleTable& modules, const Cursor& frame) {
  const Module* module = modules.find(frame.pc - 1);
  const auto rule = module != nullptr ? find_rule(memory, *module, frame.pc - 1) : Failure::kNoFde;
  const auto caller = rule ? step(memory, *rule, frame) : rule.error();
  return caller ? caller->pc : Address();
}

[[gnu::noinline]] Address find_link_register(auto& memory, const ModuleTable& modules, Address pc,
                                             Address callers_sp) {
  using machine::a64::kBytes;
  constexpr int kMostWords = 8;  // GCC saves it just above the arguments that it passes on the stack.
  constexpr int64_t kMostCodeBytes = 4096;
  const Address sleeper = function_at(memory, modules, pc).begin;
  for (int index = 0; sleeper && index < kMostWords; ++index) {
    const Address saved =
        machine::without_signature(memory.template load<Address>(callers_sp.word(index)).value_or(Address()));
    if (modules.find(saved) == nullptr) continue;
    const AddressRange caller = function_at(memory, modules, callee_of(memory, saved - kBytes));
    for (Address call = caller.begin; call < caller.end && call - caller.begin < kMostCodeBytes;
         call = call + kBytes) {
      if (callee_of(memory, call) == sleeper &&
          return_address_of(memory, modules, {call + kBytes, callers_sp}) == saved) {
        return call + kBytes;
      }
    }
  }
  return {};
}

}  // namespace cpu

void add_return_address(auto& memory, const ModuleTable& modules, const Rule& rule, Cursor& at) {
  if (rule.return_base == Base::kUnchanged && rule.cfa_base == Base::kSp && !at.lr)
    at.lr = cpu::find_link_register(memory, modules, at.pc, at.sp + rule.cfa_offset);
}

}  // namespace belay::native
