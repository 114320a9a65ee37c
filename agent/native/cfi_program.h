#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "agent/native/cfi_expression.h"
#include "agent/native/dwarf_reader.h"
#include "agent/native/eh_frame.h"
#include "agent/native/rule.h"
#include "safety/result.h"

namespace belay::native {

// Runs call frame instructions up to one pc, following only the CFA, the frame pointer and the return
// address. Signal-safe.
template <MemoryPolicy Memory>
class CfiProgram {
 public:
  CfiProgram(Memory& memory, const Fde& fde, Address pc)
      : memory_(memory), fde_(fde), pc_(pc), location_(fde.first_pc) {}

  Result<Rule, Failure> run() {
    for (const AddressRange* instructions : {&fde_.initial_instructions, &fde_.instructions}) {
      initial_ = rule_;
      Reader reader(memory_, *instructions);  // At most kMostEntryBytes.
      while (!reader.at_end() && location_ <= pc_) execute(reader);
      if (const auto failure = reader.failure()) return *failure;
    }
    return finish();
  }

 private:
  using Reader = DwarfReader<Memory>;

  // Compilers nest remembered states one deep.
  static constexpr size_t kMostRemembered = 4;

  // DW_CFA_*. The last three carry an operand in their low six bits.
  enum Opcode : uint8_t {
    kNop = 0x00,
    kSetLoc = 0x01,
    kAdvanceLoc1 = 0x02,
    kAdvanceLoc2 = 0x03,
    kAdvanceLoc4 = 0x04,
    kOffsetExtended = 0x05,
    kRestoreExtended = 0x06,
    kUndefined = 0x07,
    kSameValue = 0x08,
    kRegister = 0x09,
    kRememberState = 0x0a,
    kRestoreState = 0x0b,
    kDefCfa = 0x0c,
    kDefCfaRegister = 0x0d,
    kDefCfaOffset = 0x0e,
    kDefCfaExpression = 0x0f,
    kExpression = 0x10,
    kOffsetExtendedSf = 0x11,
    kDefCfaSf = 0x12,
    kDefCfaOffsetSf = 0x13,
    kValOffset = 0x14,
    kValOffsetSf = 0x15,
    kValExpression = 0x16,
    kNegateRaStateWithPc = 0x2c,
    kNegateRaState = 0x2d,
    kGnuArgsSize = 0x2e,
    kGnuNegativeOffsetExtended = 0x2f,
    kAdvanceLoc = 0x40,
    kOffset = 0x80,
    kRestore = 0xc0,
  };

  void execute(Reader& reader) {
    const uint8_t opcode = reader.byte();
    const uint8_t operand = opcode & 0x3f;
    switch (opcode == operand ? opcode : opcode - operand) {
      case kNop:
      case kNegateRaState:  // Every return address is stripped of its signature.
      case kNegateRaStateWithPc:
        return;
      case kGnuArgsSize:
        reader.uleb();
        return;
      case kSetLoc:
        location_ = Address(reader.address(fde_.address_encoding).value() + fde_.load_bias);
        return;
      case kAdvanceLoc:
        return advance(operand);
      case kAdvanceLoc1:
        return advance(reader.byte());
      case kAdvanceLoc2:
        return advance(reader.template fixed<uint16_t>());
      case kAdvanceLoc4:
        return advance(reader.template fixed<uint32_t>());
      case kRememberState:
        if (depth_ == kMostRemembered) return reader.fail(Failure::kBadTable);
        remembered_[depth_++] = rule_;
        return;
      case kRestoreState:
        if (depth_ == 0) return reader.fail(Failure::kBadTable);
        rule_ = remembered_[--depth_];
        return;
      case kDefCfa:
        set_cfa_register(reader.uleb());
        return set_cfa_offset(reader, static_cast<int64_t>(reader.uleb()));
      case kDefCfaSf:
        set_cfa_register(reader.uleb());
        return set_cfa_offset(reader, scaled(reader.sleb()));
      case kDefCfaRegister:
        return set_cfa_register(reader.uleb());
      case kDefCfaOffset:
        return set_cfa_offset(reader, static_cast<int64_t>(reader.uleb()));
      case kDefCfaOffsetSf:
        return set_cfa_offset(reader, scaled(reader.sleb()));
      case kDefCfaExpression: {
        Reader expression(memory_, reader.take(reader.uleb()));
        read_cfa_expression(expression, pc_, rule_);
        if (const auto failure = expression.failure()) reader.fail(*failure);
        return;
      }
      case kOffset:
        return save(operand, {Base::kCfa, scaled(reader.uleb())});
      case kRestore:
        return save(operand, initial_place(operand));
      default: {
        const uint64_t dwarf_register = reader.uleb();
        return save(dwarf_register, read_place(reader, opcode, dwarf_register));
      }
    }
  }

