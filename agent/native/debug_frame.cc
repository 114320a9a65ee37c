#include "agent/native/debug_frame.h"

#include <cstring>
#include <optional>
#include <string_view>

namespace belay::native {
namespace {

// How an FDE starts, in 32-bit DWARF. A CIE is at least as long as the first two fields.
struct EntryStart {
  uint32_t length = 0;
  uint32_t cie = 0;
  uint64_t first_pc = 0;
  uint64_t code_size = 0;
};

// Nothing unless the whole entry is inside the section.
std::optional<EntryStart> entry_at(std::string_view section, uint64_t offset) {
  EntryStart entry;
  if (offset + sizeof entry.length > section.size()) return std::nullopt;
  std::memcpy(&entry.length, &section[offset], sizeof entry.length);
  const uint64_t size = uint64_t{entry.length} + sizeof entry.length;
  if (size > section.size() - offset) return std::nullopt;
  std::memcpy(static_cast<void*>(&entry), &section[offset], std::min(size, sizeof entry));
  return entry;
}

}  // namespace

void DebugFrame::answer(std::string section) {
  uint64_t offset = 0;
  while (const auto entry = entry_at(section, offset)) {
    // The linker leaves the FDEs of functions that it dropped, with an address of zero.
    if (entry->cie != eh_frame::kDebugCieId && entry->first_pc != 0 && entry->first_pc <= UINT32_MAX &&
        entry->code_size != 0 && entry_at(section, entry->cie)) {
      rows_.push_back({static_cast<uint32_t>(entry->first_pc), static_cast<uint32_t>(offset)});
    }
    offset += uint64_t{entry->length} + sizeof entry->length;
  }
  std::ranges::sort(rows_, {}, &Row::first_pc);
  rows_.shrink_to_fit();
  if (!rows_.empty()) section_ = std::move(section);
  state_.store(State::kAnswered);
}

}  // namespace belay::native
