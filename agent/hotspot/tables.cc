#include "agent/hotspot/tables.h"

#include <dlfcn.h>

#include <cstring>
#include <string>

#include "agent/plumbing/formatted.h"

namespace belay::hotspot {
namespace {

// One exported array, whose cells' offsets are exported too.
class Table {
 public:
  Table(Libjvm& libjvm, const std::string& kind, std::string& missing)
      : libjvm_(libjvm), prefix_("gHotSpotVM" + kind), missing_(missing) {}

  int64_t cell(const char* name) const { return exported(formatted("{}Entry{}Offset", prefix_, name)); }

  // A row with no name ends the array.
  template <typename Visit>
  void for_each(int64_t name_cell, Visit visit) const {
    constexpr int kMostRows = 8192;
    const int64_t stride = exported(prefix_ + "EntryArrayStride");
    Address row(exported(prefix_ + "s"));
    for (int count = 0; count < kMostRows && missing_.empty(); ++count, row = row + stride) {
      const std::string_view name = libjvm_.text(row + name_cell);
      if (name.empty()) break;
      visit(row, name);
    }
  }

 private:
  int64_t exported(const std::string& symbol) const {
    const Address value = libjvm_.exported(symbol);
    if (!value && missing_.empty()) missing_ = symbol;
    return value ? static_cast<int64_t>(libjvm_.number(value, sizeof(int64_t))) : 0;
  }

  Libjvm& libjvm_;
  std::string prefix_;
  std::string& missing_;
};

template <typename T>
std::optional<T> as(std::optional<uint64_t> value) {
  return value ? std::optional(static_cast<T>(*value)) : std::nullopt;
}

}  // namespace

Address OwnLibjvm::exported(const std::string& symbol) { return Address::of(dlsym(handle_, symbol.c_str())); }

uint64_t OwnLibjvm::number(Address at, size_t bytes) {
  uint64_t value = 0;
  std::memcpy(&value, &static_value<char>(at), bytes);
  return value;
}

std::string_view OwnLibjvm::text(Address at) {
  const char* text = static_value<const char*>(at);
  return text != nullptr ? text : "";
}

Result<Tables> Tables::read(void* libjvm) {
  OwnLibjvm own(libjvm);
  return read(own);
}

Result<Tables> Tables::read(Libjvm& libjvm) {
  Tables tables;
  std::string missing;

  const Table fields(libjvm, "Struct", missing);
  const int64_t field_name = fields.cell("FieldName");
  const int64_t is_static = fields.cell("IsStatic");
  const int64_t offset = fields.cell("Offset");
  const int64_t address = fields.cell("Address");
  fields.for_each(fields.cell("TypeName"), [&](Address row, std::string_view type) {
    const bool has_address = libjvm.number(row + is_static, sizeof(int32_t)) != 0;
    (has_address ? tables.addresses_ : tables.offsets_)
        .push_back({type, libjvm.text(row + field_name),
                    libjvm.number(row + (has_address ? address : offset), sizeof(uint64_t))});
  });

  const Table types(libjvm, "Type", missing);
  const int64_t size = types.cell("Size");
  types.for_each(types.cell("TypeName"), [&](Address row, std::string_view name) {
    tables.sizes_.push_back({{}, name, libjvm.number(row + size, sizeof(uint64_t))});
  });

  const Table constants(libjvm, "IntConstant", missing);
  const int64_t value = constants.cell("Value");
  constants.for_each(constants.cell("Name"), [&](Address row, std::string_view name) {
    tables.constants_.push_back({{}, name, libjvm.number(row + value, sizeof(uint32_t))});
  });

  if (!missing.empty()) return Error{"this is not a HotSpot JVM: it does not export " + missing};
  if (const auto major = tables.address({"Abstract_VM_Version::_vm_major_version"})) {
    // JDK 8 calls itself HotSpot 25.
    const bool is_8 = !tables.address({"Abstract_VM_Version::_vm_security_version"});
    tables.java_version_ = is_8 ? 8 : static_cast<int>(libjvm.number(*major, sizeof(int32_t)));
  }
  return tables;
}

std::optional<uint64_t> Tables::find(const std::vector<Row>& rows, Names names) {
  constexpr size_t kSeparatorSize = 2;
  for (const std::string_view name : names) {
    for (const Row& row : rows) {
      const size_t size = row.name.size() + (row.type.empty() ? 0 : row.type.size() + kSeparatorSize);
      if (name.size() == size && name.ends_with(row.name) && name.starts_with(row.type)) return row.value;
    }
  }
  return std::nullopt;
}

std::optional<int> Tables::offset(Names names) const { return as<int>(find(offsets_, names)); }
std::optional<Address> Tables::address(Names names) const { return as<Address>(find(addresses_, names)); }
std::optional<int> Tables::size(Names types) const { return as<int>(find(sizes_, types)); }
std::optional<int> Tables::constant(Names names) const { return as<int>(find(constants_, names)); }

Address Tables::heap_field(Names names) const {
  const auto heap = address({"Universe::_collectedHeap"});
  const auto field = offset(names);
  return heap && field ? static_value<Address>(*heap) + *field : Address();
}

}  // namespace belay::hotspot
