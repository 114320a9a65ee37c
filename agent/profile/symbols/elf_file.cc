#include "agent/profile/symbols/elf_file.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "agent/plumbing/elf_notes.h"
#include "agent/profile/symbols/decompress.h"

namespace belay::profile {

std::optional<Elf64_Ehdr> read_elf_header(const ElfBytes& bytes, uint64_t offset) {
  const auto header = bytes.read_as<Elf64_Ehdr>(offset);
  const bool valid =
      header && std::memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64;
  return valid ? header : std::nullopt;
}

std::vector<Elf64_Phdr> read_segments(const ElfBytes& bytes, uint64_t offset) {
  const auto header = read_elf_header(bytes, offset);
  if (!header) return {};
  return bytes.read_array<Elf64_Phdr>(offset + header->e_phoff, header->e_phnum);
}

std::string read_build_id(const ElfBytes& bytes, uint64_t offset, const Elf64_Phdr& segment) {
  if (segment.p_type != PT_NOTE) return {};
  const std::string notes = bytes.text(offset, std::min(segment.p_filesz, kMostNoteBytes));
  return std::string(find_note(notes, segment.p_align, kBuildIdNote));
}

std::optional<ElfFile> ElfFile::read(ElfBytes bytes) {
  constexpr size_t kMostSections = 4096;
  constexpr uint64_t kMostNameBytes = 256 << 10;
  const auto header = read_elf_header(bytes, 0);
  if (!header || header->e_shnum > kMostSections) return std::nullopt;
  ElfFile file;
  file.sections_ = bytes.read_array<Elf64_Shdr>(header->e_shoff, header->e_shnum);
  if (file.sections_.empty()) return std::nullopt;
  if (header->e_shstrndx < file.sections_.size()) {
    const Elf64_Shdr& names = file.sections_[header->e_shstrndx];
    file.section_names_ = bytes.text(names.sh_offset, std::min(names.sh_size, kMostNameBytes));
  }
  file.bytes_ = std::move(bytes);
  return file;
}

std::optional<ElfFile> ElfFile::open(const std::string& path) {
  struct stat status{};
  if (!path.starts_with('/') || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return std::nullopt;
  // O_NONBLOCK, in case a pipe has just taken the file's place.
  Descriptor opened(path, O_RDONLY | O_NONBLOCK);
  status = opened.status().value_or(status);
  std::optional<ElfFile> file = read(ElfBytes(std::move(opened)));
  if (!file) return std::nullopt;
  file->path_ = path;
  file->status_ = status;
  return file;
}

const Elf64_Shdr* ElfFile::section_named(std::string_view name) const {
  const auto found = std::ranges::find_if(sections_, [&](const Elf64_Shdr& section) {
    return section.sh_type != SHT_NOBITS && section.sh_name < section_names_.size() &&
           &section_names_[section.sh_name] == name;
  });
  return found == sections_.end() ? nullptr : &*found;
}

const Elf64_Shdr* ElfFile::section_of_type(uint32_t type) const {
  const auto found = std::ranges::find(sections_, type, &Elf64_Shdr::sh_type);
  return found == sections_.end() ? nullptr : &*found;
}

const Elf64_Shdr* ElfFile::linked_to(const Elf64_Shdr& section) const {
  return section.sh_link != 0 && section.sh_link < sections_.size() ? &sections_[section.sh_link] : nullptr;
}

std::string ElfFile::build_id() const {
  for (const Elf64_Shdr& section : sections_) {
    if (section.sh_type != SHT_NOTE) continue;
    const std::string notes = bytes_.text(section.sh_offset, std::min(section.sh_size, kMostNoteBytes));
    if (const auto id = find_note(notes, section.sh_addralign, kBuildIdNote); !id.empty())
      return std::string(id);
  }
  return {};
}

std::string ElfFile::content(const Elf64_Shdr& section, size_t most) const {
  // SHF_COMPRESSED, ELFCOMPRESS_ZLIB and Elf64_Chdr, which glibc 2.17 lacks.
  constexpr uint64_t kCompressed = 1U << 11;
  constexpr uint32_t kZlib = 1;
  struct {
    uint32_t method;
    uint32_t reserved;
    uint64_t size;
    uint64_t alignment;
  } header{};
  if (section.sh_size > most) return {};
  std::string stored = bytes_.text(section.sh_offset, section.sh_size);
  if ((section.sh_flags & kCompressed) == 0) return stored;
  if (stored.size() < sizeof header) return {};
  std::memcpy(&header, stored.data(), sizeof header);
  if (header.method != kZlib || header.size > most) return {};
  return decompress_zlib(std::string_view(stored).substr(sizeof header), header.size);
}

}  // namespace belay::profile
