#include "agent/profile/symbols/module_files.h"

#include <libdeflate.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/symbols/decompress.h"
#include "agent/profile/symbols/loaded_library.h"

namespace belay::profile {
namespace {

std::string (*last_resort)(const std::string& build_id) = nullptr;

// By prefix, since a module entry keeps only the start of a long id.
bool has_build_id(const ElfFile& file, const Module& module) {
  return !module.build_id.empty() && file.build_id().starts_with(module.build_id);
}

bool is_file_of(const ElfFile& file, const Module& module) {
  if (!module.build_id.empty()) return has_build_id(file, module);
  // A deleted file's inode goes to the next new one, so it is not proof enough.
  const bool has_other_inode =
      module.inode != 0 && !file.path().empty() && module.inode != file.status().st_ino;
  return !has_other_inode && has_head_of(file.bytes(), 0, module);
}

struct DebugLink {
  std::string name;
  uint32_t checksum = 0;
};

// A file's name, padded to four bytes, and its CRC-32.
std::optional<DebugLink> read_debug_link(const ElfFile& file) {
  const Elf64_Shdr* section = file.section_named(".gnu_debuglink");
  const std::string bytes = section != nullptr ? file.content(*section, PATH_MAX) : "";
  DebugLink link{bytes.substr(0, bytes.find('\0'))};
  const size_t checksum_at = (link.name.size() + 4) / 4 * 4;
  if (link.name.empty() || link.name.find('/') != kNowhere ||
      checksum_at + sizeof link.checksum > bytes.size())
    return std::nullopt;
  std::memcpy(&link.checksum, &bytes[checksum_at], sizeof link.checksum);
  return link;
}

bool has_checksum(const ElfBytes& bytes, uint32_t expected) {
  constexpr uint64_t kLargestFile = uint64_t{1} << 30;
  constexpr uint64_t kStep = 64 << 10;
  if (bytes.size() > kLargestFile) return false;
  uint32_t checksum = 0;
  for (uint64_t at = 0; at < bytes.size(); at += kStep) {
    const std::string block = bytes.text(at, std::min(kStep, bytes.size() - at));
    if (block.empty()) return false;
    checksum = libdeflate_crc32(checksum, block.data(), block.size());
  }
  return checksum == expected;
}

// Symbols decide where JDK 8 is hooked, so no other user may have chosen them.
bool is_private_folder(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Anyone can copy a build id, and a library may lie in /tmp.
bool is_trusted(const ElfFile& debug_file, const ElfFile* library) {
  const uid_t owner = debug_file.status().st_uid;
  return owner == 0 || owner == geteuid() || (library != nullptr && owner == library->status().st_uid);
}

}  // namespace

void set_last_resort(std::string (*fetch)(const std::string& build_id)) { last_resort = fetch; }

bool names_a_descriptor(std::string_view path) {
  return (path.starts_with("/proc/") || path.starts_with("/dev/")) && path.find("/fd/") != kNowhere;
}

std::optional<ElfFile> open_own_file(const Module& module, Symbols::Source source) {
  if (module.header == 0 || !names_a_descriptor(module.path)) {
    if (auto file = ElfFile::open(module.path); file && is_file_of(*file, module)) return file;
  }
  if (source != Symbols::Source::kThisProcess || module.header == 0 || module.path.starts_with('['))
    return std::nullopt;
  std::optional<ElfFile> file = reopen_loaded_file(module.header);
  return file && is_file_of(*file, module) ? std::move(file) : std::nullopt;
}

std::vector<std::string> debug_files_by_id(const Module& module, const SymbolSearch& search) {
  if (module.build_id.empty()) return {};
  std::vector paths{search.path_by_id(module.build_id)};
  const std::string fetched = "/tmp/" + fetched_folder_name(geteuid());
  if (is_private_folder(fetched))
    paths.push_back(formatted("{}/{}", fetched, fetched_file_name(module.build_id)));
  std::erase_if(paths, [](const std::string& path) { return access(path.c_str(), F_OK) != 0; });
  return paths;
}

std::optional<ElfFile> open_debug_file(const Module& module, const ElfFile* own, const SymbolSearch& search,
                                       const std::function<bool(const ElfFile&)>& useful) {
  const std::optional<DebugLink> link = own != nullptr ? read_debug_link(*own) : std::nullopt;
  const auto open_proven = [&](const std::string& path) -> std::optional<ElfFile> {
    std::optional<ElfFile> file = ElfFile::open(path);
    if (!file || !is_trusted(*file, own) || !useful(*file)) return std::nullopt;
    const bool proven = !module.build_id.empty() && !file->build_id().empty()
                            ? has_build_id(*file, module)
                            : link && has_checksum(file->bytes(), link->checksum);
    return proven ? std::move(file) : std::nullopt;
  };

  std::vector<std::string> paths = debug_files_by_id(module, search);
  if (link) {
    const std::string folder = module.path.substr(0, module.path.rfind('/') + 1);
    // Where /lib leads to /usr/lib, packages still name the first.
    const std::string unmerged = folder.substr(folder.starts_with("/usr/") ? 4 : 0);
    for (const std::string& place :
         {folder, folder + ".debug/", search.debug_folder + folder, search.debug_folder + unmerged}) {
      if (std::ranges::count(paths, place + link->name) == 0) paths.push_back(place + link->name);
    }
  }
  paths.push_back(formatted("{}{}.debug", search.debug_folder, module.path));
  paths.push_back(search.debug_folder + module.path);
  for (const std::string& path : paths) {
    if (auto file = open_proven(path)) return file;
  }
  if (module.build_id.empty() || last_resort == nullptr) return std::nullopt;
  return open_proven(last_resort(module.build_id));
}

std::optional<ElfFile> open_mini_debug_info(const ElfFile& own, size_t most) {
  const Elf64_Shdr* section = own.section_named(".gnu_debugdata");
  if (section == nullptr) return std::nullopt;
  return ElfFile::read(ElfBytes(decompress_xz(own.content(*section, most), most)));
}

}  // namespace belay::profile
