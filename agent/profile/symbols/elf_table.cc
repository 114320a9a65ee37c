#include "agent/profile/symbols/elf_table.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "agent/profile/symbols/module_files.h"
#include "agent/profile/symbols/plt.h"

namespace belay::profile {
namespace {

constexpr size_t kLargestMiniDebugInfo = 32 << 20;

// Of several names for one function, the public one: read, and not __libc_read.
bool is_better_name(const std::string& name, const std::string& other) {
  return other.empty() || (!name.empty() && std::tuple(name.find_first_not_of('_'), name.size()) <
                                                std::tuple(other.find_first_not_of('_'), other.size()));
}

// Only a .symtab has the functions that are not exported.
bool has_whole_table(const ElfFile& file) { return file.section_of_type(SHT_SYMTAB) != nullptr; }

}  // namespace

bool ElfTable::is_indexed(const Elf64_Sym& symbol) const {
  const unsigned type = ELF64_ST_TYPE(symbol.st_info);
  const bool wanted = type == STT_FUNC || type == STT_GNU_IFUNC ||
                      (type == STT_OBJECT && contents_ == Contents::kVariablesToo);
  return wanted && symbol.st_shndx != SHN_UNDEF && symbol.st_value <= UINT32_MAX &&
         symbol.st_size <= UINT32_MAX && symbol.st_size != 0;
}

ElfTable::ElfTable(const Module& module, Symbols::Source source, const SymbolSearch& search, size_t room,
                   Contents contents)
    : room_(room), contents_(contents) {
  const std::optional<ElfFile> own = open_own_file(module, source);
  if (own && has_whole_table(*own)) {
    add_table(*own, SHT_SYMTAB);
  } else if (const auto debug = open_debug_file(module, own ? &*own : nullptr, search, has_whole_table)) {
    add_table(*debug, SHT_SYMTAB);
  } else {
    debug_files_tried_ = debug_files_by_id(module, search);
    if (own) {
      add_table(*own, SHT_DYNSYM);
      // The stream, its content, and the decoder's copy of that are in memory at once.
      if (const auto mini = open_mini_debug_info(*own, std::min(kLargestMiniDebugInfo, room_ / 3))) {
        room_ -= mini->bytes().size();
        add_table(*mini, SHT_SYMTAB);
      }
    } else if (source == Symbols::Source::kThisProcess && module.header != 0) {
      add_loaded_exports(module);
    }
  }
  if (own) add_stubs(*own);
}

void ElfTable::add_table(const ElfFile& file, uint32_t type) {
  const Elf64_Shdr* table = file.section_of_type(type);
  const Elf64_Shdr* names = table != nullptr ? file.linked_to(*table) : nullptr;
  if (names == nullptr) return;
  add_table(file.bytes(),
            {table->sh_offset, table->sh_size / sizeof(Elf64_Sym), names->sh_offset, names->sh_size});
  if (!file.path().empty()) files_.push_back({file.path(), file.status()});
}

void ElfTable::add_table(const ElfBytes& bytes, const SymbolTablePlace& place) {
  // They are counted first, since a vector that grows would take three times the room.
  size_t count = 0;
  bytes.for_each_row<Elf64_Sym>(place.symbols, place.count,
                                [&](const Elf64_Sym& symbol) { count += is_indexed(symbol) ? 1 : 0; });
  count = std::min(count, room_ / sizeof(Range));
  room_ -= count * sizeof(Range);
  Part part{.names = bytes.keep(place.names, place.names_size, room_)};
  part.ranges.reserve(count);
  bytes.for_each_row<Elf64_Sym>(place.symbols, place.count, [&](const Elf64_Sym& symbol) {
    if (!is_indexed(symbol) || part.ranges.size() == count) return;
    part.ranges.push_back(
        {static_cast<uint32_t>(symbol.st_value), static_cast<uint32_t>(symbol.st_size), symbol.st_name});
  });
  std::ranges::sort(part.ranges, {}, &Range::address);
  parts_.push_back(std::move(part));
}

// Another library can take its address at any moment, so the proof comes last too.
void ElfTable::add_loaded_exports(const Module& module) {
  const ElfBytes memory = ElfBytes::of_own_memory();
  if (!is_loaded(memory, module)) return;
  const SymbolTablePlace place = find_exports(memory, module);
  if (place.count != 0) add_table(memory, place);
  if (!is_loaded(memory, module)) parts_.clear();
}

void ElfTable::add_stubs(const ElfFile& file) {
  const Elf64_Shdr* symbols = file.section_of_type(SHT_DYNSYM);
  const Elf64_Shdr* strings = symbols != nullptr ? file.linked_to(*symbols) : nullptr;
  if (strings == nullptr) return;
  std::string names;
  for (const PltStub& stub : find_plt_stubs(file, room_)) {
    const auto symbol =
        file.bytes().read_as<Elf64_Sym>(symbols->sh_offset + (stub.symbol * sizeof(Elf64_Sym)));
    std::string name = stub.resolver != 0 ? name_at(stub.resolver) : "";
    if (stub.symbol != 0 && symbol && symbol->st_name < strings->sh_size)
      name = file.bytes().name_at(strings->sh_offset + symbol->st_name);
    if (name.empty() || stub.address > UINT32_MAX) continue;
    if (names.size() + name.size() > std::min<size_t>(room_ / 4, UINT32_MAX)) break;
    stubs_.ranges.push_back(
        {static_cast<uint32_t>(stub.address), stub.size, static_cast<uint32_t>(names.size())});
    names.append(name).push_back('\0');
  }
  std::ranges::sort(stubs_.ranges, {}, &Range::address);
  stubs_.ranges.shrink_to_fit();
  names.shrink_to_fit();
  stubs_.names = ElfBytes(std::move(names));
}

std::string ElfTable::Part::name_at(uint64_t address) const {
  constexpr int kMostAliases = 8;
  std::string best;
  auto range = std::ranges::upper_bound(ranges, address, {}, &Range::address);
  for (int i = 0; i < kMostAliases && range != ranges.begin(); ++i) {
    --range;
    if (address - range->address >= range->size) break;
    if (std::string name = names.name_at(range->name); is_better_name(name, best)) best = std::move(name);
  }
  return best;
}

std::string ElfTable::name_at(uint64_t address) const {
  for (const Part& part : parts_) {
    if (std::string name = part.name_at(address); !name.empty()) return name;
  }
  return {};
}

std::string ElfTable::function_at(uint64_t address) const {
  const std::string callee = stubs_.name_at(address);
  return callee.empty() ? name_at(address) : callee + "@plt";
}

std::vector<ElfSymbol> ElfTable::find(const std::function<bool(std::string_view)>& wanted) const {
  std::vector<ElfSymbol> found;
  for (const Part& part : parts_) {
    for (const Range& range : part.ranges) {
      const std::string name = part.names.name_at(range.name);
      if (wanted(name)) found.push_back({name, range.address, range.size});
    }
  }
  return found;
}

bool ElfTable::outdated(const Module& module, const SymbolSearch& search) const {
  const auto rewritten = [](const Read& file) {
    return file_id(file.path) == FileId::of(file.status) && !is_unchanged(file.path, file.status);
  };
  return std::ranges::any_of(files_, rewritten) ||
         (debug_files_tried_ && *debug_files_tried_ != debug_files_by_id(module, search));
}

}  // namespace belay::profile
