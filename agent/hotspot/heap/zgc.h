#pragma once

// ZGC moves an object first and mends the references to it later. Until then, a reference's colour says that
// it may be stale, and a table says where the object went. Signal-safe.

#include <cstdint>
#include <optional>

#include "agent/hotspot/layout.h"
#include "agent/hotspot/reader.h"
#include "agent/hotspot/tables.h"
#include "safety/platform/machine.h"
#include BELAY_FOR_PROCESSOR(colors)

namespace belay::hotspot {

// Empty if the tables cannot be found.
std::optional<Layout::Zgc> learn_zgc(const Tables& tables, bool generational);

template <MemoryPolicy Memory>
class ZgcReferences {
 public:
  ZgcReferences(Reader<Memory>& read, const Layout::Zgc& zgc) : read_(read), zgc_(zgc) {}

  // All colours are mapped to the same memory. This gives one of them, so that addresses can be compared.
  Address follow_single(uintptr_t reference) {
    uint64_t offset = reference & zgc_.offset_mask;
    if ((reference & read_.u64(zgc_.stale_colors)) != 0)
      offset = moved(forwarding(zgc_.young, offset), offset);
    return Address(offset | (zgc_.offset_mask + 1));
  }

  Address follow_generational(uintptr_t reference) {
    constexpr int kYoungFlipped = 1;
    constexpr int kOldFlipped = 2;
    constexpr uintptr_t kOldToOld = 0x30;
    const Address address = cpu::without_color(reference);
    if (!address || !zgc_.young) return address;
    const int flipped = cpu::remap_color(reference) ^ cpu::remap_color(~read_.u64(zgc_.stale_colors));
    const uint64_t offset = address.value() & zgc_.offset_mask;
    Address page;
    if (flipped == kYoungFlipped || (flipped > kOldFlipped && (reference & kOldToOld) != kOldToOld)) {
      page = forwarding(zgc_.young, offset);
    }
    if (!page && flipped >= kOldFlipped) page = forwarding(zgc_.old, offset);
    return Address((address.value() - offset) | moved(page, offset));
  }

 private:
  // Zero unless the page is one of those that were last chosen to move.
  Address forwarding(Address pages, uint64_t offset) {
    constexpr int kGranuleShift = 21;
    return read_.word(pages.word(static_cast<int64_t>(offset >> kGranuleShift)));
  }

  // An object that has no entry has yet to move.
  uint64_t moved(Address page, uint64_t offset) {
    constexpr int kMostProbes = 1024;
    constexpr int kIndexShift = 46;
    if (!page) return offset;
    const uint64_t index =
        (offset - read_.u64(page + zgc_.page_start)) >> (read_.u8(page + zgc_.alignment) % 64);
    const uint64_t mask = read_.u64(page + zgc_.entry_count) - 1;
    const uint64_t first = hash_of(static_cast<uint32_t>(index));
    for (uint64_t place = first; place < first + kMostProbes; ++place) {
      const uint64_t entry = read_.u64((page + zgc_.entries).word(static_cast<int64_t>(place & mask)));
      if (entry % 2 == 0) break;
      if (entry >> kIndexShift == index) return (entry % (uint64_t{1} << kIndexShift)) >> 1;
    }
    return offset;
  }

  // Thomas Wang's, which ZGC uses.
  static constexpr uint32_t hash_of(uint32_t key) {
    key = (key * 32767) - 1;
    key = (key ^ (key >> 12)) * 5;
    key = (key ^ (key >> 4)) * 2057;
    return key ^ (key >> 16);
  }

  Reader<Memory>& read_;
  const Layout::Zgc& zgc_;
};

}  // namespace belay::hotspot
