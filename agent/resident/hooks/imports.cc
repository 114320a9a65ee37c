#include "agent/resident/hooks/imports.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <optional>

#include "agent/resident/image.h"
#include "safety/containment.h"
#include "safety/platform/loaded_code.h"
#include "safety/platform/machine.h"
#include "safety/safe_access.h"

namespace belay::resident {
namespace {

// A library whose file was truncated faults, and this runs under a lock that the application needs.
template <typename T>
std::optional<T> element(Address array, uint64_t index) {
  T value{};
  const Address at = array + static_cast<int64_t>(index * sizeof value);
  return SafeAccess::copy(at, &value, sizeof value) ? std::optional(value) : std::nullopt;
}

// The kernel adds zero to the word, atomically.
bool is_writable(Address word) {
  uint32_t unused = 0;
  return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, word.value(),
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

class Importer {
 public:
  explicit Importer(const dl_phdr_info& library) : bias_(library.dlpi_addr) {
    for (size_t index = 0; index < library.dlpi_phnum; ++index) {
      if (const auto segment = element<ElfW(Phdr)>(Address::of(library.dlpi_phdr), index)) take(*segment);
    }
  }

  bool contains(uintptr_t address) const { return whole_.contains(Address(address)); }

  // False if it is not yet relocated.
  bool redirect(const Redirection& redirection) const {
    bool ready = true;
    const auto visit = [&](Address table, uint64_t first, uint64_t bytes) {
      for (uint64_t index = first; table && index < bytes / sizeof(ElfW(Rela)); ++index) {
        const auto relocation = element<ElfW(Rela)>(table, index);
        if (!relocation) return;
        if (imports(*relocation, redirection.name))
          ready = replace(Address(bias_ + relocation->r_offset), redirection) && ready;
      }
    };
    visit(table(DT_JMPREL), 0, tags_[DT_PLTRELSZ]);
    visit(table(DT_RELA), relative_relocations_, tags_[DT_RELASZ]);
    return ready;
  }

 private:
  static Address page_of(Address address) { return Address(machine::page_start(address.value())); }

  void take(const ElfW(Phdr) & segment) {
    const AddressRange range{Address(bias_ + segment.p_vaddr),
                             Address(bias_ + segment.p_vaddr + segment.p_memsz)};
    if (segment.p_type == PT_LOAD) whole_ = {whole_.end ? whole_.begin : range.begin, range.end};
    if (segment.p_type == PT_GNU_RELRO) sealed_ = {page_of(range.begin), page_of(range.end)};
    if (segment.p_type != PT_DYNAMIC) return;
    for (uint64_t index = 0; index < segment.p_memsz / sizeof(ElfW(Dyn)); ++index) {
      const auto entry = element<ElfW(Dyn)>(range.begin, index);
      if (!entry || entry->d_tag == DT_NULL) return;
      if (entry->d_tag == DT_RELACOUNT) relative_relocations_ = entry->d_un.d_val;
      if (static_cast<uint64_t>(entry->d_tag) < tags_.size()) tags_[entry->d_tag] = entry->d_un.d_val;
    }
  }

  // glibc adds the bias in place, unless the section is read-only.
  Address table(int tag) const {
    return Address(tags_[tag] == 0 || contains(tags_[tag]) ? tags_[tag] : bias_ + tags_[tag]);
  }

  bool imports(const ElfW(Rela) & relocation, std::string_view name) const {
    if (!machine::fills_import_slot(ELF64_R_TYPE(relocation.r_info))) return false;
    const auto symbol = element<ElfW(Sym)>(table(DT_SYMTAB), ELF64_R_SYM(relocation.r_info));
    std::array<char, 64> text{};
    return symbol && symbol->st_shndx == SHN_UNDEF &&
           SafeAccess::copy(table(DT_STRTAB) + symbol->st_name, text.data(), name.size() + 1) &&
           name == text.data();
  }

  // The loader lists a library before it relocates it. Once it has, a slot that waits for lazy binding points
  // into its own library. It seals a page only when it has done with it, which can be at any moment.
  bool replace(Address slot, const Redirection& redirection) const {
    uintptr_t bound = SafeAccess::load<uintptr_t>(slot).value_or(redirection.hook);
    if (bound != redirection.original && !contains(bound))
      return bound > static_cast<uint64_t>(whole_.size());
    void* page = reinterpret_cast<void*>(page_of(slot).value());
    const bool sealed = !is_writable(slot);
    if (sealed &&
        (!sealed_.contains(slot) || mprotect(page, machine::page_size(), PROT_READ | PROT_WRITE) != 0))
      return true;
    Breaker harmless;
    volatile bool replaced = false;
    contain(harmless, "a hook", [&] {
      replaced = std::atomic_ref(*reinterpret_cast<uintptr_t*>(slot.value()))
                     .compare_exchange_strong(bound, redirection.hook);
    });
    if (sealed) mprotect(page, machine::page_size(), PROT_READ);
    return replaced;
  }

  uintptr_t bias_;
  AddressRange whole_;
  AddressRange sealed_;
  std::array<uint64_t, DT_NUM> tags_{};
  uint64_t relative_relocations_ = 0;  // They come first, and are most.
};

}  // namespace

bool redirect_imports(const Redirection& redirection) {
  bool complete = true;
  for_each_loaded_file([&](const dl_phdr_info& library) {
    const Importer importer(library);
    // In a program that is not position-independent, the original can be the way to its own slot.
    if (library.dlpi_addr != Image::own().bias && !importer.contains(redirection.original))
      complete = importer.redirect(redirection) && complete;
    return false;
  });
  return complete;
}

uint64_t libraries_ever_loaded() {
  uint64_t count = 0;
  for_each_loaded_file([&](const dl_phdr_info& library) {
    count = library.dlpi_adds;
    return true;
  });
  return count;
}

}  // namespace belay::resident
