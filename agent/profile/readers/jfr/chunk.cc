#include "agent/profile/readers/jfr/chunk.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace belay::profile::jfr {
namespace {

using Encoding = Type::Encoding;

constexpr uint32_t kEventsAhead = 8;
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

std::optional<ChunkHeader> parse_header(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) return std::nullopt;
  ByteCursor in(bytes.substr(kMagic.size()));
  const uint64_t major_version = in.big_endian(4) >> 16;
  const auto next = [&] { return in.big_endian(sizeof(uint64_t)); };
  const ChunkHeader header{next(), next(), next(), next(), next(), next(), next()};
  const bool valid = bytes.size() >= kHeaderBytes && (major_version == 1 || major_version == 2);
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
  const auto is_one_varint = [](const Type::Field& field) { return !field.array && field.holds_varints(); };
  for (auto& [id, type] : types_) {
    type.flat = type.encoding == Encoding::kFields && !type.fields.empty() &&
                std::ranges::all_of(type.fields, is_one_varint);
  }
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
      if (in.ok()) type->second.pool.add({key}, {value.data(), static_cast<uint32_t>(value.size())});
    }
  }
  if (!in.ok()) damaged_bytes_ += event->size;
  return step == 0 ? std::nullopt : std::optional(offset + step);
}

bool Chunk::add_if_whole(const RawEvent& event, uint64_t offset) {
  const uint32_t* known = event_type_numbers_.find({event.type});
  uint32_t number = known != nullptr ? *known : 0;
  ByteCursor in(event.fields);
  if (number != 0) {
    if (take_value(*event_types_[number - 1].type, in).empty()) return false;
  } else {
    const auto declared = types_.find(event.type);
    if (declared == types_.end()) return false;
    const Type& type = declared->second;
    if (type.place_of("startTime") == type.fields.size() || take_value(type, in).empty()) return false;
    event_types_.push_back({&type, 0, type.place_of("stackTrace")});
    number = static_cast<uint32_t>(event_types_.size());
    event_type_numbers_.add({event.type}, number);
  }
  ++event_types_[number - 1].count;
  events_.push_back({static_cast<uint32_t>(offset), number - 1});
  return true;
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
    if (event && (event->type <= kCheckpointType || add_if_whole(*event, offset))) {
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

// To prefetch. It takes all fields before the stack for varints, and is merely wrong if they are not.
const void* Chunk::stack_entry_of(const Place& event) const {
  const auto& [type, count, place] = event_types_[event.type];
  if (place == type->fields.size()) return nullptr;
  ByteCursor in(bytes_.substr(event.offset));
  in.skip_varints(2 + place);  // The size and the type come first.
  return type->fields[place].type->pool.first_place({in.varint()});
}

void Chunk::for_each_event(const std::function<Visitor(const Type&)>& visitor_for) const {
  std::vector<Visitor> visitors;
  visitors.reserve(event_types_.size());
  for (const EventType& events : event_types_) visitors.push_back(visitor_for(*events.type));
  for (uint32_t i = 0; i < events_.size(); ++i) {
    const auto [offset, type] = events_[i];
    if (!visitors[type]) continue;
    if (i + kEventsAhead < events_.size()) __builtin_prefetch(stack_entry_of(events_[i + kEventsAhead]));
    if (const std::optional<RawEvent> event = event_at(offset))
      visitors[type](Value(*event_types_[type].type, event->fields));
  }
}

}  // namespace belay::profile::jfr
