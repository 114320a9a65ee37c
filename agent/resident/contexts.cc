#include "agent/resident/contexts.h"

#include <atomic>
#include <bit>

#include "agent/resident/task.h"

namespace belay::resident {
namespace {

using Words = std::array<uint64_t, sizeof(ThreadContext) / sizeof(uint64_t)>;

// Only its thread writes a slot. The version is odd meanwhile, and readers do not wait.
struct Slot {
  std::atomic<uint64_t> version;
  std::array<std::atomic<uint64_t>, std::tuple_size_v<Words>> words;
};

// A thread has a slot only while its context is not empty, among the kProbes from its id on. Pages that are
// never written cost nothing.
constexpr size_t kSlots = 4096;
constexpr size_t kProbes = 32;
constinit std::array<std::atomic<pid_t>, kSlots> owners{};
constinit std::array<Slot, kSlots> slots{};
constinit std::atomic<bool> ever_set{false};

template <typename Accept>
size_t probe(pid_t thread, Accept accept) {
  for (size_t attempt = 0; attempt < kProbes; ++attempt) {
    const size_t index = (static_cast<size_t>(thread) + attempt) % kSlots;
    if (accept(owners[index])) return index;
  }
  return kSlots;
}

size_t slot_of(pid_t thread) {
  return probe(thread, [&](const auto& owner) { return owner.load(std::memory_order_acquire) == thread; });
}

size_t claim_slot(pid_t thread) {
  return probe(thread, [&](auto& owner) {
    pid_t holder = owner.load(std::memory_order_relaxed);
    return (holder == 0 || has_ended(holder)) && owner.compare_exchange_strong(holder, thread);
  });
}

}  // namespace

bool set_context(const ThreadContext* context) {
  const pid_t thread = current_task();
  const bool empty = *context == ThreadContext{};
  size_t index = slot_of(thread);
  if (index == kSlots && !empty) index = claim_slot(thread);
  if (index == kSlots) return empty;
  if (!ever_set.load(std::memory_order_relaxed)) ever_set.store(true, std::memory_order_relaxed);

  Slot& slot = slots[index];
  const auto words = std::bit_cast<Words>(*context);
  const uint64_t version = slot.version.load(std::memory_order_relaxed);
  slot.version.store(version + 1, std::memory_order_relaxed);
  for (size_t i = 0; i < words.size(); ++i) slot.words[i].store(words[i], std::memory_order_release);
  slot.version.store(version + 2, std::memory_order_release);  // All acquired in get_context.
  if (empty) owners[index].store(0, std::memory_order_release);
  return true;
}

bool get_context(pid_t thread, ThreadContext* context) {
  if (!ever_set.load(std::memory_order_relaxed)) return false;
  if (thread == 0) thread = current_task();
  const size_t index = slot_of(thread);
  if (index == kSlots) return false;

  const Slot& slot = slots[index];
  Words words;
  const uint64_t version = slot.version.load(std::memory_order_acquire);
  for (size_t i = 0; i < words.size(); ++i) words[i] = slot.words[i].load(std::memory_order_acquire);
  if (version % 2 != 0 || slot.version.load() != version || owners[index].load() != thread) return false;
  *context = std::bit_cast<ThreadContext>(words);
  return *context != ThreadContext{};
}

}  // namespace belay::resident
