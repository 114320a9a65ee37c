#include "agent/plumbing/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "agent/plumbing/formatted.h"

namespace belay {
namespace {

constexpr char32_t kReplacement = 0xfffd;

// Takes one sequence, which may be a surrogate or the JVM's two-byte NUL; or else one byte.
char32_t take_sequence(std::string_view& text) {
  constexpr std::array<char32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text[0]);
  const std::string_view rest = text.substr(1);
  text = rest;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return lead;
  if (length == 1 || length > 4 || rest.size() < length - 1) return kReplacement;
  char32_t value = lead & (0x7fU >> length);
  for (const char next : rest.substr(0, length - 1)) {
    if ((next & 0xc0) != 0x80) return kReplacement;
    value = (value << 6) | static_cast<char32_t>(next & 0x3f);
  }
  const bool modified_nul = length == 2 && value == 0;
  if ((value < kLeast[length] && !modified_nul) || value > 0x10ffff) return kReplacement;
  text.remove_prefix(length - 1);
  return value;
}

char32_t take_code_point(std::string_view& text) {
  const char32_t first = take_sequence(text);
  if (first < 0xd800 || first > 0xdfff) return first;
  if (first >= 0xdc00 || text.empty()) return kReplacement;
  std::string_view rest = text;
  const char32_t second = take_sequence(rest);
  if (second < 0xdc00 || second > 0xdfff) return kReplacement;
  text = rest;
  return 0x10000 + ((first - 0xd800) << 10) + (second - 0xdc00);
}

// Control characters, line and paragraph separators, and overrides of the writing direction.
bool is_control(char32_t c) {
  return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

// A half rounds up, where fmt alone would round it to even.
std::string decimal(double value, int places) {
  double scale = 1;
  for (int i = 0; i < places; ++i) scale *= 10;
  return formatted("{:.{}f}", std::round(value * scale) / scale, places);
}

std::string scaled(uint64_t amount, double step, std::initializer_list<std::string_view> units) {
  auto value = static_cast<double>(amount);
  const std::string_view* unit = units.begin();
  for (; value >= step && unit + 1 != units.end(); ++unit) value /= step;
  std::string number = decimal(value, 1);
  if (number.ends_with(".0")) number.resize(number.size() - 2);
  return formatted("{} {}", number, *unit);
}

}  // namespace

std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view before = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), before.size() + separator.size()));
  return before;
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
}

void append_utf8(std::string& out, char32_t code_point) {
  if (code_point < 0x80) {
    out += static_cast<char>(code_point);
    return;
  }
  const int continuations = 1 + (code_point >= 0x800 ? 1 : 0) + (code_point >= 0x10000 ? 1 : 0);
  out += static_cast<char>((0xff80U >> continuations) | (code_point >> (6 * continuations)));
  for (int i = continuations - 1; i >= 0; --i)
    out += static_cast<char>(0x80 | ((code_point >> (6 * i)) & 0x3f));
}

std::string to_utf8(std::string_view bytes) {
  std::string out;
  out.reserve(bytes.size());
  while (!bytes.empty()) append_utf8(out, take_code_point(bytes));
  return out;
}

std::string unicode_escape(char32_t code_point) { return formatted("\\u{:04x}", uint32_t{code_point}); }

std::string printable(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    if (const char32_t c = take_code_point(text); is_control(c)) {
      out += unicode_escape(c);
    } else {
      append_utf8(out, c);
    }
  }
  return out;
}

std::string hex_bytes(std::string_view bytes) {
  std::string out;
  for (const char byte : bytes) out += formatted("{:02x}", static_cast<uint8_t>(byte));
  return out;
}

std::string percent(uint64_t part, uint64_t whole, int places) {
  return decimal(whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole), places) + "%";
}

std::string readable_duration(uint64_t nanoseconds) {
  return scaled(nanoseconds, 1000, {"ns", "us", "ms", "s"});
}

std::string readable_size(uint64_t bytes) { return scaled(bytes, 1024, {"B", "KB", "MB", "GB", "TB"}); }

std::string readable_amount(uint64_t amount, std::string_view unit) {
  if (unit == "ns") return readable_duration(amount);
  return unit == "bytes" ? readable_size(amount) : formatted("{} {}", amount, unit);
}

std::string counted(uint64_t count, std::string_view noun) {
  return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string align_left(std::string_view text, size_t width) {
  return std::string(text).append(width - std::min(width, text.size()), ' ');
}

}  // namespace belay
