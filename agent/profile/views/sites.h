#pragma once

// Which frame of a stack is charged.

#include <string_view>

#include "agent/profile/model/profile.h"

namespace belay::profile {

inline constexpr std::string_view kSafepointNote = "[safepoint]";

bool is_jdk_code(std::string_view owner);
bool is_pool_code(std::string_view owner);
// Whether a kPark's class is that of a lock, and not of a pool, a queue or a future.
bool is_lock_class(std::string_view name);

// The stack from the application's frame down: past the JDK, pools, drivers, clients, frameworks and proxies.
// If that leaves nothing, from the first frame outside the JDK.
StackId application_site(const Profile& profile, StackId stack);

// As the metric's rankings have it.
StackId site_of(const Profile& profile, const Sample& sample);

}  // namespace belay::profile
