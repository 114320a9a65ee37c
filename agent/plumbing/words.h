#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace belay {

// ASCII only, whatever the process's locale.
std::string lowercase(std::string_view text);

// The non-empty pieces between separators.
std::vector<std::string_view> pieces(std::string_view text, char separator);

// `words` is any range of strings or views.
std::string joined(const auto& words, std::string_view separator) {
  std::string text;
  for (std::string_view between; const std::string_view word : words)
    text.append(std::exchange(between, separator)).append(word);
  return text;
}

std::string_view trimmed(std::string_view text);

// Nothing unless all of the text is the number.
template <typename Integer = uint64_t>
std::optional<Integer> to_integer(std::string_view text, int base = 10) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

inline std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

// " Did you mean 'X'?" if one of the known words is a slip of the fingers away, else nothing.
std::string suggestion(std::string_view typed, const std::vector<std::string_view>& known);

// "a, b or c"
std::string alternatives(const std::vector<std::string_view>& words);

}  // namespace belay
