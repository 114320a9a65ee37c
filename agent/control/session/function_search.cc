#include "agent/control/session/function_search.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "agent/control/session/name_matcher.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/sources/host.h"
#include "safety/platform/libc.h"
#include "safety/platform/machine.h"

namespace belay::control {
namespace {

// A probe there could be reached from a probe.
bool serves_probes(const native::Module& module) {
  const auto has = [&](auto* function) {
    return module.code.contains(Address::of(reinterpret_cast<void*>(function)));
  };
  return has(&clock_gettime) || has(&syscall) || has(&__errno_location) || has(&serves_probes) ||
         module.path == "[vdso]" || module.path.starts_with("/memfd:libbelay");
}

// False if it has been unloaded since the scan.
bool keep_loaded(const native::Module& module) {
  if (machine::page_start(getauxval(AT_PHDR)) == module.header.value()) return true;  // The program itself.
  Dl_info library{};
  SafeAccess memory;
  return dladdr(reinterpret_cast<void*>(module.code.begin.value()), &library) != 0 &&
         libc::open_loaded(library.dli_fname, RTLD_NODELETE) != nullptr &&
         native::still_loaded(memory, module);
}

struct FoundFunction {
  const native::Module* module;
  std::string symbol;
  AddressRange code;
};

}  // namespace

Result<std::vector<AddressRange>> find_functions(const native::ModuleTable& modules, const FindSymbols& find,
                                                 std::string_view name) {
  NameMatcher matcher(name);
  std::vector<FoundFunction> found;
  for (const native::Module& module : modules.modules()) {
    size_t room = 16 * sources::kMostNamedFunctions;  // With aliases and variables.
    const auto wanted = [&](std::string_view symbol) {
      // One with a dot is a part that the compiler split off, and one with an at sign is another's function.
      const bool is_whole = symbol.find_first_of(".@") == kNowhere;
      return room > 0 && (is_whole ? matcher.matches(symbol) : symbol == name) && room-- > 0;
    };
    for (const profile::ElfSymbol& symbol : find(module, wanted)) {
      const Address begin(module.load_bias + symbol.address);
      const auto is_alias = [&](const FoundFunction& other) { return other.code.begin == begin; };
      if (module.code.contains(begin) && std::ranges::none_of(found, is_alias))
        found.push_back({&module, symbol.name, {begin, begin + static_cast<int64_t>(symbol.size)}});
    }
  }
  if (found.empty()) {
    const std::string near = matcher.near_matches();
    return Error{formatted("no loaded library has a function named {}.{}", name,
                           near.empty() ? " Its library must be loaded already, and have symbols" : near)};
  }
  if (found.size() > sources::kMostNamedFunctions) {
    return Error{formatted("{} names more than {} functions, such as {} and {}; give one symbol", name,
                           sources::kMostNamedFunctions, found[0].symbol, found[1].symbol)};
  }
  std::vector<AddressRange> functions;
  for (const auto& [module, symbol, code] : found) {
    if (serves_probes(*module))
      return Error{formatted("{} is in {}, which the hook itself calls", name, base_name(module->path))};
    if (!keep_loaded(*module))
      return Error{formatted("{} is in {}, which cannot be kept loaded", name, base_name(module->path))};
    functions.push_back(code);
  }
  return functions;
}

}  // namespace belay::control
