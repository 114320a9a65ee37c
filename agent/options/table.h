#pragma once

// The one list of options, and of the library's actions. It drives the option-string parser, the command's
// flags, --help, the reference page and the shell completions.

#include <cstdint>
#include <span>
#include <string_view>

#include "safety/result.h"

namespace belay::options {

struct Draft;

enum class Group : uint8_t {
  kAction,
  kEvents,
  kSession,
  kFormat,  // A word for -o.
  kOutput,
  kCommand,
  kIgnored,  // Accepted with a warning, because clients send it.
  kRefused,
};

struct Row {
  Group group;
  std::string_view key;    // In an option string, or the word for an action; empty if it is only a flag.
  std::string_view flags;  // "-x --long", "--long", or empty if there is no flag.
  // "" takes no value, "N" needs one, and "[N]" needs one only as a flag.
  std::string_view value;
  std::string_view help;
  // Null where an option string has nothing to set: the command's own flags, and ignored and refused keys.
  Status (*apply)(Draft& draft, std::string_view value) = nullptr;
  std::string_view choices;  // For completion, separated by spaces.

  bool in_option_string() const { return apply != nullptr || group >= Group::kIgnored; }
  bool value_is_optional() const { return value.starts_with('['); }
};

std::span<const Row> table();

// The row of an option string's key, in either case, or null.
const Row* find_key(std::string_view key);

}  // namespace belay::options
