#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "agent/sources/alloc/live_horizon.h"
#include "agent/sources/own_events.h"
#include "agent/sources/source.h"

namespace belay::sources {

// Weak references to sampled objects.
class LiveObjects final : public Tracker {
 public:
  static constexpr uint16_t kSlots = 16384;

  LiveObjects(const Host& host, const Tlabs& tlabs) : host_(host), horizon_(host, tlabs) {}

  // On the allocating thread. The slot, from one; zero when there is no room.
  uint16_t track(JNIEnv* jni, jobject object, uint64_t time);
  // At the end of a collector's pause, where JNI is forbidden.
  void on_collection() { horizon_.on_pause(); }

  // For the worker.
  void start();
  void tend();
  void stop() const { events_.disable(JVMTI_EVENT_RESOURCE_EXHAUSTED); }
  void free_all();
  record::Event event() const override { return record::Event::kLive; }
  size_t slots() const override { return kSlots; }
  bool holds(uint16_t slot, uint64_t time) const override;
  // An OutOfMemoryError unwinds the stacks that hold what filled the heap, so a JVM that exits soon after one
  // is shown as it was then.
  void refresh(bool jvm_exits) override;
  // An object that no collection has looked at yet may be garbage, and does not count.
  bool survived(uint16_t slot, uint64_t time) const override;
  std::vector<std::string> notes() const override;
  void release(uint16_t slot, uint64_t time) override {
    if (holds(slot, time)) free(slot - 1);
  }

 private:
  struct Slot {
    std::atomic<jweak> object{nullptr};
    std::atomic<uint64_t> time{0};
  };

  void on_heap_exhausted(JNIEnv* jni);
  bool remembers_exhaustion() const;
  void sweep();
  uint64_t free_collected();
  void free(size_t index);

  const Host& host_;
  LiveHorizon horizon_;
  std::array<Slot, kSlots> slots_;
  std::atomic<uint32_t> cursor_{0};
  std::atomic<bool> overflowed_{false};
  std::array<bool, kSlots> collected_{};  // But not yet freed.
  uint64_t swept_pause_ = 0;
  uint64_t swept_horizon_ = 0;

  OwnEvents<LiveObjects> events_{host_, *this};
  std::array<std::atomic<bool>, kSlots> held_at_exhaustion_{};
  std::atomic<uint64_t> exhausted_at_{0};
  // Each side sets its own and then reads the other, so no reference is deleted under a thread that tests it.
  std::atomic<int> exhausted_threads_{0};
  std::atomic<size_t> freeing_{kSlots};
  bool shows_exhaustion_ = false;
};

}  // namespace belay::sources
