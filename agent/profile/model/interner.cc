#include "agent/profile/model/interner.h"

#include <algorithm>

namespace belay::profile {

uint32_t StringTable::intern(std::string_view text) {
  constexpr size_t kBlockBytes = 8192;
  if (const auto known = views_.find(text)) return *known;
  if (blocks_.empty() || blocks_.back()->capacity() - blocks_.back()->size() < text.size()) {
    blocks_.emplace_back(std::make_unique<std::string>())->reserve(std::max(kBlockBytes, text.size()));
  }
  std::string& block = blocks_.back()->append(text);
  return views_.intern({&block[block.size() - text.size()], text.size()});
}

}  // namespace belay::profile
