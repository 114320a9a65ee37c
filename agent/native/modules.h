#pragma once

// The executable files loaded in this process, learnt without calling the loader.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "agent/native/image.h"        // IWYU pragma: export
#include "agent/native/loader_list.h"  // IWYU pragma: export
#include "safety/address.h"
#include "safety/result.h"

namespace belay::native {

// An image, with what the kernel says of its file.
struct Module : Image {
  uint64_t inode = 0;
  std::string path;  // As the kernel gives it, less any " (deleted)"; or "[vdso]".
  std::shared_ptr<DebugFrame> debug_frame_owner;  // Shared with the same module in other scans.

  bool operator==(const Module& other) const {
    return identity == other.identity && code.begin == other.code.begin && link == other.link &&
           inode == other.inode && path == other.path;
  }
};

// An immutable snapshot.
class ModuleTable {
 public:
  // Reads /proc/self/maps, and ELF headers through SafeAccess. It allocates, so it is for the worker thread.
  // A library that is being loaded or unloaded meanwhile may be left out.
  // What `earlier` has read of .debug_frame is kept.
  static Result<ModuleTable> scan(const ModuleTable* earlier = nullptr);

  // Answers the walks that asked for a module's .debug_frame. True if there was one to be had.
  bool read_debug_frames(const std::function<std::string(const Module&)>& read_section) const;

  // Null when no module's code holds `pc`. Signal-safe.
  const Module* find(Address pc) const {
    const auto first_not_below =
        std::ranges::partition_point(modules_, [pc](const Module& module) { return module.code.end <= pc; });
    return first_not_below != modules_.end() && first_not_below->code.contains(pc) ? &*first_not_below
                                                                                   : nullptr;
  }

  std::span<const Module> modules() const { return modules_; }
  // Where the loader's list starts, for the libraries that came after the scan.
  Address first_link() const { return first_link_; }
  bool operator==(const ModuleTable& other) const { return modules_ == other.modules_; }

 private:
  std::vector<Module> modules_;  // In address order, and disjoint.
  Address first_link_;
};

}  // namespace belay::native
