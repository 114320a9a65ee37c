#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/plumbing/descriptor.h"
#include "agent/record/entries.h"
#include "safety/budget.h"

namespace belay::profile {

// A loaded ELF image, as record::ModuleEntry describes it.
struct Module {
  std::string path;  // Or "[vdso]".
  uint64_t load_bias = 0;
  uint64_t header = 0;
  uint64_t inode = 0;      // Identifies the file when there is no build id. Zero accepts any.
  std::string build_id;    // Raw bytes; may be empty.
  record::HeadProof head;  // So does this, unless it is zero.

  bool operator==(const Module&) const = default;
};

struct ElfSymbol {
  std::string name;      // Mangled.
  uint64_t address = 0;  // An ELF virtual address: add the load bias.
  uint64_t size = 0;
};

// Where symbols are sought, beyond the module's own folder, and in how much memory.
struct SymbolSearch {
  std::string debug_folder = "/usr/lib/debug";
  // No module takes more than half of what it has left.
  const Budget* budget = nullptr;

  std::string path_by_id(std::string_view build_id) const;
};

// For the command, as it starts; the JVM never has one. `fetch` gives the path of the debug file for a build
// id that no search has found, or nothing.
void set_last_resort(std::string (*fetch)(const std::string& build_id));

// In a JVM's /tmp, where the command leaves the symbols that it fetched for it.
std::string fetched_folder_name(uid_t user);
std::string fetched_file_name(std::string_view build_id);

class KernelSymbols;

// Names native and kernel code. It reads a module on first use and keeps an index of 12 bytes a function,
// and the names, for the 64 modules used last. It holds no descriptor.
class Symbols {
 public:
  // Which process the addresses come from. Only this one can fall back on its loaded images.
  enum class Source : uint8_t { kThisProcess, kDeadProcess, kEarlierBoot };

  explicit Symbols(Source source = Source::kThisProcess, SymbolSearch search = {});
  ~Symbols();

  // The mangled name of the function that holds an ELF virtual address.
  std::optional<std::string> function_at(const Module& module, uint64_t address);
  // The same whether the kernel or the loader gave the path: only the kernel's has its links followed.
  std::string path_of(const Module& module) const;
  std::optional<std::string> kernel_function_at(uint64_t pc);
  // Does now what the first kernel_function_at would. That takes tens of milliseconds, during which
  // `meanwhile` is called often; it must not use this object. An open `kallsyms` replaces what was read.
  void read_kernel(const std::function<void()>& meanwhile, const Descriptor& kallsyms = {});

 private:
  struct Entry;

  Source source_;
  SymbolSearch search_;
  std::vector<Entry> modules_;  // The most recently used is last.
  std::unique_ptr<KernelSymbols> kernel_;
};

// The functions and variables of a module of this process whose mangled names are wanted. Keeps nothing.
std::vector<ElfSymbol> find_symbols(const Module& module, const std::function<bool(std::string_view)>& wanted,
                                    const SymbolSearch& search = {});

// The .debug_frame of a module of this process, from its file or its debug file. Empty if there is none, or
// it is over 16 MB.
std::string read_debug_frame(const Module& module, const SymbolSearch& search = {});

}  // namespace belay::profile
