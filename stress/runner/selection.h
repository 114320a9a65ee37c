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

// The JDKs at `homes`. Without any, those of BELAY_JDK_8 to BELAY_JDK_25, the unset ones with no home.
std::vector<Jdk> find_jdks(const Words& homes);

// Of those that were found, if any was, the one nearest to JDK 17.
Jdk nearest_to_usual(const std::vector<Jdk>& jdks);

// An installation of Belay or of async-profiler, or a bare library.
Distribution find_distribution(const std::string& path);

// A name is SCENARIO or SCENARIO/CASE; none means all. The shard is "I/N", counted from 1.
std::vector<Trial> select_trials(const Words& names, const std::vector<Jdk>& jdks, bool full,
                                 std::string_view shard);

}  // namespace belay::stress
