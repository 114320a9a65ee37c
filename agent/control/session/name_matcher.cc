#include "agent/control/session/name_matcher.h"

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/symbols/names.h"

namespace belay::control {
namespace {

// But for their common ends, both are a few letters.
bool is_slip_of(std::string_view typed, std::string_view name) {
  constexpr size_t kMostLetters = 2;
  const std::string one = lowercase(typed);
  const std::string other = lowercase(name);
  const size_t head = std::ranges::mismatch(one, other).in1 - one.begin();
  const size_t tail =
      std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend()).first - one.rbegin();
  return std::max(one.size(), other.size()) <=
         std::min({head + tail, one.size(), other.size()}) + kMostLetters;
}

}  // namespace

NameMatcher::NameMatcher(std::string_view typed)
    : is_prefix_(typed.ends_with('*')),
      stem_(typed.substr(0, typed.size() - (is_prefix_ ? 1 : 0))),
      parts_(pieces(stem_.substr(0, stem_.find_first_of("(<")), ':')) {}

bool NameMatcher::matches(std::string_view symbol) {
  if (fits(symbol)) return !symbol.ends_with(".cold");
  if (!symbol.starts_with("_Z") && !symbol.starts_with("_R")) {
    consider(symbol);
    return false;
  }
  // A dot marks a piece that the compiler has split off. Demangling all would take seconds, and a slip leaves
  // one part of a name whole.
  const auto is_in_symbol = [&](std::string_view part) { return symbol.find(part) != kNowhere; };
  if (symbol.find('.') != kNowhere || std::ranges::none_of(parts_, is_in_symbol)) return false;
  const profile::NativeName shown = profile::demangle(std::string(symbol));
  if (fits(shown.name) || fits(shown.name + shown.parameters)) return true;
  consider(shown.name);
  return false;
}

void NameMatcher::consider(std::string_view name) {
  constexpr size_t kMostNamed = 5;
  if (parts_.empty() || slips_.size() == kMostNamed) return;
  const std::string_view last = name.substr(name.rfind(':') + 1);
  if (is_slip_of(stem_.substr(0, stem_.find('(')), name)) {
    slips_.emplace(name);
  } else if (relatives_.size() < kMostNamed &&
             (name.find(stem_) != kNowhere || is_slip_of(parts_.back(), last))) {
    relatives_.emplace(name);
  }
}

std::string NameMatcher::near_matches() const {
  const std::set<std::string>& near = slips_.empty() ? relatives_ : slips_;
  return near.empty() ? "" : formatted(" Did you mean {}?", alternatives({near.begin(), near.end()}));
}

}  // namespace belay::control
