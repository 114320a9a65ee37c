// HotSpot's tables, a row to a line: a letter for its kind, a name and a number. This program exports them as
// libjvm does. A static field's number is its value.

#include <dlfcn.h>

#include <array>
#include <cstddef>
#include <deque>
#include <sstream>
#include <vector>

#include "agent/hotspot/layout.h"
#include "agent/hotspot/tables.h"
#include "fuzz/target.h"
#include "safety/standalone_fault_handler.h"

struct [[gnu::visibility("default")]] Row {
  const char* name;
  const char* field;
  int64_t is_static;
  int64_t value;
};

// NOLINTBEGIN(readability-identifier-naming,cppcoreguidelines-avoid-non-const-global-variables)
#pragma GCC visibility push(default)
const Row* gHotSpotVMStructs;
const Row* gHotSpotVMTypes;
const Row* gHotSpotVMIntConstants;
int64_t gHotSpotVMStructEntryArrayStride = sizeof(Row);
int64_t gHotSpotVMStructEntryTypeNameOffset = offsetof(Row, name);
int64_t gHotSpotVMStructEntryFieldNameOffset = offsetof(Row, field);
int64_t gHotSpotVMStructEntryIsStaticOffset = offsetof(Row, is_static);
int64_t gHotSpotVMStructEntryOffsetOffset = offsetof(Row, value);
int64_t gHotSpotVMStructEntryAddressOffset = offsetof(Row, value);
int64_t gHotSpotVMTypeEntryArrayStride = sizeof(Row);
int64_t gHotSpotVMTypeEntryTypeNameOffset = offsetof(Row, name);
int64_t gHotSpotVMTypeEntrySizeOffset = offsetof(Row, value);
int64_t gHotSpotVMIntConstantEntryArrayStride = sizeof(Row);
int64_t gHotSpotVMIntConstantEntryNameOffset = offsetof(Row, name);
int64_t gHotSpotVMIntConstantEntryValueOffset = offsetof(Row, value);
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming,cppcoreguidelines-avoid-non-const-global-variables)

void belay::fuzz::fuzz(std::string_view input) {
  // A static field whose number is 1 points at this, in which every word points back at the start.
  static std::array<uintptr_t, 512> loop;
  loop.fill(Address::of(loop.data()).value());
  install_standalone_fault_handler();

  std::deque<std::string> names;
  std::deque<uint64_t> statics;
  std::vector<Row> fields;
  std::vector<Row> types;
  std::vector<Row> constants;
  std::istringstream lines{std::string(input)};
  char kind = 0;
  std::string name;
  for (uint16_t number = 0; lines >> kind >> name >> number;) {
    const size_t colons = std::min(name.rfind("::"), name.size());
    const bool is_field = kind == 'f' || kind == 's';
    Row row{.name = names.emplace_back(is_field ? name.substr(0, colons) : name).c_str(),
            .field = names.emplace_back(name.substr(std::min(colons + 2, name.size()))).c_str(),
            .is_static = kind == 's' ? 1 : 0,
            .value = number};
    if (kind == 's')
      row.value = reinterpret_cast<int64_t>(&statics.emplace_back(number == 1 ? loop[0] : number));
    // The flags are read before there is a fault handler, so their rows are trusted.
    if (name.find("Flag::") == std::string::npos)
      (is_field ? fields : kind == 't' ? types : constants).push_back(row);
  }
  for (std::vector<Row>* rows : {&fields, &types, &constants}) rows->push_back({});
  gHotSpotVMStructs = fields.data();
  gHotSpotVMTypes = types.data();
  gHotSpotVMIntConstants = constants.data();

  const auto tables = hotspot::Tables::read(RTLD_DEFAULT);
  require(static_cast<bool>(tables), "the tables are found");
  // A row with no name ends its table, and a name that begins with a zero byte is none.
  if (const Row& first = types.front(); first.name != nullptr && *first.name != '\0')
    require(tables->size({first.name}) == first.value, "a row is found by its name");
  const auto layout = hotspot::read_layout(*tables);
  require(layout || !layout.error().message.empty(), "a refusal gives a reason");
}
