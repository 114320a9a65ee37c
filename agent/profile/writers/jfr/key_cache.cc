#include "agent/profile/writers/jfr/key_cache.h"

#include <algorithm>
#include <utility>

namespace belay::profile::jfr {

KeyCache::KeyCache(size_t most_bytes) {
  constexpr size_t kMostAtFirst = 64;
  size_t count = std::max<size_t>(most_bytes / sizeof(Bucket), 1);
  for (; count > kMostAtFirst; count /= 2) ++doublings_left_;
  buckets_.resize(count);
}

KeyCache::Entry& KeyCache::operator[](uint64_t hash) {
  Bucket& bucket = buckets_[hash % buckets_.size()];
  auto* found = std::ranges::find(bucket, hash, &Entry::hash);
  if (found == bucket.end()) {
    if (bucket.back().key != 0 && doublings_left_ > 0) {
      double_buckets();
      return (*this)[hash];
    }
    *--found = {.hash = hash};
  }
  std::rotate(bucket.begin(), found, found + 1);
  return bucket.front();
}

void KeyCache::start_chunk() {
  for (Bucket& bucket : buckets_) {
    for (Entry& entry : bucket) entry.in_chunk = false;
  }
}

// Each entry stays where it is, or moves to its bucket's twin in the new half.
void KeyCache::double_buckets() {
  --doublings_left_;
  const size_t half = buckets_.size();
  buckets_.resize(2 * half);
  for (size_t i = 0; i < half; ++i) {
    size_t stayed = 0;
    size_t moved = 0;
    for (const Entry& entry : std::exchange(buckets_[i], {})) {
      const size_t to = entry.hash % buckets_.size();
      if (entry.key != 0) buckets_[to][to == i ? stayed++ : moved++] = entry;
    }
  }
}

}  // namespace belay::profile::jfr
