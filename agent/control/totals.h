#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "agent/profile/model/quality.h"
#include "agent/resident/tables.h"

namespace belay::control {

// The counters of `metrics`, which the resident keeps for the life of the process. For the worker.
class Totals {
 public:
  static constexpr const char* kAttempted = "samples_attempted";
  static constexpr const char* kFaults = "contained_faults";
  static constexpr const char* kUnsaved = "samples_unsaved";
  static constexpr const char* kOutputFailures = "output_failures";
  static constexpr const char* kBlackboxFailures = "blackbox_failures";

  explicit Totals(const resident::ResidentTable& resident) : resident_(resident) {}

  uint64_t add(const char* name, uint64_t amount) const { return resident_.add_to_total(name, amount); }
  uint64_t sum(const char* name) const { return add(name, 0); }
  // For a count that this backend keeps itself, under one of the names above: adds what it has grown by.
  void follow(const char* name, uint64_t count);
  // That count begins again from zero.
  void follow_afresh(const char* name) { followed_.erase(name); }
  // Adds what a recording has recorded and lost beyond `counted`, which it keeps for the next call.
  void count(const profile::Quality& quality, std::vector<uint64_t>& counted) const;
  // For after a fault: what was attempted and will now never be counted.
  void write_off_attempts() const;

  // `current` gives the figures that are not counters.
  std::string metrics(const profile::Quality& current, uint64_t samples_waiting) const;

 private:
  profile::Quality quality() const;

  const resident::ResidentTable& resident_;
  std::map<std::string_view, uint64_t> followed_;
};

}  // namespace belay::control
