#pragma once

#include <atomic>
#include <cstdint>

#include "agent/sources/alloc/alloc_meters.h"
#include "agent/sources/alloc/tlab.h"
#include "agent/sources/own_events.h"

namespace belay::sources {

// Allocation sampling for JDK 8, which has no event for it. The JVM calls one of two functions whenever an
// object does not fit in its thread's allocation buffer (TLAB), and the resident hooks both.
class TlabHooks {
 public:
  TlabHooks(const Host& host, const Tlabs& tlabs)
      : host_(host), tlabs_(tlabs), jvm_resizes_buffers_(host.vm.flag<bool>("ResizeTLAB") == true) {}

  // Signal-safe.
  void on_call(const void* function, const uint64_t* arguments);

  // For the worker. Samples are taken while the meters are open.
  Status start(uint64_t interval, Meters& meters);
  void stop() const { events_.disable(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH); }

  // At a safepoint.
  void limit_all_buffers() const;

 private:
  struct Hook {
    std::atomic<void*> function{nullptr};
    std::atomic<int> first_size_argument{0};
  };

  Status find(Hook& hook, std::string_view prefix) const;
  void limit_next_buffer(Address thread, Meter& meter, uint64_t random) const;

  const Host& host_;
  const Tlabs& tlabs_;
  const bool jvm_resizes_buffers_;
  OwnEvents<TlabHooks> events_{host_, *this};
  Hook in_new_buffer_;
  Hook outside_buffer_;
  std::atomic<Meters*> meters_{nullptr};
  std::atomic<uint64_t> interval_{0};
};

}  // namespace belay::sources
