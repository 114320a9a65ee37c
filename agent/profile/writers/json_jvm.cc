#include "agent/profile/writers/json_jvm.h"

#include <algorithm>

#include "agent/profile/writers/html_rows.h"

namespace belay::profile {

Json json_jvm_totals(const JvmLog& log) {
  using enum JvmEvent::Kind;
  Json out = Json::object();
  for (const auto& [name, family] : {std::pair{"gc_pauses", kPause}, {"safepoints", kSafepoint}}) {
    if (const std::optional<JvmEvent> sum = sum_of(log, family))
      out[name] = {{"count", sum->count}, {"total_ns", sum->amount}, {"longest_ns", sum->most}};
  }
  if (const std::optional<JvmEvent> sum = sum_of(log, kHeap)) {
    const JvmEvent& last = *std::ranges::max_element(
        log, {}, [](const JvmEvent& event) { return event.is_heap() ? event.end() : 0; });
    out["heap"] = {{"least_used_bytes", sum->amount},
                   {"most_used_bytes", sum->most},
                   {"last_used_bytes", last.most},
                   {"most_committed_bytes", sum->committed}};
  }
  return out;
}

Json json_jvm_timeline(const Profile& profile) {
  const Info& info = profile.info();
  if (profile.jvm_log().empty() || info.duration_ns == 0) return Json::object();
  // As for samples, the first and the last take in what lies beyond them.
  const uint64_t width = (info.duration_ns / kTimelineBuckets) + 1;
  const auto bucket_at = [&](uint64_t time) {
    return std::min<uint64_t>((time - std::min(time, info.start_monotonic_ns)) / width, kTimelineBuckets - 1);
  };
  const auto start_of = [&](uint64_t bucket) {
    if (bucket == kTimelineBuckets) return UINT64_MAX;
    return bucket == 0 ? 0 : info.start_monotonic_ns + (bucket * width);
  };
  std::vector<std::array<std::optional<JvmEvent>, 3>> sums(kTimelineBuckets);
  for (const JvmEvent& event : profile.jvm_log()) {
    for (uint64_t bucket = bucket_at(event.time); bucket <= bucket_at(event.end()); ++bucket) {
      std::optional<JvmEvent> part = part_between(event, start_of(bucket), start_of(bucket + 1));
      if (!part) continue;
      part->most = event.most;
      std::optional<JvmEvent>& sum = sums[bucket][static_cast<size_t>(event.family())];
      sum ? absorb(*sum, *part) : (void)sum.emplace(*part);
    }
  }
  constexpr std::array kNames = {"pauses", "safepoints", "heap"};
  Json jvm = Json::object();
  for (size_t family = 0; family < kNames.size(); ++family) {
    std::vector<uint64_t> numbers;
    for (uint64_t bucket = 0; bucket < kTimelineBuckets; ++bucket) {
      if (const std::optional<JvmEvent>& sum = sums[bucket][family])
        numbers.insert(numbers.end(),
                       {bucket + 1, sum->is_heap() ? sum->committed : sum->count, sum->amount, sum->most});
    }
    jvm[kNames[family]] = numbers;
  }
  return {{"jvm", jvm}};
}

}  // namespace belay::profile
