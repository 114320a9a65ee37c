#include "agent/resident/totals.h"

#include <array>
#include <mutex>
#include <string_view>

namespace belay::resident {
namespace {

struct Total {
  std::array<char, 56> name;
  uint64_t sum;
};
constinit std::array<Total, 256> totals{};
constinit std::mutex counting;  // The worker of a backend that has just yielded may still be adding.

}  // namespace

uint64_t add_to_total(const char* name, uint64_t amount) {
  const std::string_view wanted = name;
  const std::scoped_lock lock(counting);
  for (Total& total : totals) {
    if (total.name[0] == '\0' && wanted.size() < total.name.size())
      wanted.copy(total.name.data(), wanted.size());
    if (wanted == total.name.data()) return total.sum += amount;
  }
  return 0;
}

}  // namespace belay::resident
