#pragma once

#include <atomic>
#include <cstdint>
#include <deque>

#include "agent/sources/alloc/tlab.h"
#include "agent/sources/host.h"

namespace belay::sources {

// The time before which a collection has looked at every object. The JVM reports only pauses, and those of
// ZGC and Shenandoah, and some of G1's, are mere steps of a cycle.
class LiveHorizon {
 public:
  LiveHorizon(const Host& host, const Tlabs& tlabs);

  // At the end of a pause, where JNI is forbidden.
  void on_pause();
  uint64_t last_pause() const { return last_pause_.load(); }

  // For the worker.
  void tend();
  // Objects that were allocated before this and are garbage have been cleared by now.
  uint64_t read();
  // Whatever cleared an object has looked at all older ones.
  void on_sample_collected(uint64_t allocated_at);
  void reset();

 private:
  // Garbage of our own. Once it is cleared, a whole cycle has run, which began no earlier than the next
  // pause.
  struct Marker {
    jweak object = nullptr;
    uint64_t next_pause = 0;
  };

  void advance_to(uint64_t time);
  bool has_just_collected();
  void date_newest_marker();
  void drop_oldest_marker();

  const Host& host_;
  const Tlabs& tlabs_;
  const bool concurrent_;
  const Address collection_count_;  // Zero if unknown.
  std::atomic<uint32_t> collections_seen_{0};
  std::atomic<uint64_t> last_pause_{0};
  std::atomic<uint64_t> first_pause_{0};  // Since the newest marker.
  std::atomic<uint64_t> horizon_{0};
  std::atomic<uint32_t> pauses_until_markers_{0};
  std::deque<Marker> markers_;
};

}  // namespace belay::sources
