#pragma once

// Threads' labels, trace ids and spans. They belong to the resident, since they can outlast sessions and
// backends. A slot is found by its thread's key, so nothing happens when a virtual thread changes carrier.

#include <algorithm>
#include <atomic>
#include <cstring>

#include "agent/resident/tables.h"

namespace belay::resident {

// A context that one thread writes. The version is odd meanwhile, and readers do not wait.
class Cell {
 public:
  bool empty() const { return used_.load(std::memory_order_relaxed) == 0; }

  void write(const ThreadContext& context) {
    const size_t used =
        context.labels_size == 0 && (context.span_id | context.span_name | context.context_id |
                                     context.trace_high | context.trace_low) == 0
            ? 0
            : (offsetof(ThreadContext, labels) + context.labels_size + 7) / 8;
    const uint32_t version = version_.load(std::memory_order_relaxed);
    version_.store(version + 1, std::memory_order_relaxed);
    for (size_t i = 0; i < std::min(used, kWords); ++i) {
      uint64_t word = 0;
      std::memcpy(&word, reinterpret_cast<const char*>(&context) + (i * 8), 8);
      words_[i].store(word, std::memory_order_release);
    }
    used_.store(std::min(used, kWords), std::memory_order_release);
    version_.store(version + 2, std::memory_order_release);  // All acquired in read.
  }

  // Signal-safe. False when it is changing just now.
  bool read(ThreadContext& context) const {
    context = {};
    const uint32_t version = version_.load(std::memory_order_acquire);
    const size_t used = used_.load(std::memory_order_acquire);
    for (size_t i = 0; i < used; ++i) {
      const uint64_t word = words_[i].load(std::memory_order_acquire);
      std::memcpy(reinterpret_cast<char*>(&context) + (i * 8), &word, 8);
    }
    return version % 2 == 0 && version_.load(std::memory_order_relaxed) == version;
  }

 private:
  static constexpr size_t kWords = sizeof(ThreadContext) / 8;

  std::atomic<uint32_t> version_;
  std::atomic<uint32_t> used_;
  std::array<std::atomic<uint64_t>, kWords> words_;
};

// Each level has twice the slots of the one before, and a key has a window of slots in each. A thread takes
// the lowest that is free, so the pages touched are in proportion to the most slots ever taken at once.
// It starts as zeros.
struct ContextTable {
  static constexpr size_t kWindow = 8;
  static constexpr size_t kLevels = 7;
  static constexpr size_t kFirstLevelBits = 9;
  static constexpr size_t kSlots = ((size_t{1} << kLevels) - 1) << kFirstLevelBits;

  static constexpr size_t first_of(size_t level) { return ((size_t{1} << level) - 1) << kFirstLevelBits; }
  static constexpr size_t window_of(uint64_t key, size_t level) {
    const uint64_t spread = (key * 0x9E3779B97F4A7C15) >> (64 - kFirstLevelBits - level);
    return first_of(level) + (spread / kWindow * kWindow);
  }

  // The first slot that `key` could have and that accept(slot, level) takes; or kSlots.
  size_t probe(uint64_t key, auto accept) const {
    for (size_t level = 0, top = top_level.load(); level <= top; ++level) {
      for (size_t slot = window_of(key, level), end = slot + kWindow; slot < end; ++slot) {
        if (accept(slot, level)) return slot;
      }
    }
    return kSlots;
  }
  size_t find(uint64_t key) const {
    return probe(key, [&](size_t slot, size_t) { return owners[slot].load() == key; });
  }

  size_t claim(uint64_t key) {
    return probe(key, [&](size_t slot, size_t level) {
      uint64_t none = 0;
      if (owners[slot].load() != 0 || !owners[slot].compare_exchange_strong(none, key)) return false;
      if (key >= kVirtualKey && !may_have_virtual[level].load()) may_have_virtual[level].store(true);
      return true;
    });
  }
  void vacate(size_t slot) {
    if (!scopes[slot].cell.empty()) scopes[slot].cell.write({});
    span_words[slot].store(0, std::memory_order_relaxed);
    owners[slot].store(0, std::memory_order_release);  // Acquired in claim.
  }

  // Spans' starts are kept to about a millisecond, and wrap.
  static constexpr int kTickBits = 20;
  static uint64_t span_word(uint32_t strand, uint64_t start) { return (start >> kTickBits << 32) | strand; }

  // For the slot's owner. A reader that finds the word unchanged has read that span's context.
  void enter_span(size_t slot, uint64_t word, const ThreadContext& context) {
    span_words[slot].store(0, std::memory_order_relaxed);
    spans[slot].cell.write(context);
    span_words[slot].store(word, std::memory_order_release);  // Acquired in read_slot.
  }

  struct alignas(64) Scopes {
    Cell cell;
    std::atomic<uint64_t> pyroscope_id;  // Of its labels.
  };
  struct alignas(64) Span {
    Cell cell;  // Its labels include those of the scopes, and its context_id is Pyroscope's for them.
    uint32_t next_strand;
  };

  std::array<std::atomic<uint64_t>, kSlots> owners;
  // Zero outside a span. Only the owner sets it, but any thread may clear it.
  std::array<std::atomic<uint64_t>, kSlots> span_words;
  std::array<std::atomic<uint64_t>, kSlots> sampled_at;  // For async-profiler's Span.endIfProfiled.
  std::array<Scopes, kSlots> scopes;
  std::array<Span, kSlots> spans;
  std::atomic<size_t> top_level;
  std::array<std::atomic<bool>, kLevels> may_have_virtual;
};

inline constinit std::atomic<ContextTable*> context_table{nullptr};  // Null until a thread has a context.
// async-profiler's Span API is in use. It tells only of a span's end, so samples must be ready for one.
inline constinit std::atomic<bool> spans_come_unannounced{false};
// Strands with this bit are made from a virtual thread's id, and the others are counted out.
inline constexpr uint32_t kStrandOfThread = uint32_t{1} << 31;

// As in ResidentTable.
bool get_context(pid_t thread, ThreadContext* context);
bool read_context(uint64_t key, ContextInForce* context);
// The same, for what is not a sample.
bool peek_context(uint64_t key, ContextInForce& context);

}  // namespace belay::resident
