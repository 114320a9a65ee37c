#include "agent/control/session/function_search.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/symbols/names.h"
#include "agent/sources/host.h"
#include "safety/platform/libc.h"
#include "safety/platform/machine.h"

namespace belay::control {
namespace {

// Compares symbols with the name that the user gave, and remembers those that come close.
class NameMatcher {
 public:
  explicit NameMatcher(std::string_view typed)
      : typed_(typed),
        is_prefix_(typed.ends_with('*')),
        stem_(typed.substr(0, typed.size() - (is_prefix_ ? 1 : 0))) {}

  // A symbol with a dot is a part that the compiler split off, and one with an at sign is another's function.
  bool matches(std::string_view symbol) {
    if (symbol.find_first_of(".@") != kNowhere) return symbol == typed_;
    if (is_named(symbol)) return true;
    // Demangling all would take seconds, and a slip leaves one part of a name whole.
    const auto is_in_symbol = [&](std::string_view part) { return symbol.find(part) != kNowhere; };
    if (symbol.starts_with("_Z") && std::ranges::none_of(parts_, is_in_symbol)) return false;
    const std::string name = profile::demangle(std::string(symbol)).name;
    if (is_named(name)) return true;
    if (is_slip_from(name)) {
      keep(slips_, name);
    } else if (name.find(stem_) != kNowhere || name.ends_with(last_part())) {
      keep(relatives_, name);
    }
    return false;
  }

  std::string near_matches() const {
    const std::set<std::string>& near = slips_.empty() ? relatives_ : slips_;
    return near.empty() ? "" : formatted(" Did you mean {}?", alternatives({near.begin(), near.end()}));
  }

 private:
  static void keep(std::set<std::string>& names, const std::string& name) {
    constexpr size_t kMostNamed = 5;
    if (names.size() < kMostNamed) names.insert(name);
  }

  bool is_named(std::string_view name) const { return is_prefix_ ? name.starts_with(stem_) : name == stem_; }
  std::string last_part() const { return formatted("::{}", parts_.empty() ? stem_ : parts_.back()); }

  // But for their common ends, both are a few letters.
  bool is_slip_from(std::string_view name) const {
    constexpr size_t kMostLetters = 2;
    const std::string one = lowercase(stem_);
    const std::string other = lowercase(name);
    const size_t head = std::ranges::mismatch(one, other).in1 - one.begin();
    const size_t tail =
        std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend()).first - one.rbegin();
    return std::max(one.size(), other.size()) <=
           std::min({head + tail, one.size(), other.size()}) + kMostLetters;
  }

  const std::string_view typed_;
  const bool is_prefix_;
  const std::string_view stem_;
  const std::vector<std::string_view> parts_ = pieces(stem_, ':');
  std::set<std::string> slips_;
  std::set<std::string> relatives_;
};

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
      return room > 0 && matcher.matches(symbol) && room-- > 0;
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
