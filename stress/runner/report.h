#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stress/runner/trials.h"

namespace belay::stress {

std::string progress_line(const Finding& finding);

// Case by JDK, then each skip and failure, then the totals.
std::string terminal_report(const std::vector<Finding>& findings);
std::string junit_report(const std::vector<Finding>& findings);
std::string checks_report(const std::vector<Finding>& findings);
std::string html_report(const std::vector<Finding>& findings, std::string_view heading);

}  // namespace belay::stress
