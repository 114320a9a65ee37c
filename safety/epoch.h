#pragma once

// Epoch-based reclamation. A reader takes a slot for each pin and not for each thread, so pins nest through
// signal handlers and need no thread-local storage.

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

namespace belay {

// Proof that nothing published will be freed while it lives. Never hold one across a blocking call.
class Pin {
 public:
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin() {
    if (slot_ != nullptr) slot_->store(0, std::memory_order_release);  // Acquired in Epochs::readers_gone.
  }

  // False when every slot was taken; such a pin reaches nothing.
  explicit operator bool() const { return slot_ != nullptr; }

 private:
  friend class Epochs;
  explicit Pin(std::atomic<uint64_t>* slot) : slot_(slot) {}

  std::atomic<uint64_t>* slot_;
};

class Epochs {
 public:
  static constexpr size_t kSlots = 512;

  // Signal-safe and wait-free.
  Pin pin();
  // For the one thread that publishes and reclaims, which cannot race with itself. It never fails.
  Pin owner_pin() { return Pin(&owner_slot_); }

  // Ends the current epoch and returns it. Call after unpublishing.
  uint64_t advance() { return epoch_.fetch_add(1) + 1; }
  // Whether every pin taken up to the end of `epoch` is gone.
  bool readers_gone(uint64_t epoch) const;

 private:
  struct alignas(64) Slot {
    std::atomic<uint64_t> epoch{0};  // Zero when free.
  };

  std::atomic<uint64_t> epoch_{0};  // One less than the current epoch, so that all of this starts as zeros.
  std::atomic<uint64_t> owner_slot_{0};
  std::array<Slot, kSlots> slots_;
};

// For the owner thread: until every pin taken so far is gone. False if one is still held after two seconds.
bool wait_for_readers(Epochs& epochs);

// A pointer that readers reach only with a pin. It owns nothing: see Reclaimer.
template <typename T>
class Published {
 public:
  // Sequential consistency orders this load after the pin's claim of its slot: either the reclaimer sees the
  // slot, or this load sees the replacement.
  T* get(const Pin& pin) const { return pin ? current_.load() : nullptr; }
  void publish(T* next) { current_.store(next); }

 private:
  std::atomic<T*> current_{nullptr};
};

// Keeps unpublished objects until their last reader has left. There is no timeout. For the owner thread.
// It must outlive every reader.
class Reclaimer {
 public:
  explicit Reclaimer(Epochs& epochs) : epochs_(epochs) {}

  void retire(std::shared_ptr<void> unpublished) {
    retired_.push_back({epochs_.advance(), std::move(unpublished)});
  }

  // Frees what it can, and returns how many objects readers still hold.
  size_t reclaim() {
    std::erase_if(retired_, [&](const Retired& retired) { return epochs_.readers_gone(retired.epoch); });
    return retired_.size();
  }

 private:
  struct Retired {
    uint64_t epoch;
    std::shared_ptr<void> object;
  };

  Epochs& epochs_;
  std::vector<Retired> retired_;
};

}  // namespace belay
