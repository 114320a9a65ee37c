#include "agent/plumbing/maps.h"

#include <algorithm>
#include <cerrno>

#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay {

std::optional<FileMapping> parse_mapping(std::string_view line) {
  constexpr std::string_view kDeleted = " (deleted)";
  const auto begin = to_integer(take_until(line, "-"), 16);
  const auto end = to_integer(take_until(line, " "), 16);
  const std::string_view permissions = take_until(line, " ");
  const auto offset = to_integer(take_until(line, " "), 16);
  take_until(line, " ");  // The device.
  const auto inode = to_integer(take_until(line, " "));
  line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
  if (!begin || !end || *begin >= *end || permissions.size() != 4 || !offset || !inode) return std::nullopt;
  if (!line.starts_with('/') && line != "[vdso]") return std::nullopt;
  if (line.ends_with(kDeleted)) line.remove_suffix(kDeleted.size());
  return FileMapping{.range = {Address(*begin), Address(*end)},
                     .offset = *offset,
                     .inode = *inode,
                     .readable = permissions[0] == 'r',
                     .executable = permissions[2] == 'x',
                     .path = std::string(line)};
}

std::optional<std::vector<FileMapping>> read_file_mappings(const Descriptor& maps) {
  constexpr size_t kLongestLine = 1 << 20;
  if (!maps) return std::nullopt;
  std::vector<FileMapping> mappings;
  StreamReader reader(maps);
  while (const auto line = reader.next_line(kLongestLine)) {
    auto mapping = parse_mapping(*line);
    if (!mapping) continue;
    // The kernel lists a page or so at a time, so a mapping that changed meanwhile can appear twice.
    while (!mappings.empty() && mappings.back().range.end > mapping->range.begin) mappings.pop_back();
    mappings.push_back(*std::move(mapping));
  }
  errno = reader.error();
  return errno == 0 ? std::optional(std::move(mappings)) : std::nullopt;
}

Result<std::vector<FileMapping>> own_file_mappings() {
  // The first is empty once the main thread has exited. The second needs Linux 3.17, and under qemu-user it is
  // the emulator's own.
  for (const char* path : {"/proc/self/maps", "/proc/thread-self/maps"}) {
    auto mappings = read_file_mappings(Descriptor(path, O_RDONLY));
    if (mappings && !mappings->empty()) return *std::move(mappings);
  }
  return system_error("cannot read", "/proc/self/maps");
}

}  // namespace belay
