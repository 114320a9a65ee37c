#include "agent/sources/contexts.h"

#include <algorithm>
#include <functional>

namespace belay::sources {

std::vector<uint64_t> Contexts::virtual_in_spans(size_t most) const {
  if (!resident_.has_spans() || most == 0) return {};
  struct Oldest {
    size_t most;
    uint64_t least_age = 0;                            // Of those that can still be among them.
    std::vector<std::pair<uint64_t, uint64_t>> found;  // Age and id.

    void trim() {
      if (found.size() <= most) return;
      std::ranges::nth_element(found, found.begin() + static_cast<ptrdiff_t>(most), std::greater());
      least_age = found[most].first;
      found.resize(most);
    }
  } oldest{.most = most};
  resident_.list_virtual_spans(&oldest, [](void* argument, uint64_t id, uint64_t age) {
    Oldest& so_far = *static_cast<Oldest*>(argument);
    if (age >= so_far.least_age) so_far.found.emplace_back(age, id);
    if (so_far.found.size() / 2 > so_far.most) so_far.trim();
  });
  oldest.trim();
  std::vector<uint64_t> ids;
  ids.reserve(oldest.found.size());
  for (const auto& [age, id] : oldest.found) ids.push_back(id);
  return ids;
}

LocalRef Contexts::virtual_thread(JNIEnv* jni, uint64_t id) const {
  return {jni, resident_.has_spans() ? resident_.find_virtual_thread(jni, id) : nullptr};
}

}  // namespace belay::sources