  // The rest of an instruction whose first operand is a register.
  BaseAndOffset read_place(Reader& reader, uint8_t opcode, uint64_t dwarf_register) {
    switch (opcode) {
      case kOffsetExtended:
        return {Base::kCfa, scaled(reader.uleb())};
      case kOffsetExtendedSf:
        return {Base::kCfa, scaled(reader.sleb())};
      case kGnuNegativeOffsetExtended:
        return {Base::kCfa, scaled(0 - reader.uleb())};
      case kRestoreExtended:
        return initial_place(dwarf_register);
      case kUndefined:
        return {Base::kUndefined};
      case kSameValue:
        return {Base::kUnchanged};
      case kRegister:
      case kValOffset:
      case kValOffsetSf:
        reader.sleb();
        return {};
      case kValExpression:
        reader.take(reader.uleb());
        return {};
      case kExpression: {
        Reader expression(memory_, reader.take(reader.uleb()));
        const BaseAndOffset place = read_saved_expression(expression);
        if (const auto failure = expression.failure()) reader.fail(*failure);
        return place;
      }
      default:
        reader.fail(Failure::kBadTable);
        return {};
    }
  }

  void advance(uint32_t delta) { location_ = location_ + (int64_t{delta} * fde_.code_alignment); }
  int64_t scaled(uint64_t factor) const {
    return static_cast<int64_t>(factor * static_cast<uint64_t>(fde_.data_alignment));
  }

  void set_cfa_register(uint64_t dwarf_register) {
    rule_.cfa_base = base_of(dwarf_register);
    rule_.cfa_is_loaded = false;
    rule_.cfa_addend = 0;
  }

  void set_cfa_offset(Reader& reader, int64_t offset) {
    if (!std::in_range<int32_t>(offset)) reader.fail(Failure::kBadTable);
    if (rule_.cfa_is_loaded) rule_.cfa_base = Base::kOther;  // DWARF gives an expression no offset to change.
    rule_.cfa_offset = static_cast<int32_t>(offset);
  }

  BaseAndOffset initial_place(uint64_t dwarf_register) const {
    return dwarf_register == cpu::kFpRegister ? BaseAndOffset{initial_.fp_base, initial_.fp_offset}
                                              : BaseAndOffset{initial_.return_base, initial_.return_offset};
  }

  void save(uint64_t dwarf_register, BaseAndOffset place) {
    if (dwarf_register == cpu::kFpRegister) {
      rule_.fp_base = std::in_range<int32_t>(place.offset) ? place.base : Base::kOther;
      rule_.fp_offset = static_cast<int32_t>(place.offset);
    } else if (dwarf_register == cpu::kReturnRegister) {
      rule_.return_base = std::in_range<int16_t>(place.offset) ? place.base : Base::kOther;
      rule_.return_offset = static_cast<int16_t>(place.offset);
    }
  }

  Result<Rule, Failure> finish() {
    if (rule_.root()) return Rule{.return_base = Base::kUndefined};
    if (rule_.cfa_base == Base::kOther || !cpu::can_find_return(rule_.return_base)) {
      return Failure::kUnsupported;
    }
    if (rule_.fp_base == Base::kOther) rule_.fp_base = Base::kUndefined;
    // At the `ret` of a function that realigned its stack, GCC still says that the frame pointer is saved
    // where it points, though it was popped.
    if (rule_.fp_base == Base::kFp && rule_.cfa_base == Base::kSp) rule_.fp_base = Base::kUnchanged;
    rule_.signal_frame = fde_.signal_frame;
    return rule_;
  }

  Memory& memory_;
  const Fde& fde_;
  Address pc_;
  Address location_;
  Rule rule_;
  Rule initial_;
  std::array<Rule, kMostRemembered> remembered_;
  size_t depth_ = 0;
};

}  // namespace belay::native
