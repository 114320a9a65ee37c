#include "agent/control/session/symbol_lookup.h"

#include <algorithm>
#include <map>
#include <set>

#include "agent/options/counting.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/symbols/names.h"

namespace belay::control {
namespace {

constexpr size_t kMostSymbolsNamed = 5;

// Tells the symbols that have a name, and keeps those that come near it.
class SymbolMatcher {
 public:
  explicit SymbolMatcher(std::string_view typed)
      : any_end_(typed.ends_with('*')),
        name_(typed.substr(0, typed.size() - (any_end_ ? 1 : 0))),
        parts_(pieces(name_.substr(0, name_.find_first_of("(<")), ':')) {}

  bool matches(std::string_view symbol) {
    if (fits(symbol) && !symbol.ends_with(".cold")) return true;
    // Demangling is slow, and a mangled name has each part as it is.
    const auto is_in_symbol = [&](std::string_view part) { return symbol.find(part) != kNowhere; };
    const bool mangled = symbol.starts_with("_Z") || symbol.starts_with("_R");
    if (!mangled) consider(symbol);
    // A dot marks a piece that the compiler has split off.
    if (!mangled || symbol.find('.') != kNowhere || std::ranges::none_of(parts_, is_in_symbol)) return false;
    const profile::NativeName shown = profile::demangle(std::string(symbol));
    consider(shown.name);
    return fits(shown.name) || fits(shown.name + shown.parameters);
  }

  std::string near_matches() const {
    return near_.empty() ? "" : formatted(" Did you mean {}?", alternatives({near_.begin(), near_.end()}));
  }

 private:
  bool fits(std::string_view text) const { return any_end_ ? text.starts_with(name_) : text == name_; }

  // With a slip in its last part, or in its class, or without its class.
  void consider(std::string_view shown) {
    if (near_.size() == kMostSymbolsNamed || parts_.empty()) return;
    const std::string_view last = shown.substr(shown.rfind(':') + 1);
    const bool as_long = last.size() <= parts_.back().size() + 2 && last.size() + 2 >= parts_.back().size();
    if (last == parts_.back() || (as_long && !suggestion(parts_.back(), {lowercase(last)}).empty()))
      near_.emplace(shown);
  }

  bool any_end_;
  std::string_view name_;
  std::vector<std::string_view> parts_;
  std::set<std::string> near_;
};

}  // namespace

Result<Address> look_up_symbol(const std::string& name, const std::vector<profile::Module>& modules,
                               const profile::SymbolSearch& search) {
  SymbolMatcher matcher(name);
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
    const std::string near = matcher.near_matches();
    return Error{printable(
        formatted("No event, and no symbol of a loaded library, is named {}.{}", name,
                  near.empty() ? options::suggest_event(name) +
                                     " A function may be inlined, or its library stripped or not yet loaded."
                               : near))};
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
