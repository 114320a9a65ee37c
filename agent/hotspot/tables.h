#pragma once

// The tables in which HotSpot describes its own structures. They are readable as soon as libjvm is loaded.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "safety/address.h"
#include "safety/result.h"

namespace belay::hotspot {

// A loaded libjvm, in this process or another.
class Libjvm {
 public:
  virtual ~Libjvm() = default;
  virtual Address exported(const std::string& symbol) = 0;  // Zero if it has none.
  virtual uint64_t number(Address at, size_t bytes) = 0;    // Of up to eight bytes.
  // The string that the word `at` points to, for as long as the tables live. Empty for a null pointer.
  virtual std::string_view text(Address at) = 0;
};

// It needs no fault handler.
class OwnLibjvm final : public Libjvm {
 public:
  explicit OwnLibjvm(void* handle = nullptr) : handle_(handle) {}  // For dlsym.

  Address exported(const std::string& symbol) override;
  uint64_t number(Address at, size_t bytes) override;
  std::string_view text(Address at) override;

 private:
  void* handle_;
};

class Tables {
 public:
  // A field or a constant is named Type::name. Rows move between releases, so a look-up takes every name
  // that the row has had.
  using Names = std::initializer_list<std::string_view>;

  static Result<Tables> read(Libjvm& libjvm);
  static Result<Tables> read(void* libjvm);  // This process's, by a handle for dlsym.

  int java_version() const { return java_version_; }  // Zero if they do not say.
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

  int java_version_ = 0;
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
