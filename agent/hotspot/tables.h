#pragma once

// The tables in which HotSpot describes its own structures. They are readable as soon as libjvm is loaded.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "safety/address.h"
#include "safety/result.h"

namespace belay::hotspot {

class Tables {
 public:
  // A field or a constant is named Type::name. Rows move between releases, so a look-up takes every name
  // that the row has had.
  using Names = std::initializer_list<std::string_view>;

  static Result<Tables> read(void* libjvm);

  std::optional<int> offset(Names names) const;
  std::optional<Address> address(Names names) const;  // Of a static field.
  std::optional<int> size(Names types) const;
  std::optional<int> constant(Names names) const;
  Address heap_field(Names names) const;  // In the CollectedHeap, once the VM has started. Zero if absent.

 private:
  struct Row {
    std::string_view type;  // Empty but for fields.
    std::string_view name;
    uint64_t value;
  };

  static std::optional<uint64_t> find(const std::vector<Row>& rows, Names names);

  std::vector<Row> offsets_;
  std::vector<Row> addresses_;
  std::vector<Row> sizes_;
  std::vector<Row> constants_;
};

// Reads memory that the tables point at, which lives as long as libjvm. It needs no fault handler.
template <typename T>
T& static_value(Address address) {
  return *reinterpret_cast<T*>(address.value());
}

}  // namespace belay::hotspot
