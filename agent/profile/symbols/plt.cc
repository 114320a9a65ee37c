#include "agent/profile/symbols/plt.h"

#include <algorithm>

#include "safety/platform/machine.h"
#include BELAY_FOR_PROCESSOR(plt)

namespace belay::profile {
namespace {

void add_stubs(const ElfFile& file, std::string_view name, size_t most, std::vector<PltStub>& stubs) {
  const Elf64_Shdr* section = file.section_named(name);
  if (section == nullptr) return;
  const std::string code = file.content(*section, most * cpu::kLargestPltStub);
  for (size_t at = 0; at < code.size() && stubs.size() < most;) {
    const PltStub stub = cpu::plt_stub_at(name, std::string_view(code).substr(at), section->sh_addr + at);
    at += stub.size;
    if (stub.slot != 0 && at <= code.size()) stubs.push_back(stub);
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
      if (!machine::fills_import_slot(type) && type != machine::kChosenFunctionRelocation) return;
      const auto stub = std::ranges::lower_bound(stubs, relocation.r_offset, {}, &PltStub::slot);
      if (stub == stubs.end() || stub->slot != relocation.r_offset) return;
      stub->symbol = ELF64_R_SYM(relocation.r_info);
      if (type == machine::kChosenFunctionRelocation) stub->resolver = relocation.r_addend;
    });
  }
  return stubs;
}

}  // namespace belay::profile
