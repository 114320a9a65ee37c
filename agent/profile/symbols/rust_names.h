#pragma once

#include <optional>
#include <string>

namespace belay::profile {

// For both of Rust's manglings, and without the hashes. Nothing for any other name, or one that is longer
// than 4,096 bytes once demangled.
std::optional<std::string> demangle_rust(const std::string& symbol);

}  // namespace belay::profile
