#include "agent/profile/symbols/loaded_library.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/maps.h"
#include "safety/hash.h"
#include "safety/platform/loaded_code.h"
#include "safety/platform/machine.h"

namespace belay::profile {
namespace {

constexpr int kDontUnmap = 4;  // MREMAP_DONTUNMAP, which older headers lack.
constexpr uint64_t kLargestLibrary = uint64_t{4} << 30;

Address remap(Address pages, uint64_t size, uint64_t new_size, int flags, Address to = {}) {
  const long moved = syscall(SYS_mremap, pages.value(), size, new_size, MREMAP_MAYMOVE | flags, to.value());
  return moved == -1 ? Address() : Address(moved);
}

// Whether the library's first page is at `header`, and the loader has no reason to write to it. Nothing here
// may fault or allocate, since the loader's lock is held.
bool starts_unchanged_at(const ElfBytes& memory, const dl_phdr_info& library, Address header,
                         bool may_be_code) {
  bool starts = false;
  for (size_t index = 0; index < library.dlpi_phnum; ++index) {
    const auto segment = memory.read_as<Elf64_Phdr>(Address::of(library.dlpi_phdr + index).value());
    if (!segment) return false;
    const uint64_t start = library.dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && segment->p_offset == 0 && start == header.value())
      starts = segment->p_flags == PF_R || (may_be_code && segment->p_flags == (PF_R | PF_X));
    for (uint64_t at = 0; starts && segment->p_type == PT_DYNAMIC && at < segment->p_memsz;
         at += sizeof(Elf64_Dyn)) {
      const auto entry = memory.read_as<Elf64_Dyn>(start + at);
      if (!entry || entry->d_tag == DT_TEXTREL ||
          (entry->d_tag == DT_FLAGS && (entry->d_un.d_val & DF_TEXTREL) != 0))
        return false;
    }
  }
  return starts;
}

// False if in doubt. A page that was written to has become anonymous.
bool is_as_in_its_file(Address page) {
  constexpr uint64_t kPresentOrSwapped = uint64_t{3} << 62;
  constexpr uint64_t kOfAFile = uint64_t{1} << 61;
  const auto entry = Descriptor("/proc/self/pagemap", O_RDONLY)
                         .read_as<uint64_t>(page.value() / machine::page_size() * sizeof(uint64_t));
  return entry && ((*entry & kOfAFile) != 0 || (*entry & kPresentOrSwapped) == 0);
}

bool have_same_bytes(const ElfBytes& memory, Address page, Address other) {
  using Block = std::array<uint64_t, 64>;
  for (int at = 0; at < machine::page_size(); at += sizeof(Block)) {
    const auto block = memory.read_as<Block>((page + at).value());
    if (!block || block != memory.read_as<Block>((other + at).value())) return false;
  }
  return true;
}

// qemu-user accepts the flag, and then takes the old page for unmapped.
bool can_move_and_keep() {
  const int size = machine::page_size();
  void* page = mmap(nullptr, size, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return false;
  const Address twin = remap(Address::of(page), size, size, kDontUnmap);
  const bool kept = twin && access(static_cast<char*>(page), F_OK) != 0 && errno == ENOENT;
  if (twin) munmap(reinterpret_cast<void*>(twin.value()), size);
  if (kept || !twin) munmap(page, size);
  return kept;
}

// The kernel moves the page to a new mapping and leaves the old one, which reads it from the file again.
Address map_again(const ElfBytes& memory, Address header) {
  const int page = machine::page_size();
  // This fails for locked memory, which the move would unlock.
  if (msync(reinterpret_cast<void*>(header.value()), page, MS_ASYNC | MS_INVALIDATE) != 0) return {};
  const Address twin = remap(header, page, page, kDontUnmap);
  if (!twin || have_same_bytes(memory, header, twin)) return twin;
  // Something has written to the page, as a debugger does, and must have it back.
  remap(twin, page, page, MREMAP_FIXED, header);
  return {};
}

// The loader unmaps nothing during the callback. Outside it, the address could be the application's by now.
// Code that someone has patched must not be without its patch even for a moment.
Address map_first_page(Address header) {
  if (!can_move_and_keep()) return {};
  const ElfBytes memory = ElfBytes::of_own_memory();
  const bool may_be_code = is_as_in_its_file(header);
  Address twin;
  for_each_loaded_file([&](const dl_phdr_info& library) {
    const bool found = starts_unchanged_at(memory, library, header, may_be_code);
    if (found) twin = map_again(memory, header);
    return found;
  });
  return twin;
}

// A mapping that grows reaches further into its file, even a deleted one.
std::optional<ElfFile> map_whole_file(Address header) {
  Address start = map_first_page(header);
  if (!start) return std::nullopt;
  uint64_t size = machine::page_size();
  mprotect(reinterpret_cast<void*>(start.value()), size, PROT_READ);
  const auto reach = [&](uint64_t offset, uint64_t length) {
    if (offset > kLargestLibrary || length > kLargestLibrary || offset + length <= size) return;
    if (const Address grown = remap(start, size, offset + length, 0)) {
      start = grown;
      size = offset + length;
    }
  };
  const ElfBytes memory = ElfBytes::of_own_memory();
  if (const auto elf = read_elf_header(memory, start.value())) {
    reach(elf->e_shoff, elf->e_shnum * sizeof(Elf64_Shdr));
    // Sections seldom follow their headers, but patchelf puts some there.
    uint64_t end = 0;
    const auto include = [&](const Elf64_Shdr& section) {
      if (section.sh_type != SHT_NOBITS) end = std::max(end, section.sh_offset + section.sh_size);
    };
    memory.for_each_row<Elf64_Shdr>(start.value() + elf->e_shoff, elf->e_shnum, include);
    reach(0, end);
  }
  return ElfFile::read(ElfBytes::of_mapping(start, size));
}

// The kernel's link to the file behind a mapping, which works after the file is deleted, given privilege.
// Empty unless a file is mapped there.
std::string mapped_file_link(uint64_t start) {
  const auto mappings = own_file_mappings();
  if (!mappings) return {};
  for (const FileMapping& mapping : *mappings) {
    if (mapping.range.begin == Address(start) && mapping.path.starts_with('/'))
      return formatted("/proc/self/map_files/{:x}-{:x}", start, mapping.range.end.value());
  }
  return {};
}

// A loaded image does not state its number of symbols: the GNU hash table's last chain ends at the last one.
uint64_t count_by_gnu_hash(const ElfBytes& memory, uint64_t table) {
  struct Header {
    uint32_t buckets;
    uint32_t first_symbol;
    uint32_t bloom_words;
    uint32_t bloom_shift;
  };
  const auto header = memory.read_as<Header>(table);
  if (!header || header->buckets > ElfBytes::kMostRows) return 0;
  const uint64_t buckets = table + sizeof(Header) + (uint64_t{header->bloom_words} * sizeof(uint64_t));
  uint64_t last = header->first_symbol;
  for (const uint32_t start : memory.read_array<uint32_t>(buckets, header->buckets)) {
    last = std::max<uint64_t>(last, start);
  }
  for (; last < ElfBytes::kMostRows; ++last) {
    const uint64_t link = buckets + ((header->buckets + last - header->first_symbol) * sizeof(uint32_t));
    if ((memory.read_as<uint32_t>(link).value_or(1) & 1) != 0) break;
  }
  return last + 1;
}

}  // namespace

std::optional<ElfFile> reopen_loaded_file(uint64_t header) {
  const std::string link = mapped_file_link(header);
  if (link.empty()) return std::nullopt;
  std::optional<ElfFile> file = map_whole_file(Address(header));
  return file ? std::move(file) : ElfFile::open(link);
}

bool has_head_of(const ElfBytes& bytes, uint64_t start, const Module& module) {
  constexpr uint64_t kLargestHead = 4096;
  if (module.head.size > kLargestHead) return false;
  uint64_t hash = 0;
  for (const uint64_t word : bytes.read_array<uint64_t>(start, module.head.size / sizeof(uint64_t)))
    hash = hash_word(hash, word);
  return hash == module.head.hash;
}

bool is_loaded(const ElfBytes& memory, const Module& module) {
  if (module.build_id.empty()) return has_head_of(memory, module.header, module);
  return std::ranges::any_of(read_segments(memory, module.header), [&](const Elf64_Phdr& segment) {
    return read_build_id(memory, module.load_bias + segment.p_vaddr, segment).starts_with(module.build_id);
  });
}

SymbolTablePlace find_exports(const ElfBytes& memory, const Module& module) {
  constexpr uint64_t kMostDynamicEntries = 1024;
  const std::vector<Elf64_Phdr> segments = read_segments(memory, module.header);
  const auto dynamic = std::ranges::find(segments, uint32_t{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (dynamic == segments.end()) return {};
  const uint64_t bias = module.load_bias;
  const size_t count = std::min(dynamic->p_memsz / sizeof(Elf64_Dyn), kMostDynamicEntries);
  SymbolTablePlace place;
  for (const Elf64_Dyn& entry : memory.read_array<Elf64_Dyn>(bias + dynamic->p_vaddr, count)) {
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

}  // namespace belay::profile
