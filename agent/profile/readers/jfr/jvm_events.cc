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
  const auto number = [&](const Value& event, std::string_view field) {
    return bounded(event[field].number());
  };
  const auto span = [&](const Value& event, std::string_view field) {
    return bounded(about.nanoseconds(number(event, field)));
  };
  const auto time = [&](const Value& event) {
    return profile.info().sample_time_at(header.start_wall_ns +
                                         about.nanoseconds(event["startTime"].number() - header.start_ticks));
  };
  const auto read_pause = [&](const Value& event) {
    log.push_back(JvmEvent::stop(kPause, time(event), span(event, "duration")));
    log.back().pause_id = static_cast<uint32_t>(number(event, "gcId"));
  };
  const auto read_heap_at_pause = [&](const Value& event) {
    log.push_back(JvmEvent::heap(event["when"].text() == kGcWhenNames[0] ? kHeapBeforePause : kHeapAfterPause,
                                 time(event), number(event, "heapUsed"),
                                 number(event["heapSpace"], "committedSize")));
    log.back().pause_id = static_cast<uint32_t>(number(event, "gcId"));
  };
  const auto read_heap = [&](const Value& event) {
    log.push_back(JvmEvent::heap(kHeap, time(event), number(event, "used"), number(event, "committed")));
  };
  const auto read_heap_use = [&](const Value& event) {
    log.push_back({kHeap, 0, time(event), span(event, "duration"), 0, number(event, "leastUsed"),
                   number(event, "mostUsed"), number(event, "committed")});
  };
  const auto read_stops = [&](const Value& event) {
    log.push_back({event.type().name == kGcPausesType ? kPause : kSafepoint, 0, time(event),
                   span(event, "duration"), number(event, "count"), span(event, "stopped"),
                   span(event, "longest")});
  };
  const auto read_safepoint = [&](const Value& event) {
    const JvmEvent part = JvmEvent::stop(kSafepoint, time(event), span(event, "duration"));
    absorb(safepoints.try_emplace(number(event, "safepointId"), part).first->second, part);
  };
  const auto read_operation = [&](const Value& event) {
    if (number(event, "safepoint") != 0) read_safepoint(event);
  };
  const std::map<std::string_view, Chunk::Visitor> readers = {{kGcPauseType, read_pause},
                                                              {kHeapSummaryType, read_heap_at_pause},
                                                              {"jdk.GCHeapMemoryUsage", read_heap},
                                                              {kHeapUseType, read_heap_use},
                                                              {kGcPausesType, read_stops},
                                                              {kSafepointsType, read_stops},
                                                              {"jdk.SafepointBegin", read_safepoint},
                                                              {"jdk.SafepointEnd", read_safepoint},
                                                              {"jdk.ExecuteVMOperation", read_operation}};
  chunk.for_each_event([&](const Type& type) {
    const auto reader = readers.find(type.name);
    return reader == readers.end() ? nullptr : reader->second;
  });
  for (const auto& [id, parts] : safepoints)
    log.push_back(JvmEvent::stop(kSafepoint, parts.time, parts.length));
}

}  // namespace belay::profile::jfr
