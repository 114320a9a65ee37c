// The summary's paragraph on windows: the longest, and what ran in each.

#include <algorithm>
#include <map>

#include "agent/plumbing/calendar.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/views/spelling.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

constexpr size_t kWindowRows = 5;
constexpr size_t kFramesInWindowRow = 3;

std::vector<Sample> longest_windows(const Profile& profile) {
  std::vector<Sample> longest;
  profile.for_each_sample(Metric::kWindow, [&](const Sample& window) {
    if (window.count != 1 || window.detail != 0) return;  // Thinning has merged it with others.
    longest.insert(std::ranges::upper_bound(longest, window.weight, std::greater(), &Sample::weight), window);
    longest.resize(std::min(longest.size(), kWindowRows));
  });
  return longest;
}

// The stack from its youngest Java method down. Zero for a thread that a safepoint does not wait for: one
// with no Java frames, or in a native method that is not the JVM's own.
StackId holding_part(const Profile& profile, StackId stack) {
  constexpr uint16_t kNativeModifier = 0x100;
  bool in_jvm = false;
  for (; stack != 0; stack = profile.stacks()[stack].caller) {
    const Function& function = profile.function_in(profile.stacks()[stack].frame);
    if (function.is_java()) return (function.modifiers & kNativeModifier) == 0 || in_jvm ? stack : 0;
    in_jvm = in_jvm || profile.strings()[function.owner] == "libjvm.so";
  }
  return 0;
}

// The thread and the frames that most samples in the window have.
std::string busiest_in(const Profile& profile, Spelling& spelling, const Sample& window, bool of_safepoint) {
  std::map<std::string, uint64_t> weights;
  const Metric timer = profile.info().find(Metric::kCpu) != nullptr ? Metric::kCpu : Metric::kWall;
  profile.for_each_sample(timer, [&](const Sample& sample) {
    if (sample.time < window.time || sample.time - window.time > window.weight || !spelling.admits(sample) ||
        sample.state == record::ThreadState::kSleeping)
      return;
    std::vector<std::string> frames;
    for (StackId stack = of_safepoint ? holding_part(profile, sample.stack) : sample.stack;
         stack != 0 && frames.size() < kFramesInWindowRow; stack = profile.stacks()[stack].caller) {
      const FrameId frame = profile.stacks()[stack].frame;
      if (profile.function_in(frame).origin != Origin::kStub) frames.push_back(spelling.of_frame(frame));
    }
    if (!frames.empty())
      weights[formatted("{} {}", spelling.of_thread(sample.thread), joined(frames, " < "))] += sample.weight;
  });
  const auto most = std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; });
  return most != weights.end() ? printable(most->first) : "(no sample fell in it)";
}

}  // namespace

void write_windows(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  constexpr uint64_t kNanosInMilli = 1'000'000;
  constexpr uint64_t kNanosInDay = calendar::kSecondsInDay * calendar::kNanosInSecond;
  const EventInfo* event = profile.info().find(Metric::kWindow);
  const std::string engine = event != nullptr ? event->engine : "";
  const Profile::Totals all = profile.totals(Metric::kWindow);
  sink.write(formatted("window: {}, {}{}\n", counted(all.count, "window"), readable_duration(all.weight),
                       engine.empty() ? "" : formatted(" ({})", printable(engine))));
  const bool of_safepoints = engine == kTtspEngine;
  const auto write_row = [&](std::string_view length, std::string_view began, std::string_view stack) {
    sink.write(formatted("{:>10}  {:<12}  {}\n", length, began, stack));
  };
  const std::vector<Sample> longest = longest_windows(profile);
  if (!longest.empty()) write_row("longest", "began", of_safepoints ? "held up by" : "busiest stack");
  Spelling spelling(profile, settings);
  for (const Sample& window : longest) {
    const uint64_t wall = profile.info().wall_time_of(window);
    const uint64_t local = wall + (calendar::offset_at(wall) * calendar::kNanosInSecond);
    write_row(readable_duration(window.weight),
              calendar::time_of_day_text(local % kNanosInDay / kNanosInMilli * kNanosInMilli),
              busiest_in(profile, spelling, window, of_safepoints));
  }
}

}  // namespace belay::profile
