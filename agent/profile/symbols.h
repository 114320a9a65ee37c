#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "safety/result.h"

namespace belay::profile {

// A loaded ELF image, as record::ModuleEntry describes it.
struct Module {
  std::string path;  // Or "[vdso]".
  uint64_t load_bias = 0;
  uint64_t header = 0;
  uint64_t inode = 0;    // Identifies the file when there is no build id. Zero accepts any.
  std::string build_id;  // Raw bytes; may be empty.

  bool operator==(const Module&) const = default;
};

struct ElfSymbol {
  std::string name;      // Mangled.
  uint64_t address = 0;  // An ELF virtual address: add the load bias.
  uint64_t size = 0;
};

class ElfSymbols;
class KernelSymbols;

// Names native and kernel code. It reads a module on first use and keeps an index of 12 bytes a function,
// and the names, for the 64 modules used last. It holds no descriptor.
class Symbols {
 public:
  // Which process the addresses come from. Only this one can fall back on its loaded images.
  enum class Source : uint8_t { kThisProcess, kDeadProcess, kEarlierBoot };

  explicit Symbols(Source source = Source::kThisProcess);
  ~Symbols();

  // The mangled name of the function that holds an ELF virtual address.
  std::optional<std::string> function_at(const Module& module, uint64_t address);
  std::optional<std::string> kernel_function_at(uint64_t pc);
  // Does now what the first kernel_function_at would. That takes tens of milliseconds, during which
  // `meanwhile` is called often; it must not use this object.
  void read_kernel(const std::function<void()>& meanwhile);

 private:
  struct Entry;

  Source source_;
  std::vector<Entry> modules_;  // The most recently used is last.
  std::unique_ptr<KernelSymbols> kernel_;
};

// The functions of a module of this process whose mangled names start with `prefix`. It fails only if no
// symbol table can be read; a stripped file gives an empty list. Keeps nothing.
Result<std::vector<ElfSymbol>> find_functions(const Module& module, std::string_view prefix);
std::vector<ElfSymbol> find_symbols(const Module& module,
                                    const std::function<bool(std::string_view)>& wanted);

}  // namespace belay::profile
