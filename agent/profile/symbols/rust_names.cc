#include "agent/profile/symbols/names.h"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdint>

#include "agent/plumbing/text.h"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares it again, differently.
#include <libiberty/demangle.h>

namespace belay::profile {

// The demangler's licence lets it be linked into any program. That of libiberty's table of character classes
// does not, so this takes its place, with the three classes that the demangler asks for.
extern const std::array<uint16_t, 256> kCharacterClasses asm("_sch_istable");
constinit const std::array<uint16_t, 256> kCharacterClasses = [] {
  constexpr uint16_t kDigit = 0x04;
  constexpr uint16_t kLower = 0x08;
  constexpr uint16_t kUpper = 0x80;
  std::array<uint16_t, 256> classes{};
  std::fill(&classes['0'], &classes['9' + 1], kDigit);
  std::fill(&classes['a'], &classes['z' + 1], kLower);
  std::fill(&classes['A'], &classes['Z' + 1], kUpper);
  return classes;
}();

namespace {

constexpr size_t kLongestRustName = 4096;

// Back references let a short name stand for one of any length, and the demangler cannot be told to stop.
struct BoundedName {
  std::string text;
  std::jmp_buf too_long;
};

void append_piece(const char* piece, size_t size, void* argument) {
  auto& name = *static_cast<BoundedName*>(argument);
  // The demangler holds no memory, except while it prints an identifier that is not ASCII.
  if (name.text.size() > kLongestRustName && is_ascii({piece, size}))
    std::longjmp(name.too_long, 1);  // NOLINT(cert-err52-cpp): only C frames lie between.
  name.text.append(piece, size);
}

[[gnu::noinline]] bool demangle_into(const char* symbol, BoundedName& name) {
  if (setjmp(name.too_long) != 0) return false;  // NOLINT(cert-err52-cpp)
  return rust_demangle_callback(symbol, DMGL_NO_OPTS, append_piece, &name) != 0;
}

std::optional<std::string> demangle_bounded(const std::string& symbol) {
  BoundedName name;
  if (!demangle_into(symbol.c_str(), name) || name.text.size() > kLongestRustName) return std::nullopt;
  return std::move(name.text);
}

// The demangler counts through the lifetimes after "FG" or "DG" even where it prints nothing, and two digits
// or more could take for ever. An H in place of the G is as good inside an identifier, and an error there.
std::string without_large_binders(std::string symbol) {
  for (size_t at = 1; at + 2 < symbol.size(); ++at) {
    const bool binds = symbol[at] == 'G' && (symbol[at - 1] == 'F' || symbol[at - 1] == 'D');
    if (binds && symbol[at + 1] != '_' && symbol[at + 2] != '_') symbol[at] = 'H';
  }
  return symbol;
}

}  // namespace

std::optional<std::string> demangle_rust(const std::string& symbol) {
  if (symbol.starts_with("_ZN")) {
    // Dots are part of such a name. It ends with a hash, after which the compiler may have added a suffix.
    constexpr size_t kHashSize = std::string_view("17h0123456789abcdefE").size();
    const size_t hash = symbol.rfind("17h");
    return hash == kNowhere ? std::nullopt : demangle_bounded(symbol.substr(0, hash + kHashSize));
  }
  if (!symbol.starts_with("_R")) return std::nullopt;
  const std::string base = symbol.substr(0, symbol.find('.'));
  const std::string trial = without_large_binders(base);
  return trial == base || demangle_bounded(trial) ? demangle_bounded(base) : std::nullopt;
}

}  // namespace belay::profile
