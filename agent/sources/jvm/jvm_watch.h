#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <vector>

#include "agent/hotspot/heap/gauge.h"
#include "agent/sources/jvm/safepoint_ledger.h"
#include "agent/sources/own_events.h"
#include "agent/sources/source.h"

namespace belay::sources {

// Records the collector's pauses, the safepoints and the heap's use, in every session. It takes no samples.
// Once it has begun it only reads memory, so that no pause holds up the worker.
class JvmWatch final : public Source {
 public:
  explicit JvmWatch(const Host& host) : Source(host, {}) {}

  bool needed_for(const SamplingSettings& /*settings*/) const override { return host_.jvmti != nullptr; }
  Status start(const SamplingSettings& settings) override;
  Status begin() override;
  void stop() override;
  void tend() override { report(false); }
  void settle(bool last) override;

 private:
  using Reading = std::optional<hotspot::HeapGauge::Reading>;
  struct Pause {
    uint64_t start = 0;
    uint64_t end = 0;
    std::optional<SafepointCounters> safepoints;  // As it began.
    Reading before;
    Reading after;
  };

  // On the JVM's thread, which is the only one that writes pauses.
  void on_pause_start();
  void on_pause_end();

  Reading read_heap() const;
  std::optional<SafepointCounters> read_safepoints() const;
  // False if a pause began or ended meanwhile, or has ended and its safepoint has not.
  bool report(bool with_heap);
  void take_pause(const Pause& pause, std::vector<record::JvmEvent>& news);
  void take_safepoints(const SafepointCounters& counters, bool in_one, std::vector<record::JvmEvent>& news);

  // Set once, before any callback.
  std::optional<hotspot::HeapGauge> gauge_;
  std::array<Address, 4> counters_{};
  std::atomic<bool> prepared_{false};
  OwnEvents<JvmWatch> events_{host_, *this};

  Pause current_;
  int depth_ = 0;
  std::atomic<uint64_t> edges_{0};  // Odd during a pause.
  std::array<Pause, 128> ring_{};
  std::atomic<uint64_t> written_{0};
  std::atomic<uint64_t> taken_{0};
  // Of those that found the ring full.
  std::atomic<uint64_t> spilled_{0};
  std::atomic<uint64_t> spilled_ns_{0};

  std::optional<SafepointLedger> ledger_;
  uint64_t unreported_pause_ns_ = 0;  // The longest whose safepoint the ledger has yet to give.
  uint64_t last_pause_end_ = 0;
  uint32_t pause_id_ = 0;
  uint64_t next_heap_reading_ = 0;
};

}  // namespace belay::sources
