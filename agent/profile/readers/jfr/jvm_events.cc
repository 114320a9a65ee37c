#include "agent/profile/readers/jfr/jvm_events.h"

#include <map>

namespace belay::profile::jfr {

void read_jvm_events(const ChunkHeader& header, const Chunk& chunk, const Description& about,
                     Profile& profile) {
  using enum JvmEvent::Kind;
  // Far beyond any real value, and small enough to add up.
  const auto bounded = [](uint64_t value) { return value >> 56 == 0 ? value : 0; };
  JvmLog& log = profile.jvm_log();
  // The JDK has one event for reaching a safepoint, one for its work and one for leaving it.
  std::map<uint64_t, JvmEvent> safepoints;
  chunk.for_each_event([&](const Value& event) {
    const std::string_view type = event.type().name;
    const auto number = [&](std::string_view field) { return bounded(event[field].number()); };
    const auto span = [&](std::string_view field) { return bounded(about.nanoseconds(number(field))); };
    const auto time = [&] {
      return profile.info().sample_time_at(
          header.start_wall_ns + about.nanoseconds(event["startTime"].number() - header.start_ticks));
    };
    if (type == kGcPauseType) {
      log.push_back(JvmEvent::stop(kPause, time(), span("duration")));
      log.back().pause_id = static_cast<uint32_t>(number("gcId"));
    } else if (type == kHeapSummaryType) {
      log.push_back(
          JvmEvent::heap(event["when"].text() == kGcWhenNames[0] ? kHeapBeforePause : kHeapAfterPause, time(),
                         number("heapUsed"), bounded(event["heapSpace"]["committedSize"].number())));
      log.back().pause_id = static_cast<uint32_t>(number("gcId"));
    } else if (type == "jdk.GCHeapMemoryUsage") {
      log.push_back(JvmEvent::heap(kHeap, time(), number("used"), number("committed")));
    } else if (type == kHeapUseType) {
      log.push_back({kHeap, 0, time(), span("duration"), 0, number("leastUsed"), number("mostUsed"),
                     number("committed")});
    } else if (type == kGcPausesType || type == kSafepointsType) {
      log.push_back({type == kGcPausesType ? kPause : kSafepoint, 0, time(), span("duration"),
                     number("count"), span("stopped"), span("longest")});
    } else if (type == "jdk.SafepointBegin" || type == "jdk.SafepointEnd" ||
               (type == "jdk.ExecuteVMOperation" && number("safepoint") != 0)) {
      const JvmEvent part = JvmEvent::stop(kSafepoint, time(), span("duration"));
      absorb(safepoints.try_emplace(number("safepointId"), part).first->second, part);
    }
  });
  for (const auto& [id, parts] : safepoints)
    log.push_back(JvmEvent::stop(kSafepoint, parts.time, parts.length));
}

}  // namespace belay::profile::jfr
