#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "agent/profile/file.h"
#include "agent/profile/symbols.h"
#include "agent/profile/symbols/elf_names.h"

namespace belay::profile {

// One ELF symbol table and its names, in a file or, through /proc/self/mem, in a loaded image.
class ElfTable {
 public:
  // The fullest table that provably belongs to the module.
  static std::optional<ElfTable> open(const Module& module, Symbols::Source source);

  struct Entry {
    uint64_t address;
    uint64_t size;
    uint32_t name;
  };
  // Once only: it closes the file.
  void for_each_function(const std::function<void(const Entry&)>& visit, bool variables_too = false);
  // From then on. Empty if it cannot be read.
  std::string name(uint32_t offset) const { return names_->at(offset); }
  // False once the file has been rewritten in place.
  bool unchanged() const;

  struct Place {
    uint64_t symbols = 0;
    uint64_t count = 0;
    uint64_t names = 0;
    uint64_t names_size = 0;
    bool complete = false;  // A .symtab, which has local functions too.
  };

 private:
  ElfTable(File file, const Place& place, std::string path);
  static std::optional<ElfTable> in_file(const std::string& path, const Module& module);
  static std::optional<ElfTable> in_memory(const Module& module);

  File file_;
  std::string path_;  // Empty for a loaded image.
  Place place_;
  std::optional<ElfNames> names_;
  struct stat status_;
};

}  // namespace belay::profile
