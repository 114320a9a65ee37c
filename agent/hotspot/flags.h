#pragma once

// The JVM's -XX flags. Usable before the VM starts, and without a fault handler.

#include <optional>
#include <string_view>

#include "agent/hotspot/tables.h"

namespace belay::hotspot {

struct Flag {
  Address value;
  bool is_default;
};

std::optional<Flag> find_flag(Libjvm& libjvm, const Tables& tables, std::string_view name);
// In this process.
std::optional<Flag> find_flag(const Tables& tables, std::string_view name);

template <typename T>
std::optional<T> flag_value(const Tables& tables, std::string_view name) {
  const auto flag = find_flag(tables, name);
  return flag ? std::optional(static_value<T>(flag->value)) : std::nullopt;
}

}  // namespace belay::hotspot
