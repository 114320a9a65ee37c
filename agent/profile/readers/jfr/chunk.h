#pragma once

// Any JFR chunk, read by its own metadata. Nothing in it is trusted.

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "agent/profile/encoding/jfr_types.h"
#include "agent/profile/model/blocks.h"
#include "agent/profile/readers/jfr/value.h"

namespace belay::profile::jfr {

// Nothing unless the bytes start with a header of version 1 or 2.
std::optional<ChunkHeader> parse_header(std::string_view bytes);

class Chunk {
 public:
  struct EventType {
    const Type* type;
    uint64_t count;
    size_t stack_place;  // See Type::place_of.
  };
  using Visitor = std::function<void(const Value&)>;

  // `bytes` start with the header, and may end early or run on into the next chunk.
  Chunk(const ChunkHeader& header, std::string_view bytes);
  Chunk(const Chunk&) = delete;

  size_t size() const { return bytes_.size(); }
  size_t damaged_bytes() const { return damaged_bytes_; }
  uint64_t id_of(std::string_view name) const;  // Zero if the type is not declared.
  const std::vector<EventType>& event_types() const { return event_types_; }  // Those that have events.
  // Visits the events in order. Each type is asked once for its visitor, and is passed over if it has none.
  void for_each_event(const std::function<Visitor(const Type&)>& visitor_for) const;

 private:
  struct RawEvent {
    uint64_t type;
    size_t size;
    std::string_view fields;
    bool padding;
  };

  struct Place {
    uint32_t offset;
    uint32_t type;  // Among event_types_.
  };

  std::optional<RawEvent> event_at(uint64_t offset) const;
  bool add_if_whole(const RawEvent& event, uint64_t offset);
  void read_metadata(uint64_t offset);
  // Returns the offset of the checkpoint before it, if any.
  std::optional<uint64_t> read_checkpoint(uint64_t offset);
  void find_events();
  const void* stack_entry_of(const Place& event) const;

  std::string_view bytes_;
  std::unordered_map<uint64_t, Type> types_;
  std::set<uint64_t> checkpoints_;
  std::vector<EventType> event_types_;
  FlatMap<1, uint32_t> event_type_numbers_;  // By id: the place among those, plus one.
  Blocks<Place> events_;
  size_t damaged_bytes_ = 0;
};

}  // namespace belay::profile::jfr
