#include "agent/sources/trace/timed_code.h"

#include <algorithm>
#include <utility>

#include "agent/sources/trace/instructions.h"
#include "agent/sources/trace/stack_maps.h"

namespace belay::sources::bytecode {
namespace {

constexpr size_t kLargestCompiledCode = 8000;  // HotSpot's HugeMethodLimit.

std::string with_opcode(Opcode opcode, const std::string& operands = {}) {
  return static_cast<char>(opcode) + operands;
}

// So that every switch keeps its own padding.
std::string in_whole_words(std::string code) { return code.append(-code.size() % 4, kNop); }

bool lacks_this(const StackMap& frame) {
  return !frame.locals.empty() && frame.locals[0].tag == VerifiedType::kUninitializedThis;
}

bool mentions_unfinished_this(const StackMap& frame) {
  const auto in = [](const std::vector<VerifiedType>& types) {
    return std::ranges::count(types, VerifiedType::kUninitializedThis, &VerifiedType::tag) != 0;
  };
  return in(frame.locals) || in(frame.stack);
}

class CodeTimer {
 public:
  CodeTimer(ClassFile& file, const Method& method, uint16_t id) : file_(file), method_(method) {
    ByteCursor in(method.code);
    max_stack_ = take_u2(in);
    slot_ = take_u2(in);
    old_code_ = in.take(in.big_endian(4));
    old_handlers_ = in.take(8 * size_t{take_u2(in)});
    attributes_ = take_attributes(in);
    malformed_ = !in.ok() || in.remaining() != 0 || old_code_.empty() || old_code_.size() > UINT16_MAX;

    const auto on_token = [&](Opcode opcode) {
      return slot_ > UINT8_MAX ? with_opcode(kWide, with_opcode(opcode, u2(slot_)))
                               : with_opcode(opcode, {static_cast<char>(slot_)});
    };
    const auto call = [&](std::string_view name, std::string_view descriptor) {
      return with_opcode(kSipush, u2(id)) +
             with_opcode(kInvokestatic, u2(file.pool.add_method(kProbeClass, name, descriptor)));
    };
    code_ = in_whole_words(call("enter", "(I)J") + on_token(kLstore));
    exit_ = in_whole_words(on_token(kLload) + call("exit", "(JI)V"));
  }

  Result<std::string> rewrite() {
    if (!malformed_) copy_code();
    if (!malformed_) read_frames();
    if (!malformed_) catch_everything();
    const std::string attributes = malformed_ ? "" : moved_attributes();
    if (malformed_) return Error{"has code that Belay cannot read"};
    if (too_far_ || std::max({code_.size(), max_stack_ + 4, slot_ + 2, handlers_.size() / 8}) > UINT16_MAX)
      return Error{"is too large"};
    if (old_code_.size() <= kLargestCompiledCode && code_.size() > kLargestCompiledCode)
      return Error{"would become too large for the JIT to compile"};
    return u2(max_stack_ + 4) + u2(slot_ + 2) + u4(code_.size()) + code_ + u2(handlers_.size() / 8) +
           handlers_ + attributes;
  }

 private:
  // What referred to a return now refers to the call before it.
  size_t moved(size_t offset) {
    const size_t now = offset < moved_.size() ? moved_[offset] : 0;
    malformed_ |= now == 0;
    return now;
  }

  void copy_code() {
    moved_.resize(old_code_.size() + 1);
    for (size_t offset = 0; offset < old_code_.size(); offset += instructions_.back().bytes.size()) {
      std::optional<Instruction> next = instruction_at(old_code_, offset);
      malformed_ = !next;
      if (malformed_) return;
      moved_[offset] = code_.size();
      code_.append(next->returns() ? exit_ : "").append(next->bytes);
      instructions_.push_back(*std::move(next));
    }
    moved_.back() = code_.size();
    for (const Instruction& instruction : instructions_) {
      for (const auto& [at, size, old_distance] : instruction.jumps) {
        const size_t from = moved(instruction.offset);
        const size_t to = moved(instruction.offset + old_distance);
        const auto distance = static_cast<int64_t>(to - from);
        malformed_ |= to == code_.size();
        too_far_ |= size == 2 && distance != static_cast<int16_t>(distance);
        code_.replace(from + at, size, size == 2 ? u2(distance) : u4(distance));
      }
    }
    for (ByteCursor in(old_handlers_); in.remaining() > 0;) {
      for (int offsets = 0; offsets < 3; ++offsets) handlers_ += u2(moved(take_u2(in)));
      handlers_ += in.take(2);
    }
  }

