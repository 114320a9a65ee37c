#include "agent/hotspot/heap/zgc.h"

#include <algorithm>
#include <string>

namespace belay::hotspot {
namespace {

// No row leads to the two generations. Each starts with its number, then the addresses of the heap's page
// allocator and page table, and then has its forwarding table.
Address generation_table(const Tables& tables, Address heap, uint8_t number) {
  const auto allocator = tables.offset({"ZHeap::_page_allocator"});
  const auto page_table = tables.offset({"ZHeap::_page_table"});
  if (!allocator || !page_table) return {};
  Reader<SafeAccess> read;
  const Address end = heap + tables.size({"ZHeap"}).value_or(0);
  for (Address at = heap; at.word(4) < end; at = at.word(1)) {
    if (read.word(at.word(1)) == heap + *allocator && read.word(at.word(2)) == heap + *page_table &&
        read.u8(at) == number) {
      return at.word(3);
    }
  }
  return {};
}

}  // namespace

std::optional<Layout::Zgc> learn_zgc(const Tables& tables, bool generational) {
  // While a JDK has both kinds, the older one's names begin with X.
  const std::string z = !generational && tables.size({"XHeap"}) ? "X" : "Z";
  const auto field = [&](const std::string& name) { return tables.offset({z + name}).value_or(kAbsent); };
  const auto globals = tables.address({z + "GlobalsForVMStructs::_instance_p"});
  const Address heap = tables.heap_field({z + "CollectedHeap::_heap"});
  const int stale =
      field("GlobalsForVMStructs::_" + z + (generational ? "PointerLoad" : "AddressWeak") + "BadMask");
  const int offset_mask = field("GlobalsForVMStructs::_" + z + "AddressOffsetMask");
  const int pages = field("GranuleMapForForwarding::_map");
  Layout::Zgc zgc{.page_start = field("Forwarding::_virtual"),
                  .alignment = field("Forwarding::_object_alignment_shift"),
                  .entry_count = field("Forwarding::_entries"),
                  .entries = tables.size({z + "Forwarding"}).value_or(kAbsent)};
  if (!globals || !heap ||
      std::min({stale, offset_mask, pages, zgc.page_start, zgc.alignment, zgc.entry_count, zgc.entries}) <
          0) {
    return std::nullopt;
  }

  Reader<SafeAccess> read;
  zgc.stale_colors = read.word(read.word(*globals) + stale);
  zgc.offset_mask = read.u64(read.word(read.word(*globals) + offset_mask));
  if (generational) {
    zgc.young = read.word(generation_table(tables, heap, 0) + pages);
    zgc.old = read.word(generation_table(tables, heap, 1) + pages);
  } else if (const int table = field("Heap::_forwarding_table"); table != kAbsent) {
    zgc.young = read.word(heap + table + pages);
  }
  return zgc.young && !read.failed() ? std::optional(zgc) : std::nullopt;
}

}  // namespace belay::hotspot
