#include "agent/hotspot/perf_counters.h"

#include <string>

#include "agent/hotspot/reader.h"

namespace belay::hotspot {

Address find_perf_counter(const Tables& tables, std::string_view name) {
  // Version 2 of jvmstat's format, which every JDK has.
  constexpr int kFirstEntry = 24;
  constexpr int kEntryCount = 28;
  constexpr int kEntryName = 4;
  constexpr int kEntryData = 16;
  constexpr int kMostEntries = 4096;
  const std::optional<Address> row = tables.address({"PerfMemory::_prologue"});
  const Address prologue = row ? static_value<Address>(*row) : Address();
  if (!prologue) return {};
  Reader<SafeAccess> read;
  const std::string wanted = std::string(name) + '\0';
  std::string found = wanted;
  Address entry = prologue + read.i32(prologue + kFirstEntry);
  for (int left = std::min(read.i32(prologue + kEntryCount), kMostEntries); left > 0; --left) {
    read.copy(entry + read.i32(entry + kEntryName), found.data(), found.size());
    if (read.failed()) break;
    if (found == wanted) return entry + read.i32(entry + kEntryData);
    entry = entry + read.i32(entry);
  }
  return {};
}

}  // namespace belay::hotspot
