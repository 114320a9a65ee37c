#include "agent/cli/target/live_flags.h"

#include <algorithm>
#include <map>

#include "agent/profile/symbols/loaded_library.h"

namespace belay::cli {
namespace {

// Bounds every walk of a table in the other process.
constexpr uint64_t kMostRows = 8192;
constexpr uint64_t kLargestNames = 16 << 20;

// Another process's libjvm. Its file may have been replaced, so only memory is read.
class LoadedLibjvm {
 public:
  LoadedLibjvm(Descriptor mem, uint64_t base) : memory_(profile::ElfBytes::of_memory(std::move(mem))) {
    const profile::SymbolTablePlace table = find_exports(memory_, {.load_bias = base, .header = base});
    const std::string names = memory_.text(table.names, std::min(table.names_size, kLargestNames));
    memory_.for_each_row<Elf64_Sym>(table.symbols, table.count, [&](const Elf64_Sym& symbol) {
      if (symbol.st_name < names.size()) exports_[&names[symbol.st_name]] = base + symbol.st_value;
    });
  }

  // What cannot be read is zero, which ends every table.
  template <typename T = uint64_t>
  T at(uint64_t address) const {
    return memory_.read_as<T>(address).value_or(0);
  }
  std::string text_at(uint64_t pointer) const { return memory_.name_at(at(pointer)); }

  // One column of the row for the flag type (and one of its fields) in gHotSpotVMStructs or gHotSpotVMTypes.
  uint64_t describe_flags(std::string_view kind, std::string_view field, std::string_view column) {
    const auto variable = [&](std::string_view ending) {
      return at(exports_[formatted("gHotSpotVM{}{}", kind, ending)]);
    };
    const uint64_t stride = variable("EntryArrayStride");
    const uint64_t type_at = variable("EntryTypeNameOffset");
    const uint64_t field_at = variable("EntryFieldNameOffset");
    for (uint64_t i = 0, row = variable("s"); i < kMostRows; ++i, row += stride) {
      const std::string type = text_at(row + type_at);
      if (type.empty()) break;
      if ((type == "JVMFlag" || type == "Flag") && (field.empty() || text_at(row + field_at) == field))
        return at(row + variable(formatted("Entry{}Offset", column)));
    }
    return 0;
  }

 private:
  profile::ElfBytes memory_;
  std::map<std::string, uint64_t> exports_;  // Their addresses.
};

}  // namespace

std::optional<bool> read_live_flag(const Process& jvm, std::string_view name) {
  const std::vector<FileMapping> files = jvm.mapped_files();
  const auto libjvm = std::ranges::find_if(
      files, [](const FileMapping& file) { return file.offset == 0 && file.path.ends_with("/libjvm.so"); });
  Descriptor mem = jvm.open_entry("mem", O_RDONLY);
  if (libjvm == files.end() || !mem) return std::nullopt;
  LoadedLibjvm loaded(std::move(mem), libjvm->range.begin.value());
  const uint64_t count = loaded.at(loaded.describe_flags("Struct", "numFlags", "Address"));
  const uint64_t name_at = loaded.describe_flags("Struct", "_name", "Offset");
  const uint64_t value_at = loaded.describe_flags("Struct", "_addr", "Offset");
  const uint64_t size = loaded.describe_flags("Type", "", "Size");
  uint64_t flag = loaded.at(loaded.describe_flags("Struct", "flags", "Address"));
  for (uint64_t i = 0; i < std::min(count, kMostRows); ++i, flag += size) {
    if (loaded.text_at(flag + name_at) == name) return loaded.at<uint8_t>(loaded.at(flag + value_at)) != 0;
  }
  return std::nullopt;
}

}  // namespace belay::cli
