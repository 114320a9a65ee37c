#include "agent/profile/symbols/elf_table.h"

#include <elf.h>
#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "agent/profile/text.h"
#include "agent/profile/varint.h"

namespace belay::profile {
namespace {

constexpr uint64_t kMostSymbols = 1U << 20;
constexpr size_t kMostNoteBytes = 4096;
constexpr size_t kMostDynamicEntries = 1024;
constexpr size_t kLongestName = 4096;

// Empty unless all can be read.
template <typename T>
std::vector<T> read_array(const File& file, uint64_t offset, size_t count) {
  std::vector<T> items(count);
  if (!file.read_at(offset, std::as_writable_bytes(std::span(items)))) items.clear();
  return items;
}

std::optional<Elf64_Ehdr> read_header(const File& file, uint64_t offset) {
  const auto header = file.read_as<Elf64_Ehdr>(offset);
  const bool valid =
      header && std::memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64;
  return valid ? header : std::nullopt;
}

std::string build_id_in(std::string_view notes) {
  const auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
  for (ByteCursor in(notes); in.remaining() >= sizeof(Elf64_Nhdr);) {
    Elf64_Nhdr note;
    std::memcpy(&note, in.take(sizeof note).data(), sizeof note);
    const std::string_view owner = in.take(padded(note.n_namesz));
    const std::string_view value = in.take(padded(note.n_descsz));
    if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) {
      return std::string(value.substr(0, note.n_descsz));
    }
  }
  return {};
}

// By prefix, since a module entry keeps only the start of a long id.
bool has_build_id(std::string_view notes, const Module& module) {
  return build_id_in(notes).starts_with(module.build_id);
}

std::optional<ElfTable::Place> place_in_sections(const std::vector<Elf64_Shdr>& sections) {
  auto table = std::ranges::find(sections, SHT_SYMTAB, &Elf64_Shdr::sh_type);
  if (table == sections.end()) table = std::ranges::find(sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return std::nullopt;
  const Elf64_Shdr& names = sections[table->sh_link];
  return ElfTable::Place{table->sh_offset, table->sh_size / sizeof(Elf64_Sym), names.sh_offset, names.sh_size,
                         table->sh_type == SHT_SYMTAB};
}

// A loaded image does not state its number of symbols: the GNU hash table's last chain ends at the last one.
uint64_t count_by_gnu_hash(const File& memory, uint64_t table) {
  struct Header {
    uint32_t buckets;
    uint32_t first_symbol;
    uint32_t bloom_words;
    uint32_t bloom_shift;
  };
  const auto header = memory.read_as<Header>(table);
  if (!header || header->buckets > kMostSymbols) return 0;
  const uint64_t buckets = table + sizeof(Header) + (uint64_t{header->bloom_words} * sizeof(uint64_t));
  uint64_t last = header->first_symbol;
  for (const uint32_t start : read_array<uint32_t>(memory, buckets, header->buckets)) {
    last = std::max<uint64_t>(last, start);
  }
  for (; last < kMostSymbols; ++last) {
    const uint64_t link = buckets + ((header->buckets + last - header->first_symbol) * sizeof(uint32_t));
    if ((memory.read_as<uint32_t>(link).value_or(1) & 1) != 0) break;
  }
  return last + 1;
}

ElfTable::Place place_in_dynamic(const File& memory, const Elf64_Phdr& segment, uint64_t bias) {
  const size_t count = std::min(segment.p_memsz / sizeof(Elf64_Dyn), kMostDynamicEntries);
  ElfTable::Place place;
  for (const Elf64_Dyn& entry : read_array<Elf64_Dyn>(memory, bias + segment.p_vaddr, count)) {
    // glibc relocates these entries, except in the vdso.
    const uint64_t address = entry.d_un.d_ptr < bias ? entry.d_un.d_ptr + bias : entry.d_un.d_ptr;
    if (entry.d_tag == DT_SYMTAB) place.symbols = address;
    if (entry.d_tag == DT_STRTAB) place.names = address;
    if (entry.d_tag == DT_STRSZ) place.names_size = entry.d_un.d_val;
    if (entry.d_tag == DT_HASH)
      place.count = memory.read_as<uint32_t>(address + sizeof(uint32_t)).value_or(0);
    if (entry.d_tag == DT_GNU_HASH && place.count == 0) place.count = count_by_gnu_hash(memory, address);
  }
  return place;
}

// The kernel's link to the file behind a mapping, which works after the file is deleted, given privilege.
std::string mapped_file_link(uint64_t start) {
  const File maps("/proc/self/maps", O_RDONLY);
  StreamReader reader(maps);
  while (const auto line = reader.next_line(kLongestName * 2)) {
    const std::string_view range = line->substr(0, line->find(' '));
    if (range.starts_with(hex(start) + "-")) return concat({"/proc/self/map_files/", range});
  }
  return {};
}

std::string debug_file_path(const Module& module) {
  const std::string id = hex_bytes(module.build_id);
  return concat({"/usr/lib/debug/.build-id/", id.substr(0, 2), "/", id.substr(2), ".debug"});
}

}  // namespace

ElfTable::ElfTable(File file, const Place& place, std::string path)
    : file_(std::move(file)),
      path_(std::move(path)),
      place_(place),
      status_(file_.status().value_or(decltype(status_){})) {}

std::optional<ElfTable> ElfTable::open(const Module& module, Symbols::Source source) {
  const bool loaded = source == Symbols::Source::kThisProcess && module.header != 0;
  std::optional<ElfTable> table = in_file(module.path, module);
  if (!table && loaded) table = in_file(mapped_file_link(module.header), module);
  if (!(table && table->place_.complete) && !module.build_id.empty()) {
    if (auto debug = in_file(debug_file_path(module), module); debug && debug->place_.complete) return debug;
  }
  if (!table && loaded) table = in_memory(module);
  return table;
}

std::optional<ElfTable> ElfTable::in_file(const std::string& path, const Module& module) {
  struct stat status{};
  if (!path.starts_with('/') || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return std::nullopt;
  // O_NONBLOCK, in case a pipe has just taken the file's place.
  File file(path, O_RDONLY | O_NONBLOCK);
  const auto header = read_header(file, 0);
  if (!header) return std::nullopt;
  const auto sections = read_array<Elf64_Shdr>(file, header->e_shoff, header->e_shnum);
  const auto proves_identity = [&](const Elf64_Shdr& section) {
    return section.sh_type == SHT_NOTE &&
           has_build_id(file.read_at(section.sh_offset, std::min(section.sh_size, kMostNoteBytes)), module);
  };
  const bool same = module.build_id.empty() ? module.inode == 0 || module.inode == status.st_ino
                                            : std::ranges::any_of(sections, proves_identity);
  const auto place = place_in_sections(sections);
  if (!same || !place) return std::nullopt;
  return ElfTable(std::move(file), *place, path);
}

std::optional<ElfTable> ElfTable::in_memory(const Module& module) {
  File memory("/proc/self/mem", O_RDONLY);
  const auto header = read_header(memory, module.header);
  if (!header) return std::nullopt;
  bool same = module.build_id.empty();
  Place place;
  for (const Elf64_Phdr& segment :
       read_array<Elf64_Phdr>(memory, module.header + header->e_phoff, header->e_phnum)) {
    if (segment.p_type == PT_DYNAMIC) place = place_in_dynamic(memory, segment, module.load_bias);
    if (segment.p_type == PT_NOTE && !same) {
      const size_t size = std::min(segment.p_memsz, kMostNoteBytes);
      same = has_build_id(memory.read_at(module.load_bias + segment.p_vaddr, size), module);
    }
  }
  if (!same || place.count == 0) return std::nullopt;
  return ElfTable(std::move(memory), place, "");
}

void ElfTable::for_each_function(const std::function<void(const Entry&)>& visit, bool variables_too) {
  names_.emplace(file_, place_.names, place_.names_size);
  const File file = std::exchange(file_, {});
  constexpr uint64_t kBatch = 2048;
  const uint64_t count = std::min(place_.count, kMostSymbols);
  for (uint64_t first = 0; first < count; first += kBatch) {
    const uint64_t offset = place_.symbols + (first * sizeof(Elf64_Sym));
    for (const Elf64_Sym& symbol : read_array<Elf64_Sym>(file, offset, std::min(kBatch, count - first))) {
      const unsigned type = ELF64_ST_TYPE(symbol.st_info);
      if ((type == STT_FUNC || type == STT_GNU_IFUNC || (variables_too && type == STT_OBJECT)) &&
          symbol.st_shndx != SHN_UNDEF) {
        visit({symbol.st_value, symbol.st_size, symbol.st_name});
      }
    }
  }
}

bool ElfTable::unchanged() const {
  struct stat now{};
  if (stat(path_.c_str(), &now) != 0 || now.st_ino != status_.st_ino) return true;
  return now.st_size == status_.st_size && now.st_mtim.tv_sec == status_.st_mtim.tv_sec &&
         now.st_mtim.tv_nsec == status_.st_mtim.tv_nsec;
}

}  // namespace belay::profile
