// The JVM's pauses, safepoints and heap use as JFR events.

#include "agent/profile/writers/jfr/encoder.h"
#include "agent/profile/writers/jfr/fields.h"

namespace belay::profile::jfr {

// The JDK's types are for what has their shape, unless its recorder writes them into the same file.
void Encoder::add(const JvmEvent& event) {
  using enum JvmEvent::Kind;
  end_wall_events();
  const bool as_jdk = !settings_.beside_jdk;
  if (as_jdk && event.kind == kPause && event.count == 1 && event.amount == event.length) {
    put_event(events_, TypeId::kGcPause, fields(event.time, event.length, event.pause_id, "GC Pause"));
  } else if (as_jdk && event.is_heap() && event.kind != kHeap) {
    // The heap's addresses are not known, so it begins at zero.
    const uint64_t size = event.committed;
    put_event(events_, TypeId::kHeapSummary,
              fields(event.time, event.pause_id, event.kind == kHeapAfterPause ? 1U : 0U, 0U, size, size,
                     size, size, event.most));
  } else if (event.is_heap()) {
    put_event(events_, TypeId::kHeapUse,
              fields(event.time, event.length, event.amount, event.most, event.committed));
  } else {
    put_event(events_, event.kind == kPause ? TypeId::kGcPauses : TypeId::kSafepoints,
              fields(event.time, event.length, event.count, event.amount, event.most));
  }
}

}  // namespace belay::profile::jfr
