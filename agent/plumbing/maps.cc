#include "agent/plumbing/maps.h"

#include <algorithm>
#include <cerrno>
#include <charconv>

namespace belay {
namespace {

std::string_view take_field(std::string_view& rest, char separator) {
  const std::string_view field = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.find_first_not_of(separator, field.size()), rest.size()));
  return field;
}

std::optional<uint64_t> number(std::string_view text, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<FileMapping> parse_mapping(std::string_view line) {
  constexpr std::string_view kDeleted = " (deleted)";
  const auto begin = number(take_field(line, '-'), 16);
  const auto end = number(take_field(line, ' '), 16);
  const std::string_view permissions = take_field(line, ' ');
  const auto offset = number(take_field(line, ' '), 16);
  take_field(line, ' ');  // The device.
  const auto inode = number(take_field(line, ' '), 10);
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
  // /proc/self/maps is empty once the main thread has exited, but only Linux 3.17 has the alternative.
  Descriptor maps("/proc/thread-self/maps", O_RDONLY);
  if (!maps) maps = Descriptor("/proc/self/maps", O_RDONLY);
  if (auto mappings = read_file_mappings(maps)) return *std::move(mappings);
  return system_error(maps ? "cannot read" : "cannot open", "/proc/self/maps");
}

}  // namespace belay
