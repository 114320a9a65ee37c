#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "agent/profile/file.h"

namespace belay::profile {

// An ELF string table, kept without a descriptor: those are the application's. It outlasts its file's
// deletion. A large one is mapped, and read only by guarded loads.
class ElfNames {
 public:
  ElfNames(const File& file, uint64_t offset, uint64_t size);

  // Empty if it cannot be read.
  std::string at(uint32_t offset) const;

 private:
  std::shared_ptr<const char> bytes_;
  uint64_t size_ = 0;
};

}  // namespace belay::profile
