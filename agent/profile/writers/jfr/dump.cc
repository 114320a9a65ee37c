// A whole profile as one JFR chunk.

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/views/spelling.h"
#include "agent/profile/writers/jfr/encoder.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

// Gives the stack traces and the events to `emit` in batches, and returns the other constants.
jfr::Pools encode(const Profile& profile, const OutputSettings& settings,
                  const std::function<void(std::string_view stacks, std::string_view events)>& emit) {
  // A small part of what the profile itself takes, and enough that little is repeated.
  constexpr size_t kLeast = size_t{128} << 10;
  constexpr size_t kMostUndecided = 8192;
  jfr::Pools pools(profile, {.names = kLeast + (size_t{profile.functions().size()} * 48),
                             .stacks = kLeast + (size_t{profile.stacks().size()} * 3)});
  pools.start_chunk();
  pools.add_frame_types();
  jfr::Encoder encoder(profile, pools,
                       {.context_fields = settings.jfr_context, .beside_jdk = settings.beside_jdk});
  Spelling spelling(profile, settings);
  const jfr::Encoder::Drain drain = [&](uint64_t times) {
    const std::string events = encoder.take_events();
    for (uint64_t i = 0; i < times; ++i) emit(pools.take_stacks(), events);
  };
  Quality written;
  encoder.describe_recording(profile.info().start_monotonic_ns);
  encoder.add_quality(written, profile.info().start_monotonic_ns);
  for (const Metric metric : profile.metrics()) {
    profile.for_each_sample(metric, [&](const Sample& sample) {
      if (spelling.admits(sample)) encoder.add(sample, drain);
      if (encoder.frees_undecided() >= kMostUndecided) encoder.add_frees(0);
    });
    encoder.add_frees(0);
    encoder.add_allocation_sums(true);
  }
  constexpr size_t kJvmEventsInBatch = 1024;
  for (size_t added = 0; const JvmEvent& event : profile.jvm_log()) {
    encoder.add(event);
    if (++added % kJvmEventsInBatch == 0) drain(1);
  }
  drain(1);
  return pools;
}

}  // namespace

Status check_jfr_size(const Profile& profile) {
  // Readers hold a chunk in an array, so it must stay below 2 GB.
  constexpr uint64_t kMostEvents = 50'000'000;
  uint64_t events = 0;
  if (jfr::counter_in_place_of_cpu(profile) != nullptr) events = profile.totals(Metric::kCounter).count;
  for (const Metric metric : profile.metrics()) {
    profile.for_each_sample(metric, [&](const Sample& sample) {
      events += jfr::is_one_event(profile, sample) ? 1 : sample.count / jfr::samples_per_event(sample.event);
    });
  }
  if (events <= kMostEvents) return Ok{};
  return Error{formatted("The profile has {}, and the limit for a JFR dump is {}; choose another format",
                         counted(events, "sample"), kMostEvents)};
}

// Sizes come first, then constants, so that a file cut short keeps its names. Encoding three times gives that
// order without holding the stack traces or the events in memory.
template <>
void write_as<Format::kJfr>(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  const Info& info = profile.info();
  const std::string metadata =
      jfr::metadata_event(info.start_wall_ns + 1, settings.jfr_context, settings.beside_jdk);
  jfr::ChunkHeader header{.last_checkpoint = jfr::kHeaderBytes + metadata.size(),
                          .start_wall_ns = info.start_wall_ns,
                          .duration_ns = info.duration_ns,
                          .start_ticks = info.start_monotonic_ns};
  uint64_t stack_bytes = 0;
  uint64_t event_bytes = 0;
  const auto measure = [&](std::string_view stacks, std::string_view events) {
    stack_bytes += stacks.size();
    event_bytes += events.size();
  };
  {
    jfr::Pools pools = encode(profile, settings, measure);
    const std::string names = pools.take_checkpoint(header.last_checkpoint, stack_bytes);
    header.size = header.last_checkpoint + names.size() + stack_bytes + event_bytes;
    sink.write(header.bytes() + metadata);
    sink.write(names);
  }
  encode(profile, settings, [&](std::string_view stacks, std::string_view) { sink.write(stacks); });
  encode(profile, settings, [&](std::string_view, std::string_view events) { sink.write(events); });
}

}  // namespace belay::profile
