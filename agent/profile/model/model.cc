#include "agent/profile/model/model.h"

#include <algorithm>

#include "agent/plumbing/calendar.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::profile {
namespace {

// The chunks of one recording may be this far apart.
constexpr uint64_t kShortestGap = 1'000'000;

void put_in_order(std::vector<Period>& periods) {
  std::ranges::sort(periods, {}, [](const Period& period) { return std::pair(period.from, period.to); });
  periods.erase(std::unique(periods.begin(), periods.end()), periods.end());
}

void add_pid(Info& info, uint32_t pid) {
  if (info.pid == 0) info.pid = pid;
  const auto place = std::ranges::lower_bound(info.other_pids, pid);
  if (pid != 0 && pid != info.pid && (place == info.other_pids.end() || *place != pid))
    info.other_pids.insert(place, pid);
}

void merge_gaps(Info& info, const Info& other) {
  // A bare instant is a sign of life of the recording before it.
  if (other.duration_ns == 0 && other.events.empty()) {
    for (Period& gap : info.gaps) {
      if (gap.from < other.start_wall_ns && other.start_wall_ns < gap.to) gap.from = other.start_wall_ns;
    }
    return;
  }
  std::vector<Period> parts = other.recorded();
  if (info.start_wall_ns != 0) {
    const std::vector<Period> own = info.recorded();
    const auto added = parts.insert(parts.end(), own.begin(), own.end());
    std::ranges::inplace_merge(parts, added, {}, &Period::from);
  }
  info.gaps.clear();
  uint64_t reached = parts.front().from;
  for (const Period& part : parts) {
    if (part.from > reached && part.from - reached >= kShortestGap) info.gaps.push_back({reached, part.from});
    reached = std::max(reached, part.to);
  }
}

}  // namespace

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

void Owners::add(uint32_t pid, const std::set<uint32_t>& threads, uint64_t wall_ns) {
  for (const uint32_t thread : threads) add({pid, thread}, wall_ns);
}

void Owners::add(Key key, uint64_t wall_ns) {
  uint64_t& since = known_since_.try_emplace(key, wall_ns).first->second;
  since = std::min(since, wall_ns);
}

void Owners::merge(const Owners& other) {
  for (const auto& [key, since] : other.known_since_) add(key, since);
}

bool Owners::had(const Ending& process, uint32_t thread) const {
  const auto found = known_since_.find({process.pid, thread});
  return found != known_since_.end() && found->second <= process.wall_ns;
}

const EventInfo* Info::find(Metric metric) const {
  const auto found = std::ranges::find(events, metric, &EventInfo::metric);
  return found == events.end() ? nullptr : &*found;
}

void Info::merge(const Info& other) {
  if (other.start_wall_ns != 0) {
    merge_gaps(*this, other);
    const uint64_t start =
        start_wall_ns == 0 ? other.start_wall_ns : std::min(start_wall_ns, other.start_wall_ns);
    duration_ns = std::max(start_wall_ns + duration_ns, other.start_wall_ns + other.duration_ns) - start;
    start_monotonic_ns = sample_time_at(start);
    start_wall_ns = start;
  }
  if (other.ending && (!ending || ending->wall_ns <= other.ending->wall_ns)) ending = other.ending;
  owners.merge(other.owners);
  add_pid(*this, other.pid);
  for (const uint32_t more : other.other_pids) add_pid(*this, more);
  runs.insert(runs.end(), other.runs.begin(), other.runs.end());
  if (!other.runs.empty()) put_in_order(runs);
  for (std::string Info::* text : {&Info::jvm, &Info::service, &Info::profiler}) {
    if ((this->*text).empty()) this->*text = other.*text;
  }
  for (const EventInfo& event : other.events) {
    if (find(event.metric) == nullptr) events.push_back(event);
  }
}

std::vector<Period> Info::recorded() const {
  std::vector<Period> parts{period()};
  for (const Period& gap : gaps) {
    const Period rest = parts.back();
    if (!gap.overlaps(rest)) continue;
    parts.back().to = std::max(rest.from, gap.from);
    parts.push_back({std::min(gap.to, rest.to), rest.to});
  }
  return parts;
}

std::string Info::makeup() const {
  std::string text;
  for (const uint32_t other : other_pids) text += formatted("pid {};", other);
  for (const Period& gap : gaps) text += formatted("gap {} {};", gap.from, gap.to);
  for (const Period& run : runs) text += formatted("run {} {};", run.from, run.to);
  return text;
}

void Info::take_makeup(std::string_view text) {
  for (std::string_view item : pieces(text, ';')) {
    const std::string_view kind = take_until(item, " ");
    const uint64_t first = to_integer(take_until(item, " ")).value_or(0);
    const uint64_t second = to_integer(item).value_or(0);
    if (kind == "pid") add_pid(*this, static_cast<uint32_t>(first));
    if (kind == "gap" && first < second) gaps.push_back({first, second});
    if (kind == "run" && first < second) runs.push_back({first, second});
  }
  put_in_order(gaps);
  put_in_order(runs);
}

}  // namespace belay::profile
