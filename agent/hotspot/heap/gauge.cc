#include "agent/hotspot/heap/gauge.h"

#include <algorithm>

#include "agent/hotspot/flags.h"
#include "agent/hotspot/perf_counters.h"
#include "agent/hotspot/reader.h"
#include "agent/plumbing/formatted.h"

namespace belay::hotspot {
namespace {

// Both give zero for what is missing, and from zero.
Address field_in(const Tables& tables, Address object, Tables::Names names) {
  const std::optional<int> offset = tables.offset(names);
  return object && offset ? object + *offset : Address();
}
Address pointee(Address field) { return field ? Reader<SafeAccess>().word(field) : Address(); }

}  // namespace

HeapGauge::HeapGauge(const Tables& tables) {
  const auto is_on = [&](std::string_view flag) { return flag_value<bool>(tables, flag).value_or(false); };
  if (is_on("UseG1GC")) {
    const Address own = tables.heap_field({"G1CollectedHeap::_summary_bytes_used"});
    const Address allocator = own ? Address() : pointee(tables.heap_field({"G1CollectedHeap::_allocator"}));
    used_ = {own ? own : field_in(tables, allocator, {"G1Allocator::_summary_bytes_used"})};
  } else if (is_on("UseShenandoahGC")) {
    concurrent_ = true;
    const Address global = pointee(tables.heap_field({"ShenandoahHeap::_global_generation"}));
    const Address free_set = pointee(tables.heap_field({"ShenandoahHeap::_free_set"}));
    // A JDK has one of the three.
    used_ = {tables.heap_field({"ShenandoahHeap::_used"}),
             field_in(tables, global, {"ShenandoahGeneration::_used"}),
             field_in(tables, free_set, {"ShenandoahFreeSet::_total_global_used"})};
    committed_ = {tables.heap_field({"ShenandoahHeap::_committed"})};
  } else if (is_on("UseZGC")) {
    concurrent_ = true;
    find_zgc(tables);
  } else if (is_on("UseSerialGC") || is_on("UseParallelGC")) {
    find_spaces(tables, is_on("UseParallelGC"));
  }
  std::erase(used_, Address());
  std::erase(committed_, Address());

  const bool lacks_used = used_.empty() && spaces_.empty();
  const bool lacks_committed = committed_.empty();
  // Eden and two survivors, then the old generation.
  for (const auto& [generation, space] : {std::pair{0, 0}, {0, 1}, {0, 2}, {1, 0}}) {
    const std::string prefix = formatted("sun.gc.generation.{}", generation);
    if (lacks_used) used_.push_back(find_perf_counter(tables, formatted("{}.space.{}.used", prefix, space)));
    if (lacks_committed && space == 0) committed_.push_back(find_perf_counter(tables, prefix + ".capacity"));
  }
  std::erase(used_, Address());
  std::erase(committed_, Address());
}

void HeapGauge::find_spaces(const Tables& tables, bool parallel) {
  Address young = tables.heap_field({"SerialHeap::_young_gen", "GenCollectedHeap::_young_gen"});
  Address old = tables.heap_field({"SerialHeap::_old_gen", "GenCollectedHeap::_old_gen"});
  if (parallel) {
    young = tables.address({"ParallelScavengeHeap::_young_gen"}).value_or(Address());
    old = tables.address({"ParallelScavengeHeap::_old_gen"}).value_or(Address());
  } else if (const Address both = tables.heap_field({"GenCollectedHeap::_gens"})) {
    young = both;
    old = both.word(1);
  }
  for (const char* name : {"_eden_space", "_from_space", "_to_space"}) {
    const std::string row = formatted("{}::{}", parallel ? "PSYoungGen" : "DefNewGeneration", name);
    spaces_.push_back(pointee(field_in(tables, pointee(young), {row})));
  }
  spaces_.push_back(pointee(
      parallel ? field_in(tables, pointee(old), {"PSOldGen::_object_space"})
               : field_in(tables, pointee(old),
                          {"TenuredGeneration::_the_space", "OneContigSpaceCardGeneration::_the_space"})));
  const auto bottom = parallel ? tables.offset({"MutableSpace::_bottom", "ImmutableSpace::_bottom"})
                               : tables.offset({"ContiguousSpace::_bottom", "Space::_bottom"});
  const auto top = tables.offset({parallel ? "MutableSpace::_top" : "ContiguousSpace::_top"});
  // With UseNUMA, eden's top says nothing of how full it is.
  if (!bottom || !top || std::ranges::count(spaces_, Address()) != 0 ||
      flag_value<bool>(tables, "UseNUMA").value_or(false))
    return spaces_.clear();
  bottom_ = *bottom;
  top_ = *top;
}

void HeapGauge::find_zgc(const Tables& tables) {
  // JDK 21 to 23 have two, and the older one's names begin with X.
  const char prefix = flag_value<bool>(tables, "ZGenerational").value_or(true) ? 'Z' : 'X';
  const auto in = [&](Address object, std::string_view row) {
    return field_in(tables, object, {formatted("{}{}", prefix, row)});
  };
  const Address heap = pointee(tables.address({"Universe::_collectedHeap"}).value_or(Address()));
  const Address allocator = in(in(heap, "CollectedHeap::_heap"), "Heap::_page_allocator");
  used_ = {in(allocator, "PageAllocator::_used")};
  committed_ = {in(allocator, "PageAllocator::_capacity")};
  // From JDK 25 it has a partition for each NUMA node, and the tables do not say how far apart they are.
  const std::optional<Address> nodes = tables.address({"ZNUMA::_count"});
  if (used_.front() || !nodes || static_value<uint32_t>(*nodes) != 1) return;
  const Address partition =
      pointee(in(in(allocator, "PageAllocator::_partitions"), "PerNUMAZPartition::_addr"));
  used_ = {in(partition, "Partition::_used")};
  committed_ = {in(partition, "Partition::_capacity")};
}

std::optional<HeapGauge::Reading> HeapGauge::read() const {
  Reader<SafeAccess> memory;
  Reading reading;
  for (const Address field : used_) reading.used += memory.u64(field);
  for (const Address space : spaces_) reading.used += memory.u64(space + top_) - memory.u64(space + bottom_);
  for (const Address field : committed_) reading.committed += memory.u64(field);
  if (memory.failed() || (used_.empty() && spaces_.empty())) return std::nullopt;
  return reading;
}

}  // namespace belay::hotspot
