#include "agent/control/session/describe.h"

#include <unistd.h>

#include <algorithm>

#include "agent/plumbing/words.h"
#include "agent/profile/writers/output.h"
#include "agent/resident/clock.h"

namespace belay::control {
namespace {

// They take 2 to 4 MB, which a smaller limit needs for the profile.
constexpr uint64_t kLeastForKernelNames = uint64_t{24} << 20;

struct Description {
  sources::Report report;
  uint64_t interval;
};

Description describe_event(sources::Sources& sources, const options::Options& options, Metric event) {
  switch (event) {
    case Metric::kCpu:
      return {sources.cpu().report(), options.interval_of(Metric::kCpu)};
    case Metric::kWall:
      return {{.engine = "wall"}, options.interval_of(Metric::kWall)};
    case Metric::kAlloc:
    case Metric::kLive:
      return {sources.alloc().report(), options.interval_of(Metric::kAlloc)};
    case Metric::kHolders:
      return {sources.holders().report(), sources::Holders::kInterval};
    case Metric::kLock:
      break;
  }
  return {sources.locks().report(), options.interval_of(Metric::kLock)};
}

}  // namespace

sources::Plan plan_for(const options::Options& options, const hotspot::Vm& vm) {
  sources::Plan plan;
  if (options.has(Metric::kCpu)) {
    plan.cpu = {.engine = options.engine == CpuEngine::kAuto ? CpuEngine::kCtimer : options.engine,
                .interval = options.interval_of(Metric::kCpu),
                .user_only = options.all_user,
                .kernel_frames = options.native_frames && options.memlimit_bytes >= kLeastForKernelNames,
                .signal = options.cpu_signal};
  }
  if (options.has(Metric::kWall))
    plan.wall = {.interval = options.interval_of(Metric::kWall), .signal = options.wall_signal};
  if (options.has(Metric::kAlloc) || options.has(Metric::kLive)) {
    // On JDK 8, `all` means all that there is; asking for live objects first is refused.
    const bool live =
        options.has(Metric::kLive) && (vm.java_version() >= 11 || options.output.event == Metric::kLive);
    plan.alloc = {.interval = options.interval_of(Metric::kAlloc), .live = live};
  }
  if (options.has(Metric::kLock)) plan.lock = {.threshold = options.interval_of(Metric::kLock)};
  if (options.has(Metric::kHolders)) {
    plan.holders = {.signal = options.wall_signal};
    if (!plan.lock) plan.lock = {.threshold = UINT64_MAX};  // It tells who waits.
  }
  return plan;
}

profile::Info begin_info(const Runtime& runtime, const options::Options& options, const std::string& build) {
  const std::string command = runtime.property("sun.java.command");
  const auto words = pieces(command, ' ');
  return {.start_wall_ns = resident::read_clock(CLOCK_REALTIME),
          .start_monotonic_ns = resident::now(),
          .pid = static_cast<uint32_t>(getpid()),
          .jvm = runtime.property("java.vm.name") + " " + runtime.property("java.vm.version"),
          .service = !options.service.empty() || words.empty() ? options.service : std::string(words.front()),
          .profiler = "Belay " + build};
}

void describe_sources(sources::Sources& sources, const options::Options& options, profile::Profile& profile) {
  std::vector<profile::EventInfo>& events = profile.info().events;
  for (const Metric event : options.events) {
    if (event == Metric::kLive && !sources.running().alloc->live) {
      profile.quality().note("Live objects are not tracked: that needs JDK 11 or later.");
      continue;
    }
    const auto [report, interval] = describe_event(sources, options, event);
    const profile::EventInfo info{event, report.engine, interval, report.fallback};
    const auto known = std::ranges::find(events, info.metric, &profile::EventInfo::metric);
    (known == events.end() ? events.emplace_back() : *known) = info;
    for (const std::string& note : report.notes) profile.quality().note(note);
  }
}

}  // namespace belay::control
