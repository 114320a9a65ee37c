#include "agent/hotspot/walk/instruction_x86_64.h"

#include <string_view>

namespace belay::hotspot::cpu {
namespace {

// What follows each opcode, sixteen to a row:
//   .  nothing     m  ModRM          p  it is a prefix   r  it is REX    x  invalid, or we stop there
//   b  imm8        B  ModRM, imm8    z  imm16 or imm32   Z  ModRM, then as z
//   v  as z, or imm64 with REX.W     q  a 64-bit address
//   t  ModRM, and imm8 for a test    T  ModRM, and as z for a test       e  another opcode map
constexpr std::string_view kOneByteForms =
    "mmmmbzxxmmmmbzxe"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzpxmmmmbzpx"
    "mmmmbzpxmmmmbzpx"
    "rrrrrrrrrrrrrrrr"
    "................"
    "xxemppppzZbB...."
    "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm"
    "..........x....."
    "qqqq....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBx.eeBZx.xxxxxx"
    "mmmmxxx.mmmmmmmm"
    "bbbbxxxxzzxbxxxx"
    "pxppx.tT......mm";
constexpr std::string_view kTwoByteForms =
    "mmmmx.xxxxxxxmxx"
    "mmmmmmmmmmmmmmmm"
    "xxxxxxxxmmmmmmmm"
    "x.xxxxxxexexxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.mmmmmmmm"
    "zzzzzzzzzzzzzzzz"
    "mmmmmmmmmmmmmmmm"
    "xx.mBmxxxxxmBmmm"
    "mmmmmmmmmxBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmx";
static_assert(kOneByteForms.size() == 256 && kTwoByteForms.size() == 256);

constexpr int kLongestInstruction = 15;
constexpr int kTwoByteMap = 0x100;
constexpr int kVectorOpcode = 0x200;  // Any opcode whose meaning we ignore.

class Decoder {
 public:
  Decoder(uint64_t low, uint64_t high) : bytes_((static_cast<__uint128_t>(high) << 64) | low) {}

  Instruction run() {
    const char form = read_opcode();
    read_operands(form);
    if (form == 'x' || length_ > kLongestInstruction) return {.operation = Operation::kTrap, .length = 1};
    Instruction instruction = classify();
    instruction.length = static_cast<uint8_t>(length_);
    instruction.addresses_stack = base_ == kRsp;
    return instruction;
  }

 private:
  uint8_t next() { return static_cast<uint8_t>(take(1)); }

  // Sign-extended.
  int32_t take(int size) {
    const auto low = static_cast<uint32_t>(bytes_);
    bytes_ >>= 8 * size;
    length_ += size;
    return size == 1 ? static_cast<int8_t>(low) : static_cast<int32_t>(low);
  }

  char read_opcode() {
    for (opcode_ = next(); kOneByteForms[opcode_] == 'p' || kOneByteForms[opcode_] == 'r'; opcode_ = next()) {
      narrow_ = narrow_ || opcode_ == 0x66;
      rex_ = kOneByteForms[opcode_] == 'r' ? opcode_ : 0;
    }
    if (kOneByteForms[opcode_] != 'e') return kOneByteForms[opcode_];
    if (opcode_ != 0x0F) return read_vector_opcode();
    const uint8_t second = next();
    opcode_ = kTwoByteMap + second;
    if (kTwoByteForms[second] != 'e') return kTwoByteForms[second];
    next();
    return second == 0x3A ? 'B' : 'm';
  }

  // VEX and EVEX.
  char read_vector_opcode() {
    const uint8_t first = next();
    const int map = opcode_ == 0xC5 ? 1 : first & 7;
    if (opcode_ != 0xC5) take(opcode_ == 0x62 ? 2 : 1);
    opcode_ = kVectorOpcode;
    const char two_byte_form = kTwoByteForms[next()];
    if (map == 1) return two_byte_form;
    return map == 3 ? 'B' : 'm';
  }

  void read_operands(char form) {
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't' || form == 'T') read_modrm();
    const bool is_test = extension() < 2;
    if (form == 'b' || form == 'B' || (form == 't' && is_test)) {
      immediate_ = take(1);
    } else if (form == 'q' || (form == 'v' && wide())) {
      take(8);
    } else if (form == 'z' || form == 'Z' || form == 'v' || (form == 'T' && is_test)) {
      immediate_ = take(narrow_ && !wide() ? 2 : 4);
    }
  }

