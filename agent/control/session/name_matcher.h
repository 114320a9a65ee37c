#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace belay::control {

// Tells the symbols that a user's name stands for, and remembers those that come close. The name is mangled,
// or as a profile shows it, with or without parameters. A * at its end matches anything.
class NameMatcher {
 public:
  explicit NameMatcher(std::string_view typed);  // Which must outlive it.

  bool matches(std::string_view symbol);
  // " Did you mean a or b?", or nothing.
  std::string near_matches() const;

 private:
  bool fits(std::string_view name) const { return is_prefix_ ? name.starts_with(stem_) : name == stem_; }
  void consider(std::string_view name);

  const bool is_prefix_;
  const std::string_view stem_;
  const std::vector<std::string_view> parts_;  // Namespaces and classes, then the function.
  std::set<std::string> slips_;
  std::set<std::string> relatives_;
};

}  // namespace belay::control
