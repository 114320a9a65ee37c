#include "agent/profile/model/interner.h"

#include <algorithm>

namespace belay::profile {

uint32_t StringTable::intern(std::string_view text) {
  constexpr size_t kBlockBytes = 8192;
  if (const auto known = views_.find(text)) return *known;
  if (room_ < text.size()) {
    room_ = std::max(kBlockBytes, text.size());
    text_bytes_ += room_;
    blocks_.emplace_back(std::make_shared<std::string>())->reserve(room_);
  }
  room_ -= text.size();
  std::string& block = blocks_.back()->append(text);
  return views_.intern({&block[block.size() - text.size()], text.size()});
}

}  // namespace belay::profile
