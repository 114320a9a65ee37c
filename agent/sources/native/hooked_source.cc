#include "agent/sources/native/hooked_source.h"

#include "agent/plumbing/formatted.h"

namespace belay::sources {

const char* HookedSource::set_watching(bool on) {
  if (host_.resident.has_native_hooks()) return watch(on);
  return "an earlier release of Belay was the first that this process loaded, until it restarts";
}

Status HookedSource::start(const SamplingSettings& settings) {
  configure(nullptr, settings);
  const char* failure = set_watching(true);
  refusal_ = failure != nullptr ? failure : "";
  if (failure == nullptr ||
      !std::ranges::all_of(settings.events, [&](Metric metric) { return records(metric); }))
    return Ok{};
  return Error{formatted("{} cannot be recorded: {}", name_of(settings.events.front()), refusal_)};
}

// Stopping would miss frees.
bool HookedSource::goes_on(const SamplingSettings& before, const SamplingSettings& after) {
  configure(&before, after);
  return true;
}

Report HookedSource::describe(Metric metric) const {
  if (refusal_.empty()) return {.engine = "hooks"};
  return {
      .notes = {formatted("{} is not recorded: {}.", name_of(traits_of(metric).interval_from), refusal_)}};
}

}  // namespace belay::sources