  void read_modrm() {
    const uint8_t modrm = next();
    const int mode = modrm >> 6;
    reg_ = extended(modrm >> 3, 4);
    if (mode == 3) {
      rm_ = extended(modrm, 1);
      return;
    }
    const bool has_sib = (modrm & 7) == kRsp;
    const uint8_t base_bits = has_sib ? next() : modrm;
    indexed_ = has_sib && extended(base_bits >> 3, 2) != kRsp;
    const bool has_base = mode != 0 || (base_bits & 7) != kRbp;
    if (has_base) base_ = extended(base_bits, 1);
    if (mode != 0 || !has_base) displacement_ = take(mode == 1 ? 1 : 4);
  }

  Register extended(int bits, int rex_bit) const { return (bits & 7) | ((rex_ & rex_bit) != 0 ? 8 : 0); }
  bool wide() const { return (rex_ & 8) != 0; }
  int extension() const { return reg_ & 7; }
  Register plain_base() const { return indexed_ ? kNoRegister : base_; }
  static Instruction clobber(Register target) { return {.operation = Operation::kSet, .target = target}; }

  Instruction classify() const {
    const auto in = [&](int first, int last) { return opcode_ >= first && opcode_ <= last; };
    if (in(0x50, 0x57)) return {.operation = Operation::kPush, .target = extended(opcode_, 1)};
    if (in(0x58, 0x5F)) return {.operation = Operation::kPop, .target = extended(opcode_, 1)};
    if (in(0xB8, 0xBF)) return clobber(extended(opcode_, 1));
    if (in(0x70, 0x7F) || in(0xE0, 0xE3) || in(0x180, 0x18F)) {
      return {.operation = Operation::kBranch, .value = immediate_};
    }
    // Arithmetic on whole registers, but for cmp.
    if (in(0x00, 0x37) && (opcode_ & 5) == 1) return clobber((opcode_ & 2) != 0 ? reg_ : rm_);
    switch (opcode_) {
      case 0x68:
      case 0x6A:
      case 0x9C:
        return {.operation = Operation::kPush};
      case 0x8F:
      case 0x9D:
        return {.operation = Operation::kPop, .target = rm_};
      case 0x81:
      case 0x83:
        return classify_immediate_arithmetic();
      case 0x89:
      case 0x8B:
      case 0x8D:
        return classify_move();
      case 0xC3:
        return {.operation = Operation::kReturn};
      case 0xC9:
        return {.operation = Operation::kLeave};
      case 0xE8:
        return {.operation = Operation::kCall};
      case 0xE9:
      case 0xEB:
        return {.operation = Operation::kJump, .value = immediate_};
      case 0xFF:
        return classify_indirect();
      default:
        return {};
    }
  }

  Instruction classify_immediate_arithmetic() const {
    constexpr int kAdd = 0;
    constexpr int kAnd = 4;
    constexpr int kSubtract = 5;
    constexpr int kCompare = 7;
    if (extension() == kCompare) return {};
    if (wide() && extension() == kAnd)
      return {.operation = Operation::kAnd, .target = rm_, .value = immediate_};
    if (!wide() || (extension() != kAdd && extension() != kSubtract) || immediate_ == INT32_MIN) {
      return clobber(rm_);
    }
    return {.operation = Operation::kSet,
            .target = rm_,
            .base = rm_,
            .value = extension() == kAdd ? immediate_ : -immediate_};
  }

  Instruction classify_move() const {
    const bool to_reg = opcode_ != 0x89;
    if (!wide()) return clobber(to_reg ? reg_ : rm_);
    if (rm_ != kNoRegister) {
      return {.operation = Operation::kSet, .target = to_reg ? reg_ : rm_, .base = to_reg ? rm_ : reg_};
    }
    const Operation access = to_reg ? Operation::kLoad : Operation::kStore;
    return {.operation = opcode_ == 0x8D ? Operation::kSet : access,
            .target = reg_,
            .base = plain_base(),
            .value = displacement_};
  }

  Instruction classify_indirect() const {
    constexpr int kCall = 2;
    constexpr int kJump = 4;
    constexpr int kPush = 6;
    if (extension() == kCall) return {.operation = Operation::kCall};
    if (extension() == kPush) return {.operation = Operation::kPush, .target = rm_};
    if (extension() != kJump) return clobber(rm_);
    if (rm_ != kNoRegister) return {.operation = Operation::kJumpRegister, .target = rm_};
    return {.operation = indexed_ ? Operation::kJumpTable : Operation::kJumpMemory};
  }

  __uint128_t bytes_;
  int length_ = 0;
  int opcode_ = 0;
  int rex_ = 0;
  bool narrow_ = false;
  bool indexed_ = false;
  Register reg_ = kNoRegister;
  Register rm_ = kNoRegister;  // When it is a register and not memory.
  Register base_ = kNoRegister;
  int32_t displacement_ = 0;
  int32_t immediate_ = 0;
};

}  // namespace

Instruction decode(uint64_t low, uint64_t high) { return Decoder(low, high).run(); }

}  // namespace belay::hotspot::cpu
