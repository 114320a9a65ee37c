#include "agent/control/session/symbol_lookup.h"

#include <map>

#include "agent/control/session/name_matcher.h"
#include "agent/options/counting.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::control {

Result<Address> look_up_symbol(const std::string& name, const std::vector<profile::Module>& modules,
                               const profile::SymbolSearch& search) {
  constexpr size_t kMostSymbolsNamed = 5;
  NameMatcher matcher(name);
  std::map<uint64_t, std::string> found;
  for (const profile::Module& module : modules) {
    if (module.path.starts_with("/memfd:libbelay")) continue;
    for (const profile::ElfSymbol& symbol :
         profile::find_symbols(module, [&](std::string_view text) { return matcher.matches(text); }, search))
      found.try_emplace(module.load_bias + symbol.address,
                        formatted("{} in {}", symbol.name, base_name(module.path)));
  }
  if (found.size() == 1) return Address(found.begin()->first);
  if (found.empty()) {
    const std::string event = options::suggest_event(name);
    const std::string near = event.empty() ? matcher.near_matches() : event;
    return Error{printable(formatted(
        "No event, and no symbol of a loaded library, is named {}.{}", name,
        near.empty() ? " A function may be inlined, or its library stripped or not yet loaded." : near))};
  }
  std::vector<std::string> choices;
  for (const auto& [address, text] : found) {
    if (choices.size() < kMostSymbolsNamed) choices.push_back(formatted("{} at {:#x}", text, address));
  }
  return Error{printable(formatted("{} symbols match {}: {}{}. Give one's mangled name, or mem:ADDRESS:x",
                                   found.size(), name, joined(choices, ", "),
                                   found.size() > choices.size() ? " and more" : ""))};
}

}  // namespace belay::control
