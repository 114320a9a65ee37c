#include "agent/profile/model/model.h"

#include <algorithm>

#include "agent/plumbing/calendar.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"

namespace belay::profile {

std::vector<Label> parse_labels(std::string_view text) {
  constexpr std::string_view kEnd("\0", 1);
  std::vector<Label> labels;
  while (!text.empty()) {
    const Label label{take_until(text, kEnd), take_until(text, kEnd)};
    std::erase_if(labels, [&](const Label& earlier) { return earlier.key == label.key; });
    if (!label.key.empty()) labels.push_back(label);
  }
  return labels;
}

// A file that was copied while it was being written looks the same as one whose writer died.
std::string ending_text(const Ending& ending) {
  constexpr std::array kVerbs = {"died", "crashed", "exited", "died or exited"};
  constexpr uint64_t kTenth = calendar::kNanosInSecond / 10;
  return formatted("The JVM (pid {}) {} at {}{}.", ending.pid, kVerbs[static_cast<size_t>(ending.cause)],
                   calendar::instant_text(ending.wall_ns / kTenth * kTenth, {}),
                   ending.cause == Ending::Cause::kDied ? ", unless this is a copy that was taken then" : "");
}

const EventInfo* Info::find(Metric metric) const {
  const auto found = std::ranges::find(events, metric, &EventInfo::metric);
  return found == events.end() ? nullptr : &*found;
}

void Info::merge(const Info& other) {
  if (other.start_wall_ns != 0) {
    const uint64_t start =
        start_wall_ns == 0 ? other.start_wall_ns : std::min(start_wall_ns, other.start_wall_ns);
    duration_ns = std::max(start_wall_ns + duration_ns, other.start_wall_ns + other.duration_ns) - start;
    start_monotonic_ns = sample_time_at(start);
    start_wall_ns = start;
  }
  if (other.ending && (!ending || ending->wall_ns <= other.ending->wall_ns)) ending = other.ending;
  if (pid == 0) pid = other.pid;
  for (std::string Info::* text : {&Info::jvm, &Info::service, &Info::profiler}) {
    if ((this->*text).empty()) this->*text = other.*text;
  }
  for (const EventInfo& event : other.events) {
    if (find(event.metric) == nullptr) events.push_back(event);
  }
}

}  // namespace belay::profile
