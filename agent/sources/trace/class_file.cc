#include "agent/sources/trace/class_file.h"

#include <array>

namespace belay::sources::bytecode {

ConstantPool::ConstantPool(ByteCursor& in) : entries_(1) {
  // By tag. Zero for one that does not exist.
  constexpr std::array<uint8_t, 21> kSizes = {0, 2, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};
  const size_t count = take_u2(in);
  while (entries_.size() < count && in.ok()) {
    ByteCursor ahead = in;
    const uint8_t tag = ahead.byte();
    if (tag >= kSizes.size() || kSizes[tag] == 0) break;
    entries_.push_back(in.take(1 + kSizes[tag] + (tag == kUtf8 ? take_u2(ahead) : 0)));
    if (tag == kLong || tag == kDouble) entries_.emplace_back();
  }
  if (entries_.size() != count) in.fail();
}

std::string_view ConstantPool::text(size_t index) const {
  return index < entries_.size() && entries_[index].starts_with(kUtf8) ? entries_[index].substr(3) : "";
}

uint16_t ConstantPool::link(size_t index, Tag tag, size_t nth) const {
  if (index >= entries_.size() || !entries_[index].starts_with(tag)) return 0;
  ByteCursor in(entries_[index].substr(1 + (2 * nth)));
  return take_u2(in);
}

std::string_view ConstantPool::class_name(size_t index) const { return text(link(index, kClass, 0)); }

std::string_view ConstantPool::method_name(size_t index) const {
  return text(link(link(index, kMethodref, 1), kNameAndType, 0));
}

uint16_t ConstantPool::add(Tag tag, const std::string& contents) {
  const auto [entry, is_new] =
      added_.try_emplace(static_cast<char>(tag) + contents, entries_.size() + added_.size());
  if (is_new) added_bytes_ += entry->first;
  return entry->second;
}

uint16_t ConstantPool::add_text(std::string_view text) { return add(kUtf8, u2(text.size()).append(text)); }

uint16_t ConstantPool::add_class(std::string_view name) { return add(kClass, u2(add_text(name))); }

uint16_t ConstantPool::add_method(std::string_view owner, std::string_view name,
                                  std::string_view descriptor) {
  const std::string of_class = u2(add_class(owner));
  const std::string of_name = u2(add_text(name));
  return add(kMethodref, of_class + u2(add(kNameAndType, of_name + u2(add_text(descriptor)))));
}

std::string ConstantPool::bytes() const {
  std::string out = u2(entries_.size() + added_.size());
  for (const std::string_view entry : entries_) out += entry;
  return out + added_bytes_;
}

std::vector<Attribute> take_attributes(ByteCursor& in) {
  std::vector<Attribute> attributes;
  for (size_t left = take_u2(in); left > 0 && in.ok(); --left)
    attributes.push_back({take_u2(in), in.take(in.big_endian(4))});
  return attributes;
}

std::optional<ClassFile> ClassFile::parse(std::string_view bytes) {
  ByteCursor in(bytes);
  if (in.big_endian(4) != 0xCAFEBABE) return std::nullopt;
  take_u2(in);
  ClassFile file{.version = take_u2(in), .pool = ConstantPool(in)};
  file.after_pool = bytes.substr(bytes.size() - in.remaining());
  take_u2(in);
  file.this_class = take_u2(in);
  take_u2(in);
  in.take(2 * size_t{take_u2(in)});  // Interfaces.
  for (size_t fields = take_u2(in); fields > 0 && in.ok(); --fields) {
    in.take(6);
    take_attributes(in);
  }
  for (size_t left = take_u2(in); left > 0 && in.ok(); --left) {
    Method method{
        .flags = take_u2(in), .name = file.pool.text(take_u2(in)), .descriptor = file.pool.text(take_u2(in))};
    for (const auto& [name, contents] : take_attributes(in)) {
      if (file.pool.text(name) == "Code") method.code = contents;
      if (file.pool.text(name) == "RuntimeVisibleAnnotations") method.annotations = contents;
    }
    file.methods.push_back(method);
  }
  return in.ok() && !file.name().empty() ? std::optional(std::move(file)) : std::nullopt;
}

bool ClassFile::is_marked(const Method& method, std::string_view end_of_type) const {
  ByteCursor in(method.annotations);
  for (size_t left = take_u2(in); left > 0 && in.ok(); --left) {
    if (pool.text(take_u2(in)).ends_with(end_of_type)) return true;
    if (take_u2(in) != 0) break;
  }
  return false;
}

}  // namespace belay::sources::bytecode
