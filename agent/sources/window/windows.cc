#include "agent/sources/window/windows.h"

#include "agent/plumbing/formatted.h"
#include "agent/resident/clock.h"

namespace belay::sources {
namespace {

// Where the JVM's own counter of this time starts and stops. SafepointSynchronize::begin read half as much
// again.
constexpr auto kSafepointRequested =
    std::to_array<std::string_view>({"_ZN14RuntimeService22record_safepoint_beginE"});
constexpr auto kSafepointReached = std::to_array<std::string_view>(
    {"_ZN14RuntimeService29record_safepoint_synchronizedE", "_ZN16SafepointTracing12synchronizedE"});

std::string engine_of(const WindowEdges& edges) {
  if (edges.ttsp) return std::string(kTtspEngine);
  return formatted("{} to {}", edges.begin.empty() ? "the start" : edges.begin,
                   edges.end.empty() ? "the stop" : edges.end);
}

}  // namespace

Status Windows::check(const SamplingSettings& settings) const {
  if (!host_.resident.has_probes())
    return Error{"Windows need a restart of the JVM, which loaded an earlier release of Belay first"};
  if (!running_ || settings.window == probed_) return Ok{};
  return Error{formatted("Another session has windows ({}), and a process can have only one kind at a time",
                         engine_of(probed_))};
}

Result<std::vector<const void*>> Windows::probe_named(std::string_view key, std::string_view name) const {
  std::vector<const void*> functions;
  if (name.empty()) return functions;
  const Result<std::vector<AddressRange>> found = host_.find_functions(name);
  if (!found) return Error{formatted("{}: {}", key, found.error().message)};
  for (const AddressRange& code : *found) {
    auto* function = reinterpret_cast<void*>(code.begin.value());
    if (const char* reason = host_.resident.probe_function(function, code.size()))
      return Error{formatted("{}: {} cannot be hooked: {}", key, name, reason)};
    functions.push_back(function);
  }
  return functions;
}

// The first that can be probed. A name with a dot is a part that the compiler split off.
Result<std::vector<const void*>> Windows::probe_in_jvm(std::span<const std::string_view> prefixes) const {
  const char* reason = "libjvm.so's symbol table lacks it. Install the JDK's debug symbols";
  for (const std::string_view prefix : prefixes) {
    const auto wanted = [&](std::string_view name) {
      return name.starts_with(prefix) && name.find('.') == std::string_view::npos;
    };
    for (const VmSymbol& symbol : host_.find_vm_symbols(wanted)) {
      auto* function = reinterpret_cast<void*>(symbol.address.value());
      if (symbol.is_code) reason = host_.resident.probe_function(function, symbol.in_file.size());
      if (reason == nullptr) return std::vector<const void*>{function};
    }
  }
  return Error{formatted("ttsp: the JVM's function for safepoints cannot be hooked: {}", reason)};
}

Status Windows::probe_both(const WindowEdges& wanted) {
  if (wanted.ttsp && !host_.has_jvm())
    return Error{"ttsp needs a JVM, and the profiler began in this process without one"};
  const auto begins = wanted.ttsp ? probe_in_jvm(kSafepointRequested) : probe_named("begin", wanted.begin);
  if (!begins) return begins.error();
  const auto ends = wanted.ttsp ? probe_in_jvm(kSafepointReached) : probe_named("end", wanted.end);
  if (!ends) return ends.error();
  if (std::ranges::find_first_of(*begins, *ends) != begins->end())
    return Error{"begin and end are the same function; a window needs two"};
  functions_ = {*begins, *ends};
  probed_ = wanted;
  return Ok{};
}

Status Windows::start(const SamplingSettings& settings) {
  if (Status probed = settings.window == probed_ ? Ok{} : probe_both(settings.window); !probed) return probed;
  if (edges_.load() == nullptr) edges_.store(new Edge[kEdges]);  // For good, since a probe can be late.
  set_open(false);
  next_edge_ = host_.capture.marks().window_edges.load();
  opened_.reset();
  threshold_ = settings.interval_of(Metric::kWindow);
  overran_ = false;
  running_ = true;
  return Ok{};
}

// Those that close are armed first, so that no window misses its end.
Status Windows::begin() {
  if (functions_[0].empty()) set_open(true);
  for (const size_t side : {1, 0}) {
    for (size_t i = 0; i < functions_[side].size(); ++i) armed_[side][i].store(functions_[side][i]);
  }
  return Ok{};
}

void Windows::disarm() {
  for (Functions& side : armed_) {
    for (std::atomic<const void*>& function : side) function.store(nullptr);
  }
  set_open(false);
}

void Windows::settle(bool last) {
  if (last) disarm();
  record_closed();
}

void Windows::stop() {
  disarm();
  running_ = false;
}

void Windows::record_closed() {
  constexpr uint64_t kEdgesBetweenDrains = 1024;
  const std::atomic<uint64_t>& count = host_.capture.marks().window_edges;
  for (const uint64_t until = count.load(); next_edge_ < until; ++next_edge_) {
    const Edge& edge = edges_.load()[next_edge_ % kEdges];
    const uint64_t stamp = edge.stamp.load();
    const pid_t thread = edge.thread.load();
    const bool overwritten = count.load() - next_edge_ > kEdges;
    if (!overwritten && (stamp & ~kTimeMask) != lap_of(next_edge_)) return;  // Its thread is still at it.
    const uint64_t now = resident::now();
    const uint64_t time = now - ((now - stamp) & kTimeMask);
    if (next_edge_ % 2 == 0) {
      opened_ = overwritten ? std::nullopt : std::optional(Opened{time, thread});
    } else if (overwritten || !opened_) {
      overran_ = true;
      host_.attempt_in_vain(record::Loss::kRingsFull, 1);
    } else if (const uint64_t length = std::max<uint64_t>(excess(time, opened_->time), 1);
               length >= threshold_) {
      host_.count_attempts(1);
      host_.record_stopped(
          {.event = record::Event::kWindow, .time = opened_->time, .weight = length, .detail = length},
          opened_->thread, {}, nullptr);
    }
    if (!overwritten && next_edge_ % kEdgesBetweenDrains == kEdgesBetweenDrains - 1) host_.outlet->drain();
  }
}

Report Windows::describe(Metric /*metric*/) const {
  Report report{.engine = engine_of(probed_), .interval = threshold_};
  if (overran_)
    report.notes.emplace_back(
        "Windows came faster than they could be recorded, so some are counted as lost. The samples inside "
        "them "
        "were kept.");
  return report;
}

}  // namespace belay::sources
