#include <algorithm>
#include <cstring>

#include "agent/profile/symbols/plt.h"
#include "safety/platform/machine.h"

namespace belay::profile {
namespace {

constexpr std::string_view kEndBranch = "\xf3\x0f\x1e\xfa";
constexpr std::string_view kBoundsPrefix = "\xf2";
constexpr std::string_view kJumpThroughSlot = "\xff\x25";  // jmp *distance(%rip)

// Zero unless the code starts with such a jump.
uint64_t slot_of(std::string_view code, uint64_t address) {
  size_t at = code.starts_with(kEndBranch) ? kEndBranch.size() : 0;
  if (code.substr(at).starts_with(kBoundsPrefix)) at += kBoundsPrefix.size();
  int32_t distance = 0;
  const size_t end = at + kJumpThroughSlot.size() + sizeof distance;
  if (end > code.size() || !code.substr(at).starts_with(kJumpThroughSlot)) return 0;
  std::memcpy(&distance, &code[end - sizeof distance], sizeof distance);
  return address + end + static_cast<uint64_t>(distance);
}

void add_stubs(const ElfFile& file, std::string_view name, size_t most, std::vector<PltStub>& stubs) {
  const Elf64_Shdr* section = file.section_named(name);
  if (section == nullptr) return;
  const std::string code = file.content(*section, most * 16);
  // A stub that is never bound lazily is the jump alone.
  const uint32_t size = name == ".plt.got" && !code.starts_with(kEndBranch) ? 8 : 16;
  for (size_t at = 0; at + size <= code.size() && stubs.size() < most; at += size) {
    const uint64_t address = section->sh_addr + at;
    if (const uint64_t slot = slot_of(std::string_view(code).substr(at, size), address))
      stubs.push_back({.address = address, .size = size, .slot = slot});
  }
}

}  // namespace

std::vector<PltStub> find_plt_stubs(const ElfFile& file, size_t room) {
  constexpr size_t kMostStubs = 1U << 16;
  const size_t most = std::min(kMostStubs, room / sizeof(PltStub) / 4);
  std::vector<PltStub> stubs;
  for (const char* name : {".plt", ".plt.sec", ".plt.got", ".iplt"}) add_stubs(file, name, most, stubs);
  std::ranges::sort(stubs, {}, &PltStub::slot);
  for (const char* name : {".rela.plt", ".rela.dyn"}) {
    const Elf64_Shdr* table = file.section_named(name);
    if (table == nullptr || stubs.empty()) continue;
    const uint64_t count = table->sh_size / sizeof(Elf64_Rela);
    file.bytes().for_each_row<Elf64_Rela>(table->sh_offset, count, [&](const Elf64_Rela& relocation) {
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      if (!machine::fills_import_slot(type) && type != R_X86_64_IRELATIVE) return;
      const auto stub = std::ranges::lower_bound(stubs, relocation.r_offset, {}, &PltStub::slot);
      if (stub == stubs.end() || stub->slot != relocation.r_offset) return;
      stub->symbol = ELF64_R_SYM(relocation.r_info);
      if (type == R_X86_64_IRELATIVE) stub->resolver = relocation.r_addend;
    });
  }
  return stubs;
}

}  // namespace belay::profile
