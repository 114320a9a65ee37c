#include "agent/profile/views/diff/tally.h"

#include <algorithm>

#include "agent/profile/views/ranking.h"
#include "agent/profile/views/sites.h"
#include "agent/profile/views/spelling.h"

namespace belay::profile {
namespace {

// Samples come at random, so each adds the square of its weight to the variance of a sum.
class SampleVariance {
 public:
  explicit SampleVariance(const Profile& profile) : profile_(profile) {}

  double of(const Sample& sample) {
    const auto weight = static_cast<double>(sample.weight);
    const double each = weight / static_cast<double>(std::max<uint64_t>(sample.count, 1));
    const Function& leaf = profile_.function_in(profile_.stacks()[sample.stack].frame);
    if (profile_.strings()[leaf.name] == "unsampled" && !leaf.is_java()) return 0;  // It was measured.
    if (traits_of(metric_of(sample.event)).unit == "bytes") {
      // One object can stand for several samples. The larger it is, the surer it is to be sampled.
      const bool is_one_object =
          sample.event == record::Event::kAlloc && sample.time != 0 && sample.detail != 0;
      const double factor = is_one_object ? (2 * earlier_in_look(sample)) + weight : each;
      return weight * std::max(factor - static_cast<double>(sample.detail), 0.0);
    }
    if (sample.event != record::Event::kCpu) return weight * each;
    // Below the kernel's tick, one look at a stack gives several samples.
    return weight * std::min((2 * earlier_in_look(sample)) + each, std::max(each, 2 * kLongestTickNs));
  }

 private:
  static constexpr double kLongestTickNs = 10e6;

  // The weight of the samples before it that came of the same look. Together they add their sum's square.
  double earlier_in_look(const Sample& sample) {
    if (sample.time == 0 || sample.time != last_.time || sample.thread != last_.thread ||
        sample.stack != last_.stack)
      in_look_ = 0;
    last_ = sample;
    return std::exchange(in_look_, in_look_ + static_cast<double>(sample.weight));
  }

  const Profile& profile_;
  Sample last_;
  double in_look_ = 0;
};

struct TallyKey {
  StackId stack;
  StringId span_name;
  uint32_t run;
};

struct TallySum {
  double amount = 0;
  double variance = 0;
};

uint32_t run_at(std::span<const Period> runs, uint64_t time) {
  const auto later = std::ranges::upper_bound(runs, time, {}, &Period::from);
  return static_cast<uint32_t>(std::max<ptrdiff_t>(later - runs.begin() - 1, 0));
}

}  // namespace

Tallies tally(const Profile& profile, const OutputSettings& settings, Metric metric, bool weighted,
              std::span<const Period> runs, StringTable& names) {
  Spelling spelling(profile, settings);
  SampleVariance variance(profile);
  DenseMap<TallyKey, TallySum> sums;
  profile.for_each_sample(metric, [&](const Sample& sample) {
    if (!spelling.admits(sample)) return;
    TallySum& sum = sums[{sample.stack, metric == Metric::kSpan ? sample.class_name : 0,
                          run_at(runs, profile.info().wall_time_of(sample))}];
    sum.amount += static_cast<double>(weighted ? sample.weight : sample.count);
    sum.variance += weighted ? variance.of(sample) : static_cast<double>(sample.count);
  });

  Tallies tallies;
  const auto row_named = [&](std::string_view name, bool is_method) {
    const uint32_t row = names.intern(name);
    tallies.by_name.resize(names.size());
    tallies.by_name[row].is_method |= is_method;
    return row;
  };
  std::vector<uint32_t> frame_rows(profile.frames().size());
  const auto row_of = [&](FrameId frame) {
    if (frame_rows[frame] != 0) return frame_rows[frame];
    const std::string name = spelling.of_frame(frame);
    const Function& function = profile.function_in(frame);
    const bool is_method = function.origin == Origin::kJava || function.origin == Origin::kText;
    const uint32_t row = row_named(name, is_method && !name.starts_with('['));
    tallies.by_name[row].in_jdk = is_jdk_code(profile.strings()[function.owner]);
    return frame_rows[frame] = row;
  };
  std::vector<uint32_t> rows;
  for (uint32_t i = 0; i < sums.size(); ++i) {
    const auto [stack, span_name, run] = sums.key(i);
    const TallySum& sum = sums.value(i);
    if (sum.amount == 0) continue;
    rows.clear();
    if (span_name != 0) {
      rows.push_back(row_named(spelling.of_class(span_name, metric), true));
    } else {
      for_each_shown_frame(profile, stack, [&](FrameId frame) { rows.push_back(row_of(frame)); });
    }
    std::ranges::sort(rows);
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    const auto add_to = [&](Tally& to) {
      to.total += sum.amount;
      to.variance += sum.variance;
      to.by_run.resize(runs.size());
      if (!runs.empty()) to.by_run[run] += sum.amount;
    };
    add_to(tallies.whole);
    for (const uint32_t row : rows) add_to(tallies.by_name[row]);
  }
  for (const Ranking::Row& ranked : rank(profile, settings, metric, weighted).methods) {
    const uint32_t row = row_named(ranked.name, false);
    tallies.by_name[row].self = static_cast<double>(ranked.self);
  }
  tallies.whole.self = tallies.whole.total;
  return tallies;
}

}  // namespace belay::profile
