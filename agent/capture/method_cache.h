#pragma once

// The names of recently met interpreted methods, by address. An entry is one cache line, and holds only until
// the JVM next unloads a class. Lock-free and signal-safe.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "agent/capture/recent_table.h"
#include "agent/hotspot/method.h"
#include "safety/dictionary.h"
#include "safety/epoch.h"

namespace belay::capture {

class MethodCache {
 public:
  explicit MethodCache(std::span<std::byte> region) : table_(region) {}

  // Zero if it is absent. `unloadings` is the JVM's count, read while the method was on the stack.
  [[gnu::always_inline]] Dictionary::Id find(const Pin& /*pin*/, Address method, uint64_t unloadings,
                                             hotspot::MethodMark& mark) const {
    Dictionary::Id id = 0;
    const bool found = table_.find(method.value(), [&](const Method& kept) __attribute__((always_inline)) {
      mark = {.const_method = Address(kept.const_method.load(std::memory_order_relaxed)),
              .pool = Address(kept.pool.load(std::memory_order_relaxed)),
              .pool_cache = Address(kept.pool_cache.load(std::memory_order_relaxed)),
              .holder = Address(kept.holder.load(std::memory_order_relaxed)),
              .shape = kept.shape.load(std::memory_order_relaxed)};
      if (kept.unloadings.load(std::memory_order_relaxed) == unloadings)
        id = kept.id.load(std::memory_order_relaxed);
    });
    return found ? id : 0;
  }

  void put(const Pin& /*pin*/, Address method, uint64_t unloadings, const hotspot::MethodMark& mark,
           Dictionary::Id id) const {
    table_.put(method.value(), [&](Method& kept) {
      kept.id.store(id, std::memory_order_relaxed);
      kept.unloadings.store(unloadings, std::memory_order_relaxed);
      kept.const_method.store(mark.const_method.value(), std::memory_order_relaxed);
      kept.pool.store(mark.pool.value(), std::memory_order_relaxed);
      kept.pool_cache.store(mark.pool_cache.value(), std::memory_order_relaxed);
      kept.holder.store(mark.holder.value(), std::memory_order_relaxed);
      kept.shape.store(mark.shape, std::memory_order_relaxed);
    });
  }

 private:
  struct Method {
    std::atomic<uint64_t> key;
    std::atomic<uint32_t> version;
    std::atomic<Dictionary::Id> id;
    std::atomic<uint64_t> unloadings;
    std::atomic<uint64_t> const_method;
    std::atomic<uint64_t> pool;
    std::atomic<uint64_t> pool_cache;
    std::atomic<uint64_t> holder;
    std::atomic<uint64_t> shape;
  };

  RecentTable<Method> table_;
};

}  // namespace belay::capture
