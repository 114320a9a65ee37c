#include "agent/profile/symbols.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "agent/profile/symbols/elf_table.h"
#include "agent/profile/symbols/kernel_symbols.h"

namespace belay::profile {
namespace {

constexpr size_t kMostModules = 64;

// Of several names for one function, the public one: read, and not __libc_read.
bool is_better_name(const std::string& name, const std::string& other) {
  return other.empty() || (!name.empty() && std::tuple(name.find_first_not_of('_'), name.size()) <
                                                std::tuple(other.find_first_not_of('_'), other.size()));
}

}  // namespace

struct Symbols::Entry {
  struct Range {
    uint32_t address;
    uint32_t size;
    uint32_t name;
  };

  Entry(Module loaded, Source source) : module(std::move(loaded)), table(ElfTable::open(module, source)) {
    if (!table) return;
    table->for_each_function([&](const ElfTable::Entry& symbol) {
      if (symbol.address > UINT32_MAX || symbol.size > UINT32_MAX || symbol.size == 0) return;
      ranges.push_back(
          {static_cast<uint32_t>(symbol.address), static_cast<uint32_t>(symbol.size), symbol.name});
    });
    ranges.shrink_to_fit();
    std::ranges::sort(ranges, {}, &Range::address);
  }

  std::optional<std::string> function_at(uint64_t address) const {
    constexpr int kMostAliases = 8;
    std::string best;
    auto range = std::ranges::upper_bound(ranges, address, {}, &Range::address);
    for (int i = 0; table && i < kMostAliases && range != ranges.begin(); ++i) {
      --range;
      if (address - range->address >= range->size) break;
      if (std::string name = table->name(range->name); is_better_name(name, best)) best = std::move(name);
    }
    return best.empty() ? std::nullopt : std::optional(best);
  }

  Module module;
  std::optional<ElfTable> table;
  std::vector<Range> ranges;
};

Symbols::Symbols(Source source) : source_(source) {}
Symbols::~Symbols() = default;

std::optional<std::string> Symbols::function_at(const Module& module, uint64_t address) {
  if (const auto known = std::ranges::find(modules_, module, &Entry::module); known != modules_.end()) {
    std::rotate(known, known + 1, modules_.end());
    const Entry& entry = modules_.back();
    if (!entry.table || entry.table->unchanged()) return entry.function_at(address);
    modules_.pop_back();
  }
  if (modules_.size() == kMostModules) modules_.erase(modules_.begin());
  return modules_.emplace_back(module, source_).function_at(address);
}

std::optional<std::string> Symbols::kernel_function_at(uint64_t pc) {
  if (source_ == Source::kEarlierBoot) return std::nullopt;
  read_kernel([] {});
  return kernel_->function_at(pc);
}

void Symbols::read_kernel(const std::function<void()>& meanwhile) {
  if (!kernel_) kernel_ = std::make_unique<KernelSymbols>("/proc/kallsyms", meanwhile);
}

std::vector<ElfSymbol> find_symbols(const Module& module,
                                    const std::function<bool(std::string_view)>& wanted) {
  std::optional<ElfTable> table = ElfTable::open(module, Symbols::Source::kThisProcess);
  std::vector<ElfSymbol> found;
  if (table)
    table->for_each_function(
        [&](const ElfTable::Entry& symbol) {
          std::string name = table->name(symbol.name);
          if (wanted(name)) found.push_back({std::move(name), symbol.address, symbol.size});
        },
        true);
  return found;
}

Result<std::vector<ElfSymbol>> find_functions(const Module& module, std::string_view prefix) {
  std::optional<ElfTable> table = ElfTable::open(module, Symbols::Source::kThisProcess);
  if (!table) return Error{"Could not read the symbols of " + module.path};
  std::vector<ElfSymbol> found;
  table->for_each_function([&](const ElfTable::Entry& symbol) {
    std::string name = table->name(symbol.name);
    if (name.starts_with(prefix)) found.push_back({std::move(name), symbol.address, symbol.size});
  });
  return found;
}

}  // namespace belay::profile
