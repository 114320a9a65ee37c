#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "agent/profile/model/profile.h"

namespace belay::profile {

// The perf events that the profile has samples of. One that was merged or resumed can have several.
inline std::vector<StringId> counter_names(const Profile& profile) {
  std::vector<StringId> names;
  profile.for_each_sample(Metric::kCounter, [&](const Sample& sample) {
    if (sample.class_name != 0 && std::ranges::count(names, sample.class_name) == 0)
      names.push_back(sample.class_name);
  });
  return names;
}

// The metric's name; or for kCounter, those of its perf events, if they are known.
inline std::string title_of(const Profile& profile, Metric metric) {
  if (metric != Metric::kCounter) return std::string(name_of(metric));
  std::string title;
  for (const StringId name : counter_names(profile))
    title.append(title.empty() ? "" : " + ").append(profile.strings()[name]);
  if (const EventInfo* event = profile.info().find(metric); title.empty() && event != nullptr)
    title = event->engine;
  return title.empty() ? std::string(name_of(metric)) : title;
}

}  // namespace belay::profile
