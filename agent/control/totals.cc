#include "agent/control/totals.h"

#include "agent/control/shared_state.h"
#include "agent/plumbing/formatted.h"

namespace belay::control {
namespace {

// Attempts and faults are counted where they happen, so that a recording's own counts can be checked.
bool comes_from_recordings(std::string_view name) {
  return name == "samples_recorded" || name.starts_with("samples_lost_") ||
         name.starts_with("broken_stacks_");
}

}  // namespace

void Totals::follow(const char* name, uint64_t count) {
  const uint64_t growth = count - std::exchange(followed_[name], count);
  if (growth != 0) add(name, growth);
}

void Totals::count(const profile::Quality& quality, std::vector<uint64_t>& counted) const {
  size_t index = 0;
  for_each_counter(quality, [&](const std::string& name, uint64_t value) {
    if (index == counted.size()) counted.push_back(0);
    const uint64_t growth = value - std::exchange(counted[index++], value);
    if (growth != 0 && comes_from_recordings(name)) add(name.c_str(), growth);
  });
}

void Totals::write_off_attempts() const {
  const profile::Quality sums = quality();
  const uint64_t accounted_for = sums.recorded + sums.lost_total();
  if (sums.attempted > accounted_for) add("samples_lost_contained_fault", sums.attempted - accounted_for);
}

profile::Quality Totals::quality() const {
  profile::Quality sums;
  for_each_counter(sums, [&](const std::string& name, uint64_t& value) { value = sum(name.c_str()); });
  return sums;
}

std::string Totals::metrics(const profile::Quality& current, uint64_t samples_waiting) const {
  profile::Quality sums = quality();
  for (const CounterTraits& counter : kCounters) {
    if (counter.kind != CounterTraits::Kind::kLifetimeSum) sums.*counter.field = current.*counter.field;
  }
  sums.memory_bytes = memory_budget().used();
  std::string text = profile::quality_metrics(sums);
  for (const char* name : {kOutputFailures, kBlackboxFailures, kUnsaved})
    text += formatted("{}_total {}\n", name, sum(name));
  return text + formatted("samples_awaiting_write {}\n", samples_waiting);
}

}  // namespace belay::control
