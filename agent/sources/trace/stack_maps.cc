#include "agent/sources/trace/stack_maps.h"

#include <algorithm>

namespace belay::sources::bytecode {
namespace {

using Types = std::vector<VerifiedType>;

constexpr size_t kMostTypesInMaps = size_t{1} << 19;
constexpr uint8_t kSameWithItem = 64;
constexpr uint8_t kFirstReservedKind = 128;
constexpr uint8_t kFarWithItem = 247;
constexpr uint8_t kFarSame = 251;  // Those just below drop locals, and those just above add some.
constexpr uint8_t kFullFrame = 255;

void take_types(ByteCursor& in, size_t count, Types& types) {
  for (; count > 0 && in.ok(); --count) {
    const auto tag = static_cast<VerifiedType::Tag>(in.byte());
    if (tag > VerifiedType::kUninitialized) in.fail();
    types.push_back({tag, tag >= VerifiedType::kObject ? take_u2(in) : uint16_t{0}});
  }
}

std::string bytes_of_types(const Types& types) {
  std::string out = u2(types.size());
  for (const auto& [tag, operand] : types)
    out.append(1, static_cast<char>(tag)).append(tag >= VerifiedType::kObject ? u2(operand) : "");
  return out;
}

std::optional<Types> locals_at_entry(ClassFile& file, const Method& method) {
  using enum VerifiedType::Tag;
  Types locals;
  if ((method.flags & Method::kStatic) == 0)
    locals.push_back({method.name == "<init>" ? kUninitializedThis : kObject, file.this_class});
  if (!method.descriptor.starts_with('(')) return std::nullopt;
  for (std::string_view rest = method.descriptor.substr(1); !rest.starts_with(')');) {
    const size_t element = rest.find_first_not_of('[');
    const size_t last = element < rest.size() && rest[element] == 'L' ? rest.find(';') : element;
    if (last >= rest.size()) return std::nullopt;
    const std::string_view type = rest.substr(0, last + 1);
    rest.remove_prefix(type.size());
    if (type.size() > 1) {
      locals.push_back({kObject, file.pool.add_class(element == 0 ? type.substr(1, last - 1) : type)});
    } else {
      locals.push_back({type == "J" ? kLong : type == "D" ? kDouble : type == "F" ? kFloat : kInt});
    }
  }
  return locals;
}

}  // namespace

std::optional<std::vector<StackMap>> read_stack_maps(std::string_view table, ClassFile& file,
                                                     const Method& method) {
  std::vector<StackMap> frames;
  std::optional<Types> locals = locals_at_entry(file, method);
  if (!locals) return std::nullopt;
  if (table.empty()) return frames;
  ByteCursor in(table);
  size_t types = 0;
  for (size_t left = take_u2(in); left > 0 && in.ok(); --left) {
    const uint8_t kind = in.byte();
    if (kind >= kFirstReservedKind && kind < kFarWithItem) return std::nullopt;
    const size_t distance = kind < kFirstReservedKind ? kind % kSameWithItem : take_u2(in);
    StackMap frame{.offset = frames.empty() ? distance : frames.back().offset + distance + 1};
    if (kind == kFullFrame) {
      locals->clear();
      take_types(in, take_u2(in), *locals);
      take_types(in, take_u2(in), frame.stack);
    } else if (kind > kFarSame) {
      take_types(in, kind - kFarSame, *locals);
    } else if (kind > kFarWithItem) {
      const size_t dropped = kFarSame - kind;
      if (dropped > locals->size()) return std::nullopt;
      locals->resize(locals->size() - dropped);
    } else if (kind >= kSameWithItem) {
      take_types(in, 1, frame.stack);
    }
    frame.locals = *locals;
    types += locals->size();
    if (types > kMostTypesInMaps) return std::nullopt;
    frames.push_back(std::move(frame));
  }
  return in.ok() && in.remaining() == 0 ? std::optional(std::move(frames)) : std::nullopt;
}

std::optional<std::string> write_stack_maps(std::span<const StackMap> frames, size_t slot) {
  if (frames.size() * slot > kMostTypesInMaps) return std::nullopt;
  std::string out = u2(frames.size());
  size_t next = 0;
  for (const StackMap& frame : frames) {
    Types locals = frame.locals;
    const size_t used = locals.size() + std::ranges::count_if(locals, [](const VerifiedType& type) {
                          return type.tag == VerifiedType::kLong || type.tag == VerifiedType::kDouble;
                        });
    if (used > slot) return std::nullopt;
    locals.resize(locals.size() + slot - used);
    locals.push_back({VerifiedType::kLong});
    out += static_cast<char>(kFullFrame) + u2(frame.offset - next) + bytes_of_types(locals) +
           bytes_of_types(frame.stack);
    next = frame.offset + 1;
  }
  return out;
}

}  // namespace belay::sources::bytecode