  void read_frames() {
    const auto table = std::ranges::find_if(
        attributes_, [&](const Attribute& one) { return file_.pool.text(one.name) == "StackMapTable"; });
    if (!file_.has_stack_maps()) return;
    std::optional<std::vector<StackMap>> frames =
        read_stack_maps(table == attributes_.end() ? "" : table->contents, file_, method_);
    malformed_ = !frames;
    if (frames) frames_ = *std::move(frames);
    for (StackMap& frame : frames_) {
      malformed_ |= frame.offset >= old_code_.size();
      frame.offset = moved(frame.offset);
      for (std::vector<VerifiedType>* types : {&frame.locals, &frame.stack}) {
        for (auto& [tag, operand] : *types) {
          if (tag == VerifiedType::kUninitialized) operand = static_cast<uint16_t>(moved(operand));
        }
      }
    }
  }

  // A constructor's call of super() or this(). Null unless it has just one.
  const Instruction* only_chained_call() const {
    const Instruction* found = nullptr;
    size_t unfinished = 0;
    for (const Instruction& instruction : instructions_) {
      if (instruction.opcode() == kNew) ++unfinished;
      ByteCursor operand(instruction.bytes.substr(1));
      if (instruction.opcode() != kInvokespecial || file_.pool.method_name(take_u2(operand)) != "<init>")
        continue;
      if (unfinished > 0) {
        --unfinished;
      } else if (std::exchange(found, &instruction) != nullptr) {
        return nullptr;
      }
    }
    return unfinished == 0 ? found : nullptr;
  }

  // The verifier lets no handler cover a constructor's chained call, or code on both sides of it. Where the
  // sides cannot be told apart, only returns are timed.
  void catch_everything() {
    const size_t end = code_.size();
    if (method_.name != "<init>") return catch_between(moved(0), end, {});
    const Instruction* call = only_chained_call();
    if (call == nullptr) return;
    const size_t at = moved(call->offset);
    bool before = file_.has_stack_maps() &&
                  std::ranges::none_of(instructions_.data(), call, &Instruction::may_replace_this);
    for (const StackMap& frame : frames_) {
      if (frame.offset > at && mentions_unfinished_this(frame)) return;
      if (frame.offset <= at && !lacks_this(frame)) before = false;
    }
    if (before) catch_between(moved(0), at, {{VerifiedType::kUninitializedThis}});
    catch_between(at + call->bytes.size(), end, {});
  }

  void catch_between(size_t from, size_t to, const std::vector<VerifiedType>& locals) {
    if (from == to) return;
    handlers_ += u2(from) + u2(to) + u2(code_.size()) + u2(0);
    frames_.push_back(
        {code_.size(), locals, {{VerifiedType::kObject, file_.pool.add_class("java/lang/Throwable")}}});
    code_ += exit_ + with_opcode(kAthrow);
  }

  // A row begins with an offset, and a variable's goes on with a length. What began at zero still does.
  std::string moved_table(std::string_view table, bool of_variables) {
    const auto nearest = [&](size_t offset) {
      while (offset < old_code_.size() && moved_[offset] == 0) ++offset;
      return offset == 0 ? 0 : moved(offset);
    };
    ByteCursor in(table);
    std::string out(in.take(2));
    while (in.remaining() > 0) {
      const size_t start = take_u2(in);
      out += u2(nearest(start));
      if (of_variables) out += u2(nearest(start + take_u2(in)) - nearest(start));
      out += in.take(of_variables ? 6 : 2);
    }
    malformed_ |= !in.ok();
    return out;
  }

  // The others may hold offsets too, and the JVM does not read them.
  std::string moved_attributes() {
    std::string out;
    size_t count = 0;
    const auto add = [&](uint16_t name, const std::string& contents) {
      out += u2(name) + u4(contents.size()) + contents;
      ++count;
    };
    for (const auto& [name, contents] : attributes_) {
      const std::string_view kind = file_.pool.text(name);
      if (kind == "LineNumberTable") add(name, moved_table(contents, false));
      if (kind == "LocalVariableTable" || kind == "LocalVariableTypeTable")
        add(name, moved_table(contents, true));
    }
    if (file_.has_stack_maps() && !frames_.empty()) {
      const std::optional<std::string> table = write_stack_maps(frames_, slot_);
      malformed_ |= !table;
      add(file_.pool.add_text("StackMapTable"), table.value_or(""));
    }
    return u2(count) + out;
  }

  ClassFile& file_;
  const Method& method_;
  size_t max_stack_;
  size_t slot_;  // The token's, after all the method's own.
  std::string_view old_code_;
  std::string_view old_handlers_;
  std::vector<Attribute> attributes_;
  std::vector<Instruction> instructions_;
  std::vector<size_t> moved_;  // By old offset. Zero inside an instruction.
  std::string exit_;
  std::string code_;
  std::string handlers_;
  std::vector<StackMap> frames_;
  bool malformed_;
  bool too_far_ = false;
};

}  // namespace

Result<std::string> timed_code(ClassFile& file, const Method& method, uint16_t id) {
  return CodeTimer(file, method, id).rewrite();
}

}  // namespace belay::sources::bytecode
