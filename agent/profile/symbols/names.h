#pragma once

// The spellings of classes, and of C++ and Rust functions.

#include <optional>
#include <string>
#include <string_view>

namespace belay::profile {

// With the address of a hidden class joined by a dot, where the JVM's symbol has a plus sign.
std::string stored_class_name(std::string_view jvm_name);
// Without what differs between runs: a hidden class's address and a lambda's number.
std::string stable_class_name(std::string_view name);
// As in source code, but for the slashes: byte[] for [B, java/lang/String[] for [Ljava/lang/String;.
std::string source_class_name(std::string_view name);

struct NativeName {
  std::string name;
  std::string parameters;  // With their parentheses and any qualifiers after them.
  bool is_cpp = false;     // Or Rust: formats have one type for both.
};
// A suffix such as "@plt" stays on the name.
NativeName demangle(const std::string& symbol);
// For both of Rust's manglings, and without the hashes. Nothing for any other name, or one that is longer
// than 4,096 bytes once demangled.
std::optional<std::string> demangle_rust(const std::string& symbol);

}  // namespace belay::profile
