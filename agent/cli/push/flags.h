#pragma once

#include <string>

namespace belay::cli {

// As they were typed. Empty for a flag that was not.
struct PushFlags {
  std::string endpoint;
  std::string protocol;
  std::string config;
  std::string state;
  bool once = false;

  bool operator==(const PushFlags&) const = default;
};

}  // namespace belay::cli
