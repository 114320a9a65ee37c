#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/profile/symbols/elf_bytes.h"
#include "agent/profile/symbols/elf_file.h"
#include "agent/profile/symbols/loaded_library.h"
#include "agent/profile/symbols/symbols.h"

namespace belay::profile {

// A module's functions, from the fullest symbol tables that provably belong to it. It holds no descriptor.
class ElfTable {
 public:
  enum class Contents : uint8_t { kFunctions, kVariablesToo };

  // It takes at most `room` bytes of the heap, and leaves out what does not fit.
  ElfTable(const Module& module, Symbols::Source source, const SymbolSearch& search, size_t room,
           Contents contents = Contents::kFunctions);

  // Mangled, and with "@plt" for a stub. Empty if there is none.
  std::string function_at(uint64_t address) const;
  // Stubs are left out.
  std::vector<ElfSymbol> find(const std::function<bool(std::string_view)>& wanted) const;
  // Whether one of its files was rewritten in place, or a debug file that it lacked has come.
  bool outdated(const Module& module, const SymbolSearch& search) const;

 private:
  struct Range {
    uint32_t address;
    uint32_t size;
    uint32_t name;
  };
  // Functions that share a string table.
  struct Part {
    std::vector<Range> ranges;  // In address order.
    ElfBytes names;

    std::string name_at(uint64_t address) const;
  };
  struct Read {
    std::string path;
    struct stat status;
  };

  bool is_indexed(const Elf64_Sym& symbol) const;
  void add_table(const ElfFile& file, uint32_t type);
  void add_table(const ElfBytes& bytes, const SymbolTablePlace& place);
  void add_loaded_exports(const Module& module);
  void add_stubs(const ElfFile& file);
  std::string name_at(uint64_t address) const;

  size_t room_;
  Contents contents_;
  std::vector<Part> parts_;
  Part stubs_;
  std::vector<Read> files_;
  std::optional<std::vector<std::string>> debug_files_tried_;  // Set unless a whole table was found.
};

}  // namespace belay::profile
