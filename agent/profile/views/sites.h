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

// Whose `self` a sample is, in the summary, in JSON and in the report's tables.
struct Charge {
  StackId site = 0;     // The sample's stack, from that frame down.
  uint32_t line = 0;    // Zero if unknown.
  FunctionId unit = 0;  // If the JVM kept no positions: the note that names the compiled code.
};
// A wait for a lock is charged to the Java method that asked for it, and not to the code that parks.
// Sleeping, holding and pinning go to the first method outside the JDK, and a wait for a pool to the
// application.
Charge charge_of(const Profile& profile, const Sample& sample);

}  // namespace belay::profile
