#pragma once

#include <pthread.h>

#include <optional>

namespace belay::sources {

// Calls a member of its owner, which must never be destroyed, on each watched thread as that ends.
template <typename Owner, void (Owner::*OnDeath)()>
class DeathWatch {
 public:
  explicit DeathWatch(Owner& owner) : owner_(owner) {
    // glibc keeps only so many values in the thread itself, and allocates for the others.
    constexpr pthread_key_t kKeysWithoutAllocation = 32;
    pthread_key_t key = 0;
    if (pthread_key_create(&key, [](void* value) { (static_cast<Owner*>(value)->*OnDeath)(); }) != 0) return;
    if (key < kKeysWithoutAllocation) {
      key_ = key;
    } else {
      pthread_key_delete(key);
    }
  }

  // It does nothing in a process that had no such key to spare.
  void watch_calling_thread() const {
    if (key_) pthread_setspecific(*key_, &owner_);
  }

 private:
  Owner& owner_;
  std::optional<pthread_key_t> key_;
};

}  // namespace belay::sources
