#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace belay {

// Each * stands for any text. Class loading calls this, so it does not allocate.
constexpr bool fits_wildcards(std::string_view pattern, std::string_view text) {
  const size_t first = pattern.find('*');
  if (first == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, first))) return false;
  text.remove_prefix(first);
  pattern.remove_prefix(first + 1);
  for (size_t star = 0; (star = pattern.find('*')) != std::string_view::npos;
       pattern.remove_prefix(star + 1)) {
    const size_t found = text.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + star);
  }
  return text.ends_with(pattern);
}

// As the JVM spells them.
struct JavaMethod {
  std::string_view owner;
  std::string_view name;
  std::string_view descriptor;

  // As one text. No class or method has a dot in its name.
  std::string key() const {
    return std::string(owner).append(".").append(name).append(".").append(descriptor);
  }
  static JavaMethod of_key(std::string_view key) {
    const auto next = [&] {
      const std::string_view part = key.substr(0, key.find('.'));
      key.remove_prefix(std::min(part.size() + 1, key.size()));
      return part;
    };
    return {next(), next(), key};
  }
};

// Which of a method's calls are recorded.
struct CallFilter {
  uint64_t least_ns = 0;
  uint32_t every = 1;
};

// One `trace` option.
struct TracePattern {
  std::string typed;  // Without the threshold.
  std::string owner;  // These three are as in JavaMethod, with wildcards.
  std::string name;
  std::string descriptor;
  CallFilter filter;

  bool fits_class(std::string_view class_name) const { return fits_wildcards(owner, class_name); }
  bool fits(const JavaMethod& method) const {
    return fits_wildcards(name, method.name) && fits_class(method.owner) &&
           fits_wildcards(descriptor, method.descriptor);
  }
};

// What satisfies all the patterns that fit the method. Nothing if none does.
inline std::optional<CallFilter> filter_for(std::span<const TracePattern> patterns,
                                            const JavaMethod& method) {
  std::optional<CallFilter> finest;
  for (const TracePattern& pattern : patterns) {
    if (!pattern.fits(method)) continue;
    const CallFilter so_far = finest.value_or(pattern.filter);
    finest = {std::min(so_far.least_ns, pattern.filter.least_ns),
              std::min(so_far.every, pattern.filter.every)};
  }
  return finest;
}

// Every note on a pattern begins so.
inline constexpr std::string_view kTraceNote = "trace=";

}  // namespace belay
