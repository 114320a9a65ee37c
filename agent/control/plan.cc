#include "agent/control/plan.h"

#include <unistd.h>

#include <algorithm>

#include "agent/options/text.h"
#include "agent/profile/output.h"
#include "agent/resident/clock.h"

namespace belay::control {
namespace {

using options::Event;

// They take 2 to 4 MB, which a smaller limit needs for the profile.
constexpr uint64_t kLeastForKernelNames = uint64_t{24} << 20;

sources::CpuEngine cpu_engine(options::Engine engine) {
  switch (engine) {
    case options::Engine::kPerf:
      return sources::CpuEngine::kPerf;
    case options::Engine::kItimer:
      return sources::CpuEngine::kItimer;
    case options::Engine::kAuto:
    case options::Engine::kCtimer:
      break;
  }
  return sources::CpuEngine::kCtimer;
}

struct Description {
  sources::Report report;
  uint64_t interval;
};

Description describe_event(sources::Sources& sources, const options::Options& options, Event event) {
  switch (event) {
    case Event::kCpu:
      return {sources.cpu().report(), options.cpu_interval_ns};
    case Event::kWall:
      return {{.engine = "wall"}, options.wall_interval_ns};
    case Event::kAlloc:
    case Event::kLive:
      return {sources.alloc().report(), options.alloc_interval_bytes};
    case Event::kHolders:
      return {sources.holders().report(), sources::Holders::kInterval};
    case Event::kLock:
      break;
  }
  return {sources.locks().report(), options.lock_threshold_ns};
}

}  // namespace

sources::Plan plan_for(const options::Options& options, const hotspot::Vm& vm) {
  sources::Plan plan;
  if (options.has(Event::kCpu)) {
    plan.cpu = {.engine = cpu_engine(options.engine),
                .interval = options.cpu_interval_ns,
                .user_only = options.all_user,
                .kernel_frames = options.native_frames && options.memlimit_bytes >= kLeastForKernelNames,
                .signal = options.cpu_signal};
  }
  if (options.has(Event::kWall))
    plan.wall = {.interval = options.wall_interval_ns, .signal = options.wall_signal};
  if (options.has(Event::kAlloc) || options.has(Event::kLive)) {
    // On JDK 8, `all` means all that there is; asking for live objects first is refused.
    const bool live =
        options.has(Event::kLive) && (vm.java_version() >= 11 || options.output.event == Event::kLive);
    plan.alloc = {.interval = options.alloc_interval_bytes, .live = live};
  }
  if (options.has(Event::kLock)) plan.lock = {.threshold = options.lock_threshold_ns};
  if (options.has(Event::kHolders)) {
    plan.holders = {.signal = options.wall_signal};
    if (!plan.lock) plan.lock = {.threshold = UINT64_MAX};  // It tells who waits.
  }
  return plan;
}

profile::Info begin_info(const Runtime& runtime, const options::Options& options, const std::string& build) {
  const std::string command = runtime.property("sun.java.command");
  const auto words = options::pieces(command, ' ');
  return {.start_wall_ns = resident::read_clock(CLOCK_REALTIME),
          .start_monotonic_ns = resident::now(),
          .pid = static_cast<uint32_t>(getpid()),
          .jvm = runtime.property("java.vm.name") + " " + runtime.property("java.vm.version"),
          .service = !options.service.empty() || words.empty() ? options.service : std::string(words.front()),
          .profiler = "Belay " + build};
}

void describe_sources(sources::Sources& sources, const options::Options& options, profile::Profile& profile) {
  std::vector<profile::EventInfo>& events = profile.info().events;
  for (const Event event : options.events) {
    if (event == Event::kLive && !sources.running().alloc->live) {
      profile.quality().note("Live objects are not tracked: that needs JDK 11 or later.");
      continue;
    }
    const auto [report, interval] = describe_event(sources, options, event);
    const profile::EventInfo info{profile::metric_from(event), report.engine, interval, report.fallback};
    const auto known = std::ranges::find(events, info.metric, &profile::EventInfo::metric);
    (known == events.end() ? events.emplace_back() : *known) = info;
    for (const std::string& note : report.notes) profile.quality().note(note);
  }
}

}  // namespace belay::control
