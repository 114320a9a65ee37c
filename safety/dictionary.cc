#include "safety/dictionary.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "safety/hash.h"
#include "safety/platform/sanitizer.h"
#include "safety/safe_access.h"

namespace belay {
namespace {

constexpr size_t kSizeWord = std::tuple_size_v<Dictionary::Key>;
constexpr size_t kHeaderWords = kSizeWord + 1;
constexpr size_t kMostProbes = 128;

// An entry takes 40 bytes or more, so a slot for every 16 to 32 keeps the table at most 70% full.
size_t table_slots(std::span<std::byte> region) { return std::bit_floor(region.size() / 16); }
size_t words_for(size_t bytes) {
  return (bytes / sizeof(uint64_t)) + (bytes % sizeof(uint64_t) != 0 ? 1 : 0);
}

// A guarded load that a sanitizer sees. An entry needs no ordering of its own: its id came with it.
template <typename T>
[[gnu::always_inline]] inline std::optional<T> load_own(T& word) {
  std::optional<T> value = SafeAccess::load<T>(Address::of(&word));
  if (sanitizer::kEnabled && value) value = std::atomic_ref(word).load(std::memory_order_acquire);
  return value;
}

}  // namespace

Dictionary::Dictionary(std::span<std::byte> region)
    : table_(reinterpret_cast<Id*>(region.data()), table_slots(region)),
      arena_({reinterpret_cast<uint64_t*>(region.data() + table_.size_bytes()),
              (region.size() - table_.size_bytes()) / sizeof(uint64_t)}) {}

Result<Dictionary::Id, Dictionary::Failure> Dictionary::find(const Pin& pin, const Key& key) const {
  return probe(pin, key, 0);
}

[[gnu::flatten]] Dictionary::Id Dictionary::find_or_zero(const Pin& pin, const Key& key) const {
  const auto found = probe(pin, key, 0);
  return found ? *found : 0;
}

Result<Dictionary::Draft, Dictionary::Failure> Dictionary::draft(const Pin& pin, const Key& key,
                                                                 size_t value_size) const {
  const size_t id = arena_.allocate(pin, kHeaderWords + words_for(value_size));
  if (id == 0) return Failure::kFull;
  uint64_t* entry = arena_.at(pin, id);
  std::ranges::copy(key, entry);
  entry[kSizeWord] = value_size;
  return Draft{static_cast<Id>(id), {reinterpret_cast<std::byte*>(entry + kHeaderWords), value_size}};
}

Result<Dictionary::Id, Dictionary::Failure> Dictionary::publish(const Pin& pin, const Key& key,
                                                                Id draft) const {
  return probe(pin, key, draft);
}

Result<Dictionary::Id, Dictionary::Failure> Dictionary::intern(const Pin& pin, const Key& key,
                                                               std::span<const std::byte> value) const {
  const auto found = find(pin, key);
  if (found || found.error() != Failure::kAbsent) return found;
  const auto entry = draft(pin, key, value.size());
  if (!entry) return entry.error();
  std::ranges::copy(value, entry->value.begin());
  return publish(pin, key, entry->id);
}

std::optional<size_t> Dictionary::value_size(const Pin& pin, Id id) const {
  if (id == 0 || !arena_.holds(id, kHeaderWords)) return std::nullopt;
  const auto size = load_own(*arena_.at(pin, id + kSizeWord));
  if (!size || !arena_.holds(id + kHeaderWords, words_for(*size))) return std::nullopt;
  return size;
}

bool Dictionary::read(const Pin& pin, Id id, std::span<std::byte> to) const {
  const auto size = value_size(pin, id);
  if (!size || *size < to.size()) return false;
  const uint64_t* value = arena_.at(pin, id + kHeaderWords);
  if (!SafeAccess::copy(Address::of(value), to.data(), to.size())) return false;
  if (sanitizer::kEnabled && !to.empty()) std::memcpy(to.data(), value, to.size());
  return true;
}

// Finds the key; with a draft, puts it in the first free slot on the way.
Result<Dictionary::Id, Dictionary::Failure> Dictionary::probe(const Pin& pin, const Key& key,
                                                              Id draft) const {
  const uint64_t hash = hash_word(hash_word(hash_word(0, key[0]), key[1]), key[2]);
  for (size_t attempt = 0; attempt < kMostProbes; ++attempt) {
    Id& slot = table_[(hash + attempt) & (table_.size() - 1)];
    std::optional<Id> id = load_own(slot);
    if (!id) return Failure::kUnreadable;
    order_reads();  // Acquires the entry that the exchange below released.
    if (*id == 0) {
      if (draft == 0) return Failure::kAbsent;
      if (std::atomic_ref(slot).compare_exchange_strong(*id, draft, std::memory_order_acq_rel)) return draft;
    }
    const std::optional<bool> matches = has_key(pin, *id, key);
    if (!matches) return Failure::kUnreadable;
    if (*matches) return *id;
  }
  return Failure::kFull;
}

// Inlined, like load_own: returning an optional through memory is a third of the cost of naming a frame.
[[gnu::always_inline]] inline std::optional<bool> Dictionary::has_key(const Pin& pin, Id id,
                                                                      const Key& key) const {
  if (!arena_.holds(id, kHeaderWords)) return std::nullopt;
  for (size_t i = 0; i < key.size(); ++i) {
    const auto word = load_own(*arena_.at(pin, id + i));
    if (!word) return std::nullopt;
    if (*word != key[i]) return false;
  }
  return true;
}

}  // namespace belay
