#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "agent/cli/push/settings.h"

namespace belay::cli::pushing {

struct Response {
  long status = 0;   // Zero if no answer came.
  std::string body;  // Its start, or why no answer came.
  std::chrono::seconds retry_after{0};
};

// A connection to the receiver, through the system's libcurl.
class Http {
 public:
  static Outcome<std::unique_ptr<Http>> open(const Settings& settings);
  virtual ~Http() = default;

  // `query` and `headers` are added to those of the settings. It follows no redirect, which would take the
  // credentials elsewhere.
  virtual Response post(const std::string& query, const std::vector<std::string>& headers,
                        std::string_view body) = 0;
};

}  // namespace belay::cli::pushing
