#include "stress/harness/strings.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace belay::stress {

bool contains(std::string_view whole, std::string_view part) {
  return whole.find(part) != std::string_view::npos;
}

bool mentions(std::string_view whole, std::string_view part) {
  const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  return !std::ranges::search(whole, part, same).empty();
}

Words split(std::string_view whole, char separator) {
  Words parts;
  while (!whole.empty()) {
    const size_t end = std::min(whole.find(separator), whole.size());
    if (end != 0) parts.emplace_back(whole.substr(0, end));
    whole.remove_prefix(std::min(end + 1, whole.size()));
  }
  return parts;
}

std::string join(const Words& words, std::string_view separator) {
  std::string joined;
  for (const std::string& word : words) {
    if (&word != words.data()) joined += separator;
    joined += word;
  }
  return joined;
}

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

double number(std::string_view digits) {
  digits.remove_prefix(std::min(digits.find_first_not_of(" \t"), digits.size()));
  double value = 0;
  const auto parsed = std::from_chars(digits.begin(), digits.end(), value);
  require(parsed.ec == std::errc(), "expected a number at \"", digits.substr(0, 80), "\"");
  return value;
}

double number_after(std::string_view whole, std::string_view marker) {
  const size_t at = whole.find(marker);
  require(at != std::string_view::npos, "no \"", marker, "\" in: ", whole.substr(0, 2000));
  return number(whole.substr(at + marker.size()));
}

std::string line_with(std::string_view whole, std::string_view part) {
  for (const std::string& line : split(whole, '\n')) {
    if (contains(line, part)) return line;
  }
  fail(text("no line with \"", part, "\" in: ", whole.substr(0, 2000)));
}

std::string shell_line(const Words& words) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_./:=,+%@").find(c) != std::string_view::npos;
  };
  Words quoted;
  for (const std::string& word : words) {
    if (!word.empty() && std::ranges::all_of(word, plain)) {
      quoted.push_back(word);
      continue;
    }
    std::string inside;
    for (const char c : word) inside += c == '\'' ? std::string("'\\''") : std::string(1, c);
    quoted.push_back(text("'", inside, "'"));
  }
  return join(quoted, " ");
}

}  // namespace belay::stress
