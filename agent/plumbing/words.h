#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace belay {

// ASCII only, whatever the process's locale.
std::string lowercase(std::string_view text);

// The non-empty pieces between separators.
std::vector<std::string_view> pieces(std::string_view text, char separator);

std::string_view trimmed(std::string_view text);

// " Did you mean 'X'?" if one of the known words is a slip of the fingers away, else nothing.
std::string suggestion(std::string_view typed, const std::vector<std::string_view>& known);

// "a, b or c"
std::string alternatives(const std::vector<std::string_view>& words);

}  // namespace belay
