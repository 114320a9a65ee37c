// A library's file, as the symbol reader finds it; a debug file from a server; and a mangled name.

#include "agent/profile/symbols/extract.h"
#include "agent/profile/symbols/names.h"
#include "agent/profile/symbols/symbols.h"
#include "fuzz/target.h"

void belay::fuzz::fuzz(std::string_view input) {
  const std::string path = as_file(input);
  for (const char* build_id : {"", "\x01\x23"}) {
    const profile::Module module{.path = path, .build_id = build_id};
    profile::read_debug_frame(module);
    const auto found = profile::find_symbols(module, [](std::string_view) { return true; });
    profile::Symbols symbols(profile::Symbols::Source::kDeadProcess);
    for (const profile::ElfSymbol& symbol : found)
      profile::demangle(symbols.function_at(module, symbol.address).value_or(""));
  }
  if (const auto file = profile::ElfFile::open(path)) {
    const auto extract = profile::ElfFile::read(profile::ElfBytes(profile::extract_symbols(*file)));
    require(!extract || extract->section_named(".symtab") != nullptr, "an extract has its symbols");
  }
  profile::demangle(std::string(input.substr(0, std::min<size_t>(input.find('\0'), 4096))));
}
