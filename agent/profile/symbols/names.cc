#include "agent/profile/symbols/names.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <utility>

#include "agent/plumbing/text.h"

namespace belay::profile {
namespace {

// Where "+0x7f01", "/0x7f01" or ".0x7f01" starts. No Java package or class name starts with a digit.
size_t address_suffix(std::string_view name) {
  for (size_t at = name.find("0x", 1); at != kNowhere; at = name.find("0x", at + 1)) {
    const std::string_view rest = name.substr(at + 2);
    if (std::string_view("+/.").find(name[at - 1]) != kNowhere && rest.size() >= 8 &&
        rest.find_first_not_of("0123456789abcdef./;") == kNowhere) {
      return at - 1;
    }
  }
  return kNowhere;
}

// The start of the parameter list that closes last.
size_t parameters_start(std::string_view text) {
  size_t depth = 0;
  for (size_t at = text.rfind(')'); at != kNowhere; --at) {
    if (text[at] == ')') ++depth;
    if (text[at] == '(' && --depth == 0) return at;
  }
  return kNowhere;
}

NativeName demangle_function(const std::string& symbol) {
  // The demangler's stack grows with its input.
  constexpr size_t kLongestMangledName = 1024;
  if (auto rust = demangle_rust(symbol)) return {.name = *std::move(rust), .is_cpp = true};
  // The compiler's copies, such as f.cold and f.isra.0, are the same function to a reader.
  const std::string base = symbol.substr(0, symbol.find('.', 1));
  if (!base.starts_with("_Z") || base.size() > kLongestMangledName) return {.name = base};
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(base.c_str(), nullptr, nullptr, nullptr), &std::free);
  if (!demangled) return {.name = symbol};
  const std::string_view text = demangled.get();
  const size_t split = std::min(parameters_start(text), text.size());
  return {std::string(text.substr(0, split)), std::string(text.substr(split)), true};
}

}  // namespace

std::string stored_class_name(std::string_view jvm_name) {
  std::string name(jvm_name);
  if (const size_t suffix = address_suffix(name); suffix != kNowhere) {
    std::replace_if(
        name.begin() + static_cast<ptrdiff_t>(suffix), name.end(),
        [](char c) { return c == '+' || c == '/'; }, '.');
  }
  return name;
}

std::string stable_class_name(std::string_view name) {
  constexpr std::string_view kLambda = "$$Lambda";
  const size_t lambda = name.rfind(kLambda);
  const bool numbered = lambda != kNowhere && name.substr(lambda + kLambda.size()).starts_with('$');
  const size_t end = numbered ? lambda + kLambda.size() : address_suffix(name);
  return std::string(name.substr(0, end)) + (end != kNowhere && name.ends_with(';') ? ";" : "");
}

std::string source_class_name(std::string_view name) {
  constexpr std::string_view kCodes = "BCDFIJSZ";
  constexpr std::array kPrimitives = {"byte", "char", "double", "float", "int", "long", "short", "boolean"};
  const size_t dimensions = name.find_first_not_of('[');
  if (dimensions == 0 || dimensions == kNowhere) return std::string(name);
  std::string_view element = name.substr(dimensions);
  if (element.starts_with('L') && element.ends_with(';')) {
    element = element.substr(1, element.size() - 2);
  } else if (const size_t code = kCodes.find(element); element.size() == 1 && code != kNowhere) {
    element = kPrimitives[code];
  }
  std::string out(element);
  for (size_t i = 0; i < dimensions; ++i) out += "[]";
  return out;
}

NativeName demangle(const std::string& symbol) {
  const size_t suffix = std::min(symbol.find('@'), symbol.size());
  NativeName name = demangle_function(symbol.substr(0, suffix));
  name.name += symbol.substr(suffix);
  return name;
}

}  // namespace belay::profile
