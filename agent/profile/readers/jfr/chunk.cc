#include "agent/profile/readers/jfr/chunk.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "agent/plumbing/text.h"

namespace belay::profile::jfr {
namespace {

using Encoding = Type::Encoding;

constexpr int kDeepestNesting = 16;
constexpr auto kMetadataType = static_cast<uint64_t>(TypeId::kMetadata);
constexpr auto kCheckpointType = static_cast<uint64_t>(TypeId::kCheckpoint);

constexpr std::array<std::pair<std::string_view, Encoding>, 9> kPrimitives = {
    {{"long", Encoding::kVarint},
     {"int", Encoding::kVarint},
     {"short", Encoding::kVarint},
     {"char", Encoding::kVarint},
     {"byte", Encoding::kByte},
     {"boolean", Encoding::kByte},
     {"float", Encoding::kFloat},
     {"double", Encoding::kDouble},
     {"java.lang.String", Encoding::kString}}};

// Skips it if `out` is null. A string that is a reference to the pool gives its key.
std::optional<uint64_t> read_string(ByteCursor& in, std::string* out) {
  const auto encoding = static_cast<StringEncoding>(in.byte());
  if (encoding <= StringEncoding::kEmpty) return std::nullopt;
  const uint64_t length = in.varint();
  if (encoding == StringEncoding::kPooled) return length;
  if (encoding > StringEncoding::kLatin1) in.fail();
  if (encoding == StringEncoding::kUtf8) {
    const std::string_view bytes = in.take(length);
    if (out != nullptr) *out = bytes;
    return std::nullopt;
  }
  // Surrogates come out as in modified UTF-8, which Profile::intern joins.
  for (uint64_t i = 0; i < length && in.ok(); ++i) {
    const auto unit = static_cast<char16_t>(encoding == StringEncoding::kUtf16 ? in.varint() : in.byte());
    if (out != nullptr) append_utf8(*out, unit);
  }
  return std::nullopt;
}

void skip_field(const Type::Field& field, ByteCursor& in, int depth);

// Every value takes at least a byte, which bounds the work by the size of the input.
void skip_value(const Type& type, ByteCursor& in, int depth = 0) {
  if (type.encoding == Encoding::kVarint) {
    in.varint();
  } else if (type.encoding == Encoding::kString) {
    read_string(in, nullptr);
  } else if (type.encoding == Encoding::kFields) {
    if (type.fields.empty() || depth == kDeepestNesting) in.fail();
    for (size_t i = 0; i < type.fields.size() && in.ok(); ++i) skip_field(type.fields[i], in, depth + 1);
  } else {
    in.take(static_cast<size_t>(type.encoding));
  }
}

void skip_field(const Type::Field& field, ByteCursor& in, int depth) {
  for (uint64_t count = field.array ? in.varint() : 1; count > 0 && in.ok(); --count) {
    if (field.pooled) {
      in.varint();
    } else {
      skip_value(*field.type, in, depth);
    }
  }
}

std::string_view take_value(const Type& type, ByteCursor& in) {
  ByteCursor start = in;
  skip_value(type, in);
  return in.ok() ? start.take(start.remaining() - in.remaining()) : std::string_view();
}

Value constant(const Type& type, uint64_t key) {
  const auto found = type.pool.find(key);
  return {type, found == type.pool.end() ? std::string_view() : found->second, key};
}

Value take_element(const Type::Field& field, ByteCursor& in) {
  return field.pooled ? constant(*field.type, in.varint()) : Value(*field.type, take_value(*field.type, in));
}

// Reads the metadata's tree of elements into types.
class MetadataReader {
 public:
  MetadataReader(std::string_view fields, std::unordered_map<uint64_t, Type>& types)
      : in_(fields), types_(types) {}

  bool read() {
    for (int i = 0; i < 3; ++i) in_.varint();  // Start, duration and id.
    for (uint64_t count = in_.varint(); count > 0 && in_.ok(); --count)
      read_string(in_, &strings_.emplace_back());
    read_element(nullptr, 0);
    return in_.ok();
  }

 private:
  std::string_view next_string() {
    const uint64_t index = in_.varint();
    if (index < strings_.size()) return strings_[index];
    in_.fail();
    return {};
  }

