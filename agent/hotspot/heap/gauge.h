#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agent/hotspot/tables.h"

namespace belay::hotspot {

// Reads how full the Java heap is from the collector's own fields, since asking the JVM would wait for the
// heap's lock and for the end of a pause. Where the tables lack those, it reads jstat's counters, which lag.
// It needs the fault handler.
class HeapGauge {
 public:
  struct Reading {
    uint64_t used = 0;
    uint64_t committed = 0;  // Zero if unknown.
  };

  explicit HeapGauge(const Tables& tables);

  // On any thread, but not in the midst of a pause. It does not allocate.
  std::optional<Reading> read() const;
  // If so, a pause frees no memory by itself.
  bool collects_concurrently() const { return concurrent_; }

 private:
  void find_spaces(const Tables& tables, bool parallel);
  void find_zgc(const Tables& tables);

  bool concurrent_ = false;
  // Each list adds up. A space is filled from its bottom to its top.
  std::vector<Address> used_;
  std::vector<Address> committed_;
  std::vector<Address> spaces_;
  int bottom_ = 0;
  int top_ = 0;
};

}  // namespace belay::hotspot
