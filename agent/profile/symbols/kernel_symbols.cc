#include "agent/profile/symbols/kernel_symbols.h"

#include <algorithm>
#include <charconv>

#include "agent/plumbing/descriptor.h"

namespace belay::profile {

KernelSymbols::KernelSymbols(const Descriptor& file, const std::function<void()>& meanwhile) {
  constexpr size_t kTypeColumn = 17;  // "ffffffff81000000 T name\t[module]"
  constexpr size_t kNameColumn = 19;
  constexpr size_t kLongestLine = 1024;
  constexpr size_t kLinesAtOnce = 1024;
  StreamReader reader(file);
  size_t lines = 0;
  while (const auto line = reader.next_line(kLongestLine)) {
    if (++lines % kLinesAtOnce == 0) meanwhile();
    if (line->size() <= kNameColumn ||
        std::string_view("tTwW").find((*line)[kTypeColumn]) == std::string::npos) {
      continue;
    }
    uint64_t address = 0;
    std::from_chars(line->data(), line->data() + line->size(), address, 16);
    if (address == 0) break;
    // Modules lie within 2 GB of the kernel, which is listed first.
    if (starts_.empty()) lowest_ = address - INT32_MAX;
    const uint64_t offset = address - lowest_;
    const std::string_view name = line->substr(kNameColumn, line->find('\t') - kNameColumn);
    // Every function has a __pfx_ symbol for the padding before it, where nothing runs.
    if (offset > UINT32_MAX || name.starts_with("__pfx_")) continue;
    starts_.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(names_.size())});
    names_.insert(names_.end(), name.begin(), name.end());
    names_.push_back('\0');
  }
  std::ranges::sort(starts_, {}, &Start::offset);
}

std::optional<std::string> KernelSymbols::function_at(uint64_t pc) const {
  // The file gives no sizes. Beyond this, the code is something loaded since it was read.
  constexpr uint32_t kLargestFunction = 64U << 10;
  const uint64_t offset = pc - lowest_;
  auto start = std::ranges::upper_bound(starts_, offset, {}, &Start::offset);
  if (offset > UINT32_MAX || start == starts_.begin()) return std::nullopt;
  --start;
  if (offset - start->offset > kLargestFunction) return std::nullopt;
  const auto name = names_.begin() + start->name;
  return std::string(name, std::find(name, names_.end(), '\0'));
}

}  // namespace belay::profile
