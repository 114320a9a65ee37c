#pragma once

// From what the user asked for to the list of trials. Bad input throws a Failure.

#include <string>
#include <string_view>
#include <vector>

#include "stress/harness/scenario.h"

namespace belay::stress {

// One case of a scenario on one JDK.
struct Trial {
  const Scenario* scenario = nullptr;
  const Case* test = nullptr;
  Jdk jdk;

  std::string name() const { return text(scenario->name(), "/", test->name); }
};

// A name is a JDK's home, or a release N for the one at $BELAY_JDK_N, which has no home if that is unset.
// No name means the long-term releases.
std::vector<Jdk> find_jdks(const Words& names);

// Of those that were found, if any was, the one nearest to JDK 17.
Jdk nearest_to_usual(const std::vector<Jdk>& jdks);

// An installation of Belay or of async-profiler, or a bare library.
Distribution find_distribution(const std::string& path);

// A name is SCENARIO or SCENARIO/CASE; none means all. The shard is "I/N", counted from 1.
std::vector<Trial> select_trials(const Words& names, const std::vector<Jdk>& jdks, bool full,
                                 std::string_view shard);

}  // namespace belay::stress
