#pragma once

#include <vector>

#include "agent/profile/model/profile.h"

namespace belay::profile {

// A snapshot in a few hundred entries, small enough to save every few seconds. Each entry is so many copies
// of a real sample. The total of each class, and of each site within it, is right to about 1% of the whole.
std::vector<Sample> outline_of(const Profile& profile, Metric snapshot);

}  // namespace belay::profile
