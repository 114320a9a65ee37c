#pragma once

#include <elf.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/profile/symbols/elf_bytes.h"

namespace belay::profile {

// Nothing unless a 64-bit ELF file starts there.
std::optional<Elf64_Ehdr> read_elf_header(const ElfBytes& bytes, uint64_t offset);
// The program headers of the file that starts there.
std::vector<Elf64_Phdr> read_segments(const ElfBytes& bytes, uint64_t offset);
// The build id in that segment, whose bytes are at `offset`; or empty.
std::string read_build_id(const ElfBytes& bytes, uint64_t offset, const Elf64_Phdr& segment);

// An ELF file, by its sections. It distrusts every byte.
class ElfFile {
 public:
  static std::optional<ElfFile> read(ElfBytes bytes);
  // Only a regular file, by an absolute path.
  static std::optional<ElfFile> open(const std::string& path);

  const ElfBytes& bytes() const { return bytes_; }
  // Empty and zero for a file that was not opened by its path.
  const std::string& path() const { return path_; }
  const struct stat& status() const { return status_; }

  // Null if there is none. A debug file lists its program's sections without their bytes, and those are none.
  const Elf64_Shdr* section_named(std::string_view name) const;
  const Elf64_Shdr* section_of_type(uint32_t type) const;
  const Elf64_Shdr* linked_to(const Elf64_Shdr& section) const;

  std::string build_id() const;
  // Decompressed, if zlib compressed it. Empty if it is damaged, or larger than `most` in either form.
  std::string content(const Elf64_Shdr& section, size_t most) const;

 private:
  ElfBytes bytes_;
  std::string path_;
  struct stat status_{};
  std::vector<Elf64_Shdr> sections_;
  std::string section_names_;
};

}  // namespace belay::profile
