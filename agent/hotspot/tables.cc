#include "agent/hotspot/tables.h"

#include <dlfcn.h>

#include <string>

#include "agent/plumbing/formatted.h"

namespace belay::hotspot {
namespace {

// One exported array, whose cells' offsets are exported too.
class Table {
 public:
  Table(void* libjvm, const std::string& kind, std::string& missing)
      : libjvm_(libjvm), prefix_("gHotSpotVM" + kind), missing_(missing) {}

  int64_t cell(const char* name) const { return exported(formatted("{}Entry{}Offset", prefix_, name)); }

  // A row whose name is null ends the array.
  template <typename Visit>
  void for_each(int64_t name_cell, Visit visit) const {
    const int64_t stride = exported(prefix_ + "EntryArrayStride");
    Address row(exported(prefix_ + "s"));
    if (!missing_.empty()) return;
    for (; static_value<const char*>(row + name_cell) != nullptr; row = row + stride) {
      visit(row, static_value<const char*>(row + name_cell));
    }
  }

 private:
  int64_t exported(const std::string& symbol) const {
    const auto* value = static_cast<const int64_t*>(dlsym(libjvm_, symbol.c_str()));
    if (value == nullptr && missing_.empty()) missing_ = symbol;
    return value != nullptr ? *value : 0;
  }

  void* libjvm_;
  std::string prefix_;
  std::string& missing_;
};

template <typename T>
std::optional<T> as(std::optional<uint64_t> value) {
  return value ? std::optional(static_cast<T>(*value)) : std::nullopt;
}

}  // namespace

Result<Tables> Tables::read(void* libjvm) {
  Tables tables;
  std::string missing;

  const Table fields(libjvm, "Struct", missing);
  const int64_t field_name = fields.cell("FieldName");
  const int64_t is_static = fields.cell("IsStatic");
  const int64_t offset = fields.cell("Offset");
  const int64_t address = fields.cell("Address");
  fields.for_each(fields.cell("TypeName"), [&](Address row, const char* type) {
    const bool has_address = static_value<int32_t>(row + is_static) != 0;
    (has_address ? tables.addresses_ : tables.offsets_)
        .push_back({type, static_value<const char*>(row + field_name),
                    static_value<uint64_t>(row + (has_address ? address : offset))});
  });

  const Table types(libjvm, "Type", missing);
  const int64_t size = types.cell("Size");
  types.for_each(types.cell("TypeName"), [&](Address row, const char* name) {
    tables.sizes_.push_back({{}, name, static_value<uint64_t>(row + size)});
  });

  const Table constants(libjvm, "IntConstant", missing);
  const int64_t value = constants.cell("Value");
  constants.for_each(constants.cell("Name"), [&](Address row, const char* name) {
    tables.constants_.push_back({{}, name, static_value<uint32_t>(row + value)});
  });

  if (!missing.empty()) return Error{"this is not a HotSpot JVM: it does not export " + missing};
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
