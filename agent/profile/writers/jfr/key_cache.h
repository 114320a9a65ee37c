#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>

namespace belay::profile::jfr {

// The keys of constants, by the hashes of their contents. It grows up to a limit, and then forgets those used
// least lately. That costs only bytes: such a constant is written again, under a new key.
class KeyCache {
 public:
  struct Entry {
    uint64_t hash = 0;
    uint32_t key = 0;  // Zero in a new entry.
    uint16_t uses = 0;
    bool in_chunk = false;
  };

  explicit KeyCache(size_t most_bytes);

  // Adds the entry if it is missing. The reference lasts until the next call.
  Entry& operator[](uint64_t hash);
  void start_chunk();

 private:
  using Bucket = std::array<Entry, 8>;  // The latest first, and the free ones last.

  void double_buckets();

  std::deque<Bucket> buckets_;  // Grows without a copy.
  int doublings_left_ = 0;
};

}  // namespace belay::profile::jfr
