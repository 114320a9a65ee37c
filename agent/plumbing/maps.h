#pragma once

// The kernel's list of a process's mappings, /proc/PID/maps. It allocates.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/plumbing/descriptor.h"
#include "safety/address.h"
#include "safety/result.h"

namespace belay {

struct FileMapping {
  AddressRange range;
  uint64_t offset = 0;
  uint64_t inode = 0;
  bool readable = false;
  bool executable = false;
  std::string path;  // Less any " (deleted)".
};

// One line of a maps file, without its newline. Nothing unless it maps a file or the vDSO.
std::optional<FileMapping> parse_mapping(std::string_view line);

// In address order, and disjoint. On failure errno says why.
std::optional<std::vector<FileMapping>> read_file_mappings(const Descriptor& maps);
Result<std::vector<FileMapping>> own_file_mappings();

}  // namespace belay