  Type& type_with(std::string_view id_text) {
    uint64_t id = 0;
    std::from_chars(id_text.begin(), id_text.end(), id);
    types_[id].id = id;
    return types_[id];
  }

  void read_element(Type* owner, int depth) {
    if (depth == kDeepestNesting) in_.fail();
    const std::string_view kind = next_string();
    std::unordered_map<std::string_view, std::string_view> attributes;
    for (uint64_t count = in_.varint(); count > 0 && in_.ok(); --count) {
      const std::string_view key = next_string();
      attributes[key] = next_string();
    }
    if (kind == "class") {
      owner = &type_with(attributes["id"]);
      // JDK 9 and 10 have the same events under longer names.
      const std::string_view declared = attributes["name"];
      owner->name = declared.substr(declared.starts_with("com.oracle.jdk.") ? declared.find("jdk.") : 0);
      for (const auto& [name, encoding] : kPrimitives) {
        if (owner->name == name) owner->encoding = encoding;
      }
    } else if (kind == "field" && owner != nullptr) {
      owner->fields.push_back({std::string(attributes["name"]), &type_with(attributes["class"]),
                               attributes["constantPool"] == "true", attributes["dimension"] == "1"});
    }
    for (uint64_t count = in_.varint(); count > 0 && in_.ok(); --count) read_element(owner, depth + 1);
  }

