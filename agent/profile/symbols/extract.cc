#include "agent/profile/symbols/extract.h"

namespace belay::profile {

std::string extract_symbols(const ElfFile& debug_file) {
  constexpr size_t kLargestPart = 256 << 20;
  const Elf64_Shdr* symbols = debug_file.section_of_type(SHT_SYMTAB);
  const Elf64_Shdr* strings = symbols != nullptr ? debug_file.linked_to(*symbols) : nullptr;
  auto header = read_elf_header(debug_file.bytes(), 0);
  if (strings == nullptr || !header) return {};

  std::string out(sizeof *header, '\0');
  std::string names(1, '\0');
  std::vector<Elf64_Shdr> sections(1);
  const auto add = [&](std::string_view name, uint32_t type, std::string_view content, uint32_t link = 0) {
    sections.push_back({.sh_name = static_cast<uint32_t>(names.size()),
                        .sh_type = type,
                        .sh_offset = out.size(),
                        .sh_size = content.size(),
                        .sh_link = link});
    names.append(name).push_back('\0');
    out.append(content).append((8 - (content.size() % 8)) % 8, '\0');
    return !content.empty();
  };
  if (!add(".strtab", SHT_STRTAB, debug_file.content(*strings, kLargestPart)) ||
      !add(".symtab", SHT_SYMTAB, debug_file.content(*symbols, kLargestPart), 1)) {
    return {};
  }
  if (const Elf64_Shdr* frames = debug_file.section_named(".debug_frame"))
    add(".debug_frame", SHT_PROGBITS, debug_file.content(*frames, kLargestPart));
  std::string id = debug_file.build_id();
  const Elf64_Nhdr note{sizeof ELF_NOTE_GNU, static_cast<uint32_t>(id.size()), NT_GNU_BUILD_ID};
  id.resize((id.size() + 3) / 4 * 4);
  add(".note.gnu.build-id", SHT_NOTE, std::string(bytes_of(note)).append(ELF_NOTE_GNU, note.n_namesz) + id);
  add(".shstrtab", SHT_STRTAB, names + ".shstrtab" + '\0');

  header->e_phoff = 0;
  header->e_phnum = 0;
  header->e_shoff = out.size();
  header->e_shnum = static_cast<uint16_t>(sections.size());
  header->e_shstrndx = header->e_shnum - 1;
  for (const Elf64_Shdr& section : sections) out += bytes_of(section);
  return out.replace(0, sizeof *header, bytes_of(*header));
}

}  // namespace belay::profile
