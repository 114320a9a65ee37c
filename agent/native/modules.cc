#include "agent/native/modules.h"

#include "agent/native/debug_frame.h"
#include "agent/plumbing/maps.h"
#include "safety/platform/libc.h"

namespace belay::native {
namespace {

// Even for code without unwind tables, the linker describes its own stubs and the C runtime's.
constexpr uint32_t kMostDescribedByLinker = 4;

// In the order of their dynamic sections.
std::vector<LoaderEntry> read_loader_entries(Address first_link) {
  SafeAccess live;
  std::vector<LoaderEntry> entries;
  for_each_link(live, first_link, [&](Address link, Address /*bias*/) {
    if (const auto entry = read_loader_entry(live, link)) entries.push_back(*entry);
  });
  std::ranges::sort(entries, {}, &LoaderEntry::dynamic);
  return entries;
}

// A file's first page is also mapped by whoever reads it as data, and again for each segment that shares
// the page. Only from the loader's own mapping does the code turn up where the headers say.
bool is_mapped_as_code(std::span<const FileMapping> mappings, const Module& module, uint64_t file_offset) {
  const Address begin = module.code.begin;
  const auto found = std::ranges::partition_point(
      mappings, [&](const FileMapping& mapping) { return mapping.range.end <= begin; });
  return found != mappings.end() && found->range.contains(begin) && found->executable &&
         found->inode == module.inode && found->offset + (begin - found->range.begin) == file_offset;
}

void add_modules(std::span<const FileMapping> mappings, std::span<const LoaderEntry> entries,
                 const FileMapping& start, std::vector<Module>& to) {
  SafeAccess live;
  Module module;
  if (!describe_image(live, start.range.begin, module)) return;
  module.inode = start.inode;
  module.path = start.path;
  const auto entry = std::ranges::lower_bound(entries, module.dynamic, {}, &LoaderEntry::dynamic);
  if (entry != entries.end() && entry->dynamic == module.dynamic) add_loader_entry(module, *entry);
  // Listed before the kernel gave its path and after its headers were read, it is one file throughout.
  if (!still_loaded(live, module)) return;
  for_each_segment(live, module.header, [&](const Elf64_Phdr& segment) {
    module.code = code_of(module, segment);
    const bool in_order = to.empty() || to.back().code.end <= module.code.begin;
    if (in_order && module.code.begin < module.code.end &&
        is_mapped_as_code(mappings, module, segment.p_offset)) {
      to.push_back(module);
    }
  });
}

}  // namespace

Result<ModuleTable> ModuleTable::scan(const ModuleTable* earlier) {
  ModuleTable table;
  table.first_link_ = Address::of(libc::first_link());
  const std::vector<LoaderEntry> entries = read_loader_entries(table.first_link_);
  const auto mappings = own_file_mappings();
  if (!mappings) return mappings.error();

  // Files without code are never touched: a read could wake a device, or wait for a disk.
  std::vector<uint64_t> with_code;
  for (const FileMapping& mapping : *mappings) {
    if (mapping.executable) with_code.push_back(mapping.inode);
  }
  std::ranges::sort(with_code);

  for (const FileMapping& mapping : *mappings) {
    if (mapping.offset == 0 && mapping.readable && std::ranges::binary_search(with_code, mapping.inode)) {
      add_modules(*mappings, entries, mapping, table.modules_);
    }
  }
  for (Module& module : table.modules_) {
    const Module* known = earlier != nullptr ? earlier->find(module.code.begin) : nullptr;
    const bool same = known != nullptr && *known == module;
    module.debug_frame_owner = same ? known->debug_frame_owner : std::make_shared<DebugFrame>();
    module.debug_frame = module.debug_frame_owner.get();
    // Every walk through such a module would break, so it does not wait for the first.
    if (SafeAccess live; count_described(live, module) <= kMostDescribedByLinker) module.debug_frame->ask();
  }
  return table;
}

bool ModuleTable::read_debug_frames(const std::function<std::string(const Module&)>& read_section) const {
  bool found = false;
  for (const Module& module : modules_) {
    if (!module.debug_frame->asked()) continue;
    std::string section = read_section(module);
    found = found || !section.empty();
    module.debug_frame->answer(std::move(section));
  }
  return found;
}

}  // namespace belay::native
