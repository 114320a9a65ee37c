#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stress/runner/selection.h"

namespace belay::stress {

enum class Verdict : uint8_t { kPass, kFail, kSkip };

struct Finding {
  Trial trial;
  Verdict verdict = Verdict::kFail;
  std::string detail;    // The figures, the failure or the reason for the skip.
  std::string evidence;  // A folder, which is removed unless the trial fails.
  std::string replay;
  std::string checks;  // Lines of checks.tsv.
  double seconds = 0;
  std::string profiler;  // Empty unless several are compared.
};

struct Campaign {
  Settings settings;
  std::string directory;
  Words replay_flags;  // What, besides the case and the JDK, repeats a trial.
  unsigned jobs = 1;
  std::string profiler;
};

// Runs each trial once, in a process of its own. The findings are in the trials' order.
std::vector<Finding> run_trials(const std::vector<Trial>& trials, const Campaign& campaign,
                                void (*announce)(const Finding&));

}  // namespace belay::stress
