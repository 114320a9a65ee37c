#pragma once

// A loaded library's dynamic tables. It is for use under the loader's lock, which the application needs, and
// a library whose file was truncated faults. So every access is guarded, and nothing allocates.

#include <link.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <optional>
#include <string_view>

#include "safety/containment.h"
#include "safety/platform/machine.h"
#include "safety/safe_access.h"

namespace belay::resident {

class LoadedFile {
 public:
  explicit LoadedFile(const dl_phdr_info& library) : library_(library) {
    for_each_segment([&](const ElfW(Phdr) & segment, AddressRange range) { take(segment, range); });
  }

  template <typename T>
  static std::optional<T> element(Address array, uint64_t index) {
    T value{};
    const Address at = array + static_cast<int64_t>(index * sizeof value);
    return SafeAccess::copy(at, &value, sizeof value) ? std::optional(value) : std::nullopt;
  }

  uintptr_t bias() const { return library_.dlpi_addr; }
  uint64_t size() const { return whole_.size(); }
  bool contains(uintptr_t address) const { return whole_.contains(Address(address)); }

  // The loader may have added the bias in place.
  Address table(int tag) const { return located(tags_[tag]); }
  Address gnu_hash() const { return located(gnu_hash_); }

  // Of at most 63 bytes.
  bool has_name(const ElfW(Sym) & symbol, std::string_view name) const {
    std::array<char, 64> text{};
    return SafeAccess::copy(table(DT_STRTAB) + symbol.st_name, text.data(), name.size() + 1) &&
           name == text.data();
  }

  // Calls visit(relocation, slot) for those that may name a symbol.
  void for_each_relocation(auto visit) const {
    const auto visit_table = [&](Address table, uint64_t first, uint64_t bytes) {
      for (uint64_t index = first; table && index < bytes / sizeof(ElfW(Rela)); ++index) {
        const auto relocation = element<ElfW(Rela)>(table, index);
        if (!relocation) return;
        visit(*relocation, Address(bias() + relocation->r_offset));
      }
    };
    visit_table(table(DT_JMPREL), 0, tags_[DT_PLTRELSZ]);
    visit_table(table(DT_RELA), relative_relocations_, tags_[DT_RELASZ]);
  }

  enum class Swap : uint8_t { kDone, kForbidden, kMissed };

  // Atomically, and the page keeps its protection. The loader seals a page when it has done with it, which
  // can be at any moment. A word of a segment that was never writable is changed only if `even_constant`.
  Swap swap(Address word, uintptr_t from, uintptr_t to, bool even_constant = false) const {
    void* page = reinterpret_cast<void*>(page_of(word).value());
    const bool sealed = !is_writable(word);
    const int protection = PROT_READ | (is_code(word) ? PROT_EXEC : 0);
    if (sealed && (!(even_constant || sealed_.contains(word)) ||
                   mprotect(page, machine::page_size(), protection | PROT_WRITE) != 0))
      return Swap::kForbidden;
    Breaker harmless;
    volatile bool swapped = false;
    contain(harmless, "a hook", [&] {
      swapped =
          std::atomic_ref(*reinterpret_cast<uintptr_t*>(word.value())).compare_exchange_strong(from, to);
    });
    if (sealed) mprotect(page, machine::page_size(), protection);
    return swapped ? Swap::kDone : Swap::kMissed;
  }

 private:
  static Address page_of(Address address) { return Address(machine::page_start(address.value())); }

  // The kernel adds zero to the word, atomically.
  static bool is_writable(Address word) {
    uint32_t unused = 0;
    return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, word.value(),
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
  }

  Address located(uint64_t value) const {
    return Address(value == 0 || contains(value) ? value : bias() + value);
  }

  void for_each_segment(auto visit) const {
    for (size_t index = 0; index < library_.dlpi_phnum; ++index) {
      const auto segment = element<ElfW(Phdr)>(Address::of(library_.dlpi_phdr), index);
      if (!segment) continue;
      const Address begin(bias() + segment->p_vaddr);
      visit(*segment, AddressRange{begin, begin + static_cast<int64_t>(segment->p_memsz)});
    }
  }

  bool is_code(Address word) const {
    bool found = false;
    for_each_segment([&](const ElfW(Phdr) & segment, AddressRange range) {
      found |= segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
               AddressRange{page_of(range.begin), range.end}.contains(page_of(word));
    });
    return found;
  }

  void take(const ElfW(Phdr) & segment, AddressRange range) {
    if (segment.p_type == PT_LOAD) whole_ = {whole_.end ? whole_.begin : range.begin, range.end};
    if (segment.p_type == PT_GNU_RELRO) sealed_ = {page_of(range.begin), page_of(range.end)};
    if (segment.p_type != PT_DYNAMIC) return;
    for (uint64_t index = 0; index < segment.p_memsz / sizeof(ElfW(Dyn)); ++index) {
      const auto entry = element<ElfW(Dyn)>(range.begin, index);
      if (!entry || entry->d_tag == DT_NULL) return;
      if (entry->d_tag == DT_RELACOUNT) relative_relocations_ = entry->d_un.d_val;
      if (entry->d_tag == DT_GNU_HASH) gnu_hash_ = entry->d_un.d_val;
      if (static_cast<uint64_t>(entry->d_tag) < tags_.size()) tags_[entry->d_tag] = entry->d_un.d_val;
    }
  }

  const dl_phdr_info& library_;
  AddressRange whole_;
  AddressRange sealed_;
  std::array<uint64_t, DT_NUM> tags_{};
  uint64_t gnu_hash_ = 0;
  uint64_t relative_relocations_ = 0;  // They come first, and are most.
};

}  // namespace belay::resident
