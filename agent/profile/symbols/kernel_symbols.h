#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "agent/plumbing/descriptor.h"

namespace belay::profile {

// The kernel's functions, held in memory because /proc/kallsyms cannot be read at an offset.
class KernelSymbols {
 public:
  // Empty if the file is missing or hides its addresses. Calls `meanwhile` often.
  explicit KernelSymbols(
      const std::string& path, const std::function<void()>& meanwhile = [] {})
      : KernelSymbols(Descriptor(path, O_RDONLY), meanwhile) {}
  KernelSymbols(const Descriptor& file, const std::function<void()>& meanwhile);

  std::optional<std::string> function_at(uint64_t pc) const;

 private:
  struct Start {
    uint32_t offset;  // From lowest_.
    uint32_t name;
  };

  uint64_t lowest_ = 0;
  std::deque<Start> starts_;
  std::deque<char> names_;  // Each ends with a NUL.
};

}  // namespace belay::profile