  ByteCursor in_;
  std::unordered_map<uint64_t, Type>& types_;
  std::vector<std::string> strings_;
};

}  // namespace

const Type::Field* Value::seek(std::string_view field, ByteCursor& in) const {
  if (!*this) return nullptr;
  for (const Type::Field& candidate : type_->fields) {
    if (candidate.name == field) return &candidate;
    skip_field(candidate, in, 0);
  }
  return nullptr;
}

Value Value::operator[](std::string_view field) const {
  ByteCursor in(bytes_);
  const Type::Field* found = seek(field, in);
  return found == nullptr || found->array ? Value() : take_element(*found, in);
}

std::vector<Value> Value::elements(std::string_view field, size_t most) const {
  ByteCursor in(bytes_);
  const Type::Field* found = seek(field, in);
  const uint64_t count = found != nullptr && found->array ? std::min<uint64_t>(in.varint(), most) : 0;
  std::vector<Value> values;
  while (values.size() < count && in.ok()) values.push_back(take_element(*found, in));
  return values;
}

uint64_t Value::number() const {
  ByteCursor in(bytes_);
  return *this && type_->encoding == Encoding::kByte ? in.byte() : in.varint();
}

float Value::real() const {
  if (!*this || type_->encoding != Encoding::kFloat) return 0;
  return std::bit_cast<float>(static_cast<uint32_t>(ByteCursor(bytes_).big_endian(sizeof(float))));
}

std::string Value::text() const {
  Value value = *this;
  for (int depth = 0; value && depth < kDeepestNesting; ++depth) {
    if (value.type_->encoding != Encoding::kString) {
      value = value.type_->fields.empty() ? Value() : value[value.type_->fields[0].name];
      continue;
    }
    ByteCursor in(value.bytes_);
    std::string out;
    const std::optional<uint64_t> key = read_string(in, &out);
    if (!key) return out;
    value = constant(*value.type_, *key);
  }
  return {};
}

std::optional<ChunkHeader> parse_header(std::string_view bytes) {
  ByteCursor in(bytes);
  const bool marked = in.take(kMagic.size()) == kMagic;
  const uint64_t major_version = in.big_endian(4) >> 16;
  const auto next = [&] { return in.big_endian(sizeof(uint64_t)); };
  const ChunkHeader header{next(), next(), next(), next(), next(), next(), next()};
  const bool valid = marked && bytes.size() >= kHeaderBytes && (major_version == 1 || major_version == 2);
  return valid ? std::optional(header) : std::nullopt;
}

Chunk::Chunk(const ChunkHeader& header, std::string_view bytes) : bytes_(bytes) {
  read_metadata(header.metadata);
  // Where the header points beyond the end of a file that was cut short, an earlier copy may remain.
  for (uint64_t offset = kHeaderBytes; types_.empty();) {
    const std::optional<RawEvent> event = event_at(offset);
    if (!event) break;
    read_metadata(offset);
    offset += event->size;
  }
  for (std::optional<uint64_t> offset = header.last_checkpoint; offset;) offset = read_checkpoint(*offset);
  find_events();
}

std::optional<Chunk::RawEvent> Chunk::event_at(uint64_t offset) const {
  if (offset < kHeaderBytes || offset >= bytes_.size()) return std::nullopt;
  const std::string_view rest = bytes_.substr(offset);
  ByteCursor in(rest);
  const uint64_t size = in.varint();
  const uint64_t type = in.varint();
  const size_t head = rest.size() - in.remaining();
  // In a recording of an earlier release that was in progress, padding can overrun its chunk.
  const bool padding = type == kCheckpointType && in.take(5) == std::string_view("\0\0\0\0\0", 5);
  if (!in.ok() || size <= head || (size > rest.size() && !padding)) return std::nullopt;
  return RawEvent{type, std::min(size, rest.size()), rest.substr(head, size - head), padding};
}

void Chunk::read_metadata(uint64_t offset) {
  const std::optional<RawEvent> event = event_at(offset);
  if (event && event->type == kMetadataType && !MetadataReader(event->fields, types_).read()) types_.clear();
}

std::optional<uint64_t> Chunk::read_checkpoint(uint64_t offset) {
  const std::optional<RawEvent> event = event_at(offset);
  if (!event || event->type != kCheckpointType || !checkpoints_.insert(offset).second) return std::nullopt;
  ByteCursor in(event->fields);
  in.varint();  // Start.
  in.varint();  // Duration.
  const uint64_t step = in.varint();
  in.byte();  // Flags.
  for (uint64_t pools = in.varint(); pools > 0 && in.ok(); --pools) {
    const auto type = types_.find(in.varint());
    if (type == types_.end()) in.fail();
    for (uint64_t count = in.varint(); count > 0 && in.ok(); --count) {
      const uint64_t key = in.varint();
      const std::string_view value = take_value(type->second, in);
      if (in.ok()) type->second.pool.try_emplace(key, value);
    }
  }
  if (!in.ok()) damaged_bytes_ += event->size;
  return step == 0 ? std::nullopt : std::optional(offset + step);
}

bool Chunk::is_whole(const RawEvent& event) const {
  if (event.type <= kCheckpointType) return true;
  const auto type = types_.find(event.type);
  if (type == types_.end()) return false;
  const std::vector<Type::Field>& fields = type->second.fields;
  if (std::ranges::find(fields, "startTime", &Type::Field::name) == fields.end()) return false;
  ByteCursor in(event.fields);
  skip_value(type->second, in);
  return in.ok();
}

// After damage, the only places known to start an event are the checkpoints that the header leads to.
void Chunk::find_events() {
  bool after_padding = false;
  for (uint64_t offset = kHeaderBytes; offset < bytes_.size();) {
    const std::optional<RawEvent> event = event_at(offset);
    if (parse_header(bytes_.substr(offset))) {
      // A GrowingFile that was changing this chunk's size has put one with no samples here.
      const std::optional<RawEvent> rest = event ? event_at(offset + event->size) : std::nullopt;
      if (after_padding && rest && rest->padding) {
        offset += event->size;
        continue;
      }
      bytes_ = bytes_.substr(0, offset);
      return;
    }
    after_padding = event && event->padding;
    if (event && is_whole(*event)) {
      if (event->type > kCheckpointType) events_.push_back(static_cast<uint32_t>(offset));
      if (event->type == kCheckpointType) read_checkpoint(offset);
      offset += event->size;
      continue;
    }
    const auto next = checkpoints_.upper_bound(offset);
    const uint64_t resume = next == checkpoints_.end() ? bytes_.size() : *next;
    damaged_bytes_ += resume - offset;
    offset = resume;
  }
}

uint64_t Chunk::id_of(std::string_view name) const {
  const auto found =
      std::ranges::find_if(types_, [&](const auto& entry) { return entry.second.name == name; });
  return found == types_.end() ? 0 : found->first;
}

void Chunk::for_each_event(const std::function<void(const Value&)>& visit) const {
  for (const uint32_t offset : events_) {
    if (const std::optional<RawEvent> event = event_at(offset))
      visit(Value(types_.find(event->type)->second, event->fields));
  }
}

}  // namespace belay::profile::jfr
