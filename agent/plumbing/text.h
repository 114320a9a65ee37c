#pragma once

// Text for people. Nothing here depends on the locale, which the JVM sets from its environment.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace belay {

inline constexpr size_t kNowhere = std::string_view::npos;

// Takes the text up to the separator or the end, and drops the separator.
std::string_view take_until(std::string_view& text, std::string_view separator);

bool is_ascii(std::string_view text);
// From UTF-8 or the JVM's modified UTF-8. Any other byte becomes U+FFFD.
std::string to_utf8(std::string_view bytes);
void append_utf8(std::string& out, char32_t code_point);

std::string unicode_escape(char32_t code_point);  // \uXXXX
// With whatever could end a line or steer a terminal written as \uXXXX.
std::string printable(std::string_view text);

std::string hex_bytes(std::string_view bytes);
std::string percent(uint64_t part, uint64_t whole, int places);  // With its sign: "12.5%".
std::string readable_duration(uint64_t nanoseconds);
std::string readable_size(uint64_t bytes);
// By the unit: "ns", "bytes", or a plural that follows the number.
std::string readable_amount(uint64_t amount, std::string_view unit);
// "1 sample", "2 samples".
std::string counted(uint64_t count, std::string_view noun);
// By bytes, for text that need not be UTF-8.
std::string align_left(std::string_view text, size_t width);

}  // namespace belay
