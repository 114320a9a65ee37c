#include "agent/resident/hooks/exports.h"

#include <algorithm>

#include "agent/resident/hooks/loaded_file.h"
#include "agent/resident/image.h"
#include "safety/platform/loaded_code.h"

namespace belay::resident {
namespace {

// Only the hash tables tell. In GNU's, the chain that starts last ends at the last symbol, with an odd word.
uint64_t symbol_count(const LoadedFile& file) {
  const Address table = file.gnu_hash() ? file.gnu_hash() : file.table(DT_HASH);
  const auto word = [&](uint64_t index) { return LoadedFile::element<uint32_t>(table, index); };
  if (!table || !word(2)) return 0;
  if (!file.gnu_hash()) return word(1).value_or(0);
  const uint64_t first_hashed = word(1).value_or(0);
  const uint64_t buckets = 4 + (word(2).value_or(0) * (sizeof(uintptr_t) / sizeof(uint32_t)));
  const uint64_t chains = buckets + word(0).value_or(0);
  uint64_t last = 0;
  for (uint64_t index = buckets; index < chains; ++index)
    last = std::max<uint64_t>(last, word(index).value_or(0));
  if (last < first_hashed) return 0;
  while (word(chains + last - first_hashed).value_or(1) % 2 == 0) ++last;
  return last + 1;
}

// Calls stops_at(symbol, where its value is) for each.
bool any_definition(const LoadedFile& file, auto stops_at) {
  const Address symbols = file.table(DT_SYMTAB);
  for (uint64_t index = 0, count = symbol_count(file); index < count; ++index) {
    const auto symbol = LoadedFile::element<ElfW(Sym)>(symbols, index);
    if (!symbol) break;
    const auto value_at = static_cast<int64_t>((index * sizeof *symbol) + offsetof(ElfW(Sym), st_value));
    if (symbol->st_shndx != SHN_UNDEF && stops_at(*symbol, symbols + value_at)) return true;
  }
  return false;
}

bool is_plain_function(const ElfW(Sym) & symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_ABS;
}

// Zero if there is none.
uintptr_t hook_for(std::span<const Redirection> redirections, uintptr_t function) {
  const auto found = std::ranges::find(redirections, function, &Redirection::original);
  return found == redirections.end() ? 0 : found->hook;
}

}  // namespace

uintptr_t find_export(std::string_view name, uintptr_t within) {
  uintptr_t found = 0;
  for_each_loaded_file([&](const dl_phdr_info& library) {
    const LoadedFile file(library);
    if (within != 0 && !file.contains(within)) return false;
    return any_definition(file, [&](const ElfW(Sym) & symbol, Address /*value*/) {
      if (!file.has_name(symbol, name)) return false;
      found = is_plain_function(symbol) ? file.bias() + symbol.st_value : 0;
      return true;
    });
  });
  return found;
}

// The loader adds the bias to a value, which may wrap around.
bool redirect_exports(std::span<const Redirection> redirections) {
  bool failed = false;
  for_each_loaded_file([&](const dl_phdr_info& library) {
    const LoadedFile file(library);
    if (std::ranges::none_of(redirections,
                             [&](const Redirection& one) { return file.contains(one.original); }))
      return false;
    failed = any_definition(file, [&](const ElfW(Sym) & symbol, Address value) {
      const uintptr_t hook =
          is_plain_function(symbol) ? hook_for(redirections, file.bias() + symbol.st_value) : 0;
      return hook != 0 &&
             file.swap(value, symbol.st_value, hook - file.bias(), true) != LoadedFile::Swap::kDone;
    });
    return failed;
  });
  return !failed;
}

// Pointers in a library's data count too, such as a table of allocation functions.
void redirect_bound_slots(std::span<const Redirection> redirections) {
  for_each_loaded_file([&](const dl_phdr_info& library) {
    if (library.dlpi_addr == Image::own().bias) return false;
    const LoadedFile file(library);
    file.for_each_relocation([&](const ElfW(Rela) & relocation, Address slot) {
      if (ELF64_R_SYM(relocation.r_info) == 0 || slot.value() % sizeof(uintptr_t) != 0) return;
      const uintptr_t bound = SafeAccess::load<uintptr_t>(slot).value_or(0);
      if (const uintptr_t hook = hook_for(redirections, bound)) file.swap(slot, bound, hook);
    });
    return false;
  });
}

}  // namespace belay::resident
