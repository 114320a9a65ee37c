#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/profile/model/model.h"
#include "agent/record/frame.h"
#include "agent/record/records.h"
#include "agent/schema/counters.h"

namespace belay::profile {

inline constexpr std::string_view kCrashNote = "The JVM crashed. No stack was read after that.";

// Lines for the user that an output itself does not show, without newlines.
using Notes = std::vector<std::string>;

// How far a profile can be trusted. Profile::add keeps `recorded` and Decoder keeps `broken`; whoever runs
// the session keeps the rest. Engines and their fallbacks are in Info::events.
struct Quality : ProfileCounters {
  uint64_t attempted = 0;
  uint64_t recorded = 0;
  std::array<uint64_t, record::kLossNames.size()> lost{};     // By record::Loss.
  std::array<uint64_t, record::kBreakNames.size()> broken{};  // Samples, by record::Break.
  std::string fault;                                          // Describes the latest contained fault.
  Notes notes;
  bool filtered = false;        // Only the samples of some threads, labels or spans were selected.
  uint64_t slower_than_ns = 0;  // Of those spans.
  uint64_t thinned_slow = 0;    // At least so many more were that slow, but lost their samples.

  void lose(record::Loss reason, uint64_t count) { lost[static_cast<size_t>(reason)] += count; }
  // Adds a warning or hint, unless it is there already. Only the first 64 are kept.
  void note(std::string_view text);
  // Takes in the counts and notes of a later recording, but for `recorded`, which Profile::add keeps.
  void merge(const Quality& other);
  uint64_t lost_total() const;
  uint64_t broken_total() const;
};

// Calls visit(name, counter) for each number in a Quality, const or not.
template <typename AnyQuality, typename Visit>
void for_each_counter(AnyQuality& quality, Visit visit) {
  visit("samples_attempted", quality.attempted);
  visit("samples_recorded", quality.recorded);
  for (size_t i = 0; i < quality.lost.size(); ++i) {
    visit(std::string("samples_lost_").append(record::kLossNames[i]), quality.lost[i]);
  }
  for (size_t i = 0; i < quality.broken.size(); ++i) {
    visit(std::string("broken_stacks_").append(record::kBreakNames[i]), quality.broken[i]);
  }
  for (const CounterTraits& counter : kCounters) visit(std::string(counter.name), quality.*counter.field);
}

// The whole statement, a line for each fact.
std::vector<std::string> quality_lines(const Info& info, const Quality& quality);
// Only what is amiss: fallbacks, losses, many broken stacks, faults and notes.
std::vector<std::string> quality_warnings(const Info& info, const Quality& quality);
// For `status`: quality_lines, each ended by a newline.
std::string quality_text(const Info& info, const Quality& quality);
// For `metrics`: `name value` lines.
std::string quality_metrics(const Quality& quality);

}  // namespace belay::profile
