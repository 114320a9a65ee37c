#include "agent/profile/symbols/symbols.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <utility>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/symbols/elf_table.h"
#include "agent/profile/symbols/kernel_symbols.h"
#include "agent/profile/symbols/module_files.h"

namespace belay::profile {
namespace {

constexpr size_t kMostModules = 64;

size_t room_of(const SymbolSearch& search) {
  return search.budget != nullptr ? search.budget->available() / 2 : SIZE_MAX;
}

}  // namespace

std::string SymbolSearch::path_by_id(std::string_view build_id) const {
  return formatted("{}/.build-id/{}/{}.debug", debug_folder, hex_bytes(build_id.substr(0, 1)),
                   hex_bytes(build_id.substr(1)));
}

std::string fetched_folder_name(uid_t user) { return formatted(".belay-symbols-{}", user); }

std::string fetched_file_name(std::string_view build_id) {
  return hex_bytes(build_id.substr(0, sizeof record::ModuleEntry::build_id)) + ".debug";
}

struct Symbols::Entry {
  Module module;
  ElfTable table;
};

Symbols::Symbols(Source source, SymbolSearch search) : source_(source), search_(std::move(search)) {}

Symbols::~Symbols() = default;

std::optional<std::string> Symbols::function_at(const Module& module, uint64_t address) {
  if (const auto known = std::ranges::find(modules_, module, &Entry::module); known != modules_.end()) {
    std::rotate(known, known + 1, modules_.end());
    if (modules_.back().table.outdated(module, search_)) modules_.pop_back();
  }
  if (modules_.empty() || modules_.back().module != module) {
    if (modules_.size() == kMostModules) modules_.erase(modules_.begin());
    Module found = module;
    found.path = path_of(module);
    modules_.push_back({module, ElfTable(found, source_, search_, room_of(search_))});
  }
  std::string name = modules_.back().table.function_at(address);
  return name.empty() ? std::nullopt : std::optional(std::move(name));
}

std::string Symbols::path_of(const Module& module) const {
  std::array<char, PATH_MAX> real{};
  // A relative path meant something only to the process that loaded it.
  const bool follows = module.inode == 0 && !names_a_descriptor(module.path) &&
                       (module.path.starts_with('/') || source_ == Source::kThisProcess);
  return follows && realpath(module.path.c_str(), real.data()) != nullptr ? real.data() : module.path;
}

std::optional<std::string> Symbols::kernel_function_at(uint64_t pc) {
  if (source_ == Source::kEarlierBoot) return std::nullopt;
  read_kernel([] {});
  return kernel_->function_at(pc);
}

void Symbols::read_kernel(const std::function<void()>& meanwhile, const Descriptor& kallsyms) {
  if (kallsyms) {
    kernel_ = nullptr;
    kernel_ = std::make_unique<KernelSymbols>(kallsyms, meanwhile);
  }
  if (!kernel_) kernel_ = std::make_unique<KernelSymbols>("/proc/kallsyms", meanwhile);
}

std::vector<ElfSymbol> find_symbols(const Module& module, const std::function<bool(std::string_view)>& wanted,
                                    const SymbolSearch& search) {
  const ElfTable table(module, Symbols::Source::kThisProcess, search, room_of(search),
                       ElfTable::Contents::kVariablesToo);
  return table.find(wanted);
}

std::string read_debug_frame(const Module& module, const SymbolSearch& search) {
  constexpr size_t kLargestSection = 16 << 20;
  constexpr std::string_view kName = ".debug_frame";
  const auto has_section = [&](const ElfFile& file) { return file.section_named(kName) != nullptr; };
  std::optional<ElfFile> file = open_own_file(module, Symbols::Source::kThisProcess);
  if (!file || !has_section(*file))
    file = open_debug_file(module, file ? &*file : nullptr, search, has_section);
  // Its compressed form is in memory beside it, and then its index.
  return file ? file->content(*file->section_named(kName), std::min(kLargestSection, room_of(search) / 2))
              : "";
}

}  // namespace belay::profile
