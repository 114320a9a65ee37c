#include "agent/cli/target/live_tables.h"

#include <algorithm>
#include <deque>
#include <map>
#include <memory>

#include "agent/hotspot/flags.h"
#include "agent/hotspot/layout.h"
#include "agent/profile/symbols/loaded_library.h"

namespace belay::cli {
namespace {

// Its file may have been replaced, so only memory is read. What cannot be read is zero, which ends every
// table.
class LoadedLibjvm final : public hotspot::Libjvm {
 public:
  static std::unique_ptr<LoadedLibjvm> of(const Process& jvm) {
    const std::vector<FileMapping> files = jvm.mapped_files();
    const auto libjvm = std::ranges::find_if(
        files, [](const FileMapping& file) { return file.offset == 0 && file.path.ends_with("/libjvm.so"); });
    Descriptor mem = jvm.open_entry("mem", O_RDONLY);
    if (libjvm == files.end() || !mem) return nullptr;
    return std::make_unique<LoadedLibjvm>(std::move(mem), libjvm->range.begin.value());
  }

  LoadedLibjvm(Descriptor mem, uint64_t base) : memory_(profile::ElfBytes::of_memory(std::move(mem))) {
    constexpr uint64_t kLargestNames = 16 << 20;
    const profile::SymbolTablePlace table = find_exports(memory_, {.load_bias = base, .header = base});
    const std::string names = memory_.text(table.names, std::min(table.names_size, kLargestNames));
    memory_.for_each_row<Elf64_Sym>(table.symbols, table.count, [&](const Elf64_Sym& symbol) {
      if (symbol.st_name < names.size()) exports_[&names[symbol.st_name]] = Address(base + symbol.st_value);
    });
  }

  Address exported(const std::string& symbol) override { return exports_[symbol]; }
  uint64_t number(Address at, size_t bytes) override {
    const std::string found = memory_.text(at.value(), bytes);
    uint64_t value = 0;
    found.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  std::string_view text(Address at) override {
    return texts_.emplace_back(memory_.name_at(number(at, kWordSize)));
  }

 private:
  profile::ElfBytes memory_;
  std::map<std::string, Address> exports_;
  std::deque<std::string> texts_;
};

}  // namespace

std::optional<bool> read_live_flag(const Process& jvm, std::string_view name) {
  const auto libjvm = LoadedLibjvm::of(jvm);
  if (libjvm == nullptr) return std::nullopt;
  const Result<hotspot::Tables> tables = hotspot::Tables::read(*libjvm);
  const auto flag = tables ? find_flag(*libjvm, *tables, name) : std::nullopt;
  return flag ? std::optional(libjvm->number(flag->value, sizeof(bool)) != 0) : std::nullopt;
}

std::optional<Result<int>> check_live_layout(const Process& jvm) {
  const auto libjvm = LoadedLibjvm::of(jvm);
  if (libjvm == nullptr) return std::nullopt;
  const Result<hotspot::Tables> tables = hotspot::Tables::read(*libjvm);
  if (!tables) return tables.error();
  if (const Status complete = check_layout(*tables); !complete) return complete.error();
  return tables->java_version();
}

}  // namespace belay::cli
