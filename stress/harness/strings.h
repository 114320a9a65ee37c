#pragma once

#include <string>
#include <string_view>

#include "stress/harness/check.h"

namespace belay::stress {

bool contains(std::string_view whole, std::string_view part);
bool mentions(std::string_view whole, std::string_view part);  // In any case.
Words split(std::string_view whole, char separator);           // Without the empty parts.
std::string join(const Words& words, std::string_view separator);
Words operator+(Words first, const Words& second);

// These fail the scenario when there is no such thing.
double number(std::string_view digits);
double number_after(std::string_view whole, std::string_view marker);
std::string line_with(std::string_view whole, std::string_view part);

// One line that a shell splits into these words.
std::string shell_line(const Words& words);

}  // namespace belay::stress
