// What leads the summary of a recording whose JVM is gone.

#include <algorithm>
#include <map>
#include <ranges>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/views/period.h"
#include "agent/profile/views/ranking.h"
#include "agent/profile/views/spelling.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

constexpr uint64_t kLastSeconds = 5 * calendar::kNanosInSecond;
constexpr size_t kRows = 3;

class PostMortem {
 public:
  PostMortem(const Profile& profile, const OutputSettings& settings, ByteSink& sink)
      : profile_(profile), ending_(*profile.info().ending), settings_(settings), sink_(sink) {}

  void write() {
    const Info& info = profile_.info();
    last_.from = std::max(info.start_wall_ns, ending_.wall_ns - std::min(ending_.wall_ns, kLastSeconds));
    // Samples can be a moment younger than the last sign of life.
    last_.to = ending_.wall_ns + calendar::kNanosInSecond;
    sink_.write(formatted("{}\nIn its last {}:\n", ending_text(ending_),
                          readable_duration(ending_.wall_ns - std::min(ending_.wall_ns, last_.from))));
    for (const Metric metric : shown_metrics(profile_, settings_)) {
      if (metric == Metric::kWall) {
        // Every thread has the same wall time, so only those that were running tell anything.
        if (info.find(Metric::kCpu) == nullptr) write_threads(metric, traits_of(Metric::kCpu).deed);
      } else if (traits_of(metric).snapshot) {
        write_snapshot(metric);
      } else if (metric != Metric::kSpan && !traits_of(metric).companion) {
        write_threads(metric, traits_of(metric).deed);
      }
    }
    sink_.write("\n");
  }

 private:
  // A copy of the profile with only the dead process's samples, as far as `take` gives them.
  Profile part(Metric metric, const std::function<std::optional<Sample>(const Sample&)>& take) const {
    Profile chosen = profile_;
    chosen.logs() = {};
    profile_.for_each_sample(metric, [&](const Sample& sample) {
      if (!profile_.info().owners.had(ending_, profile_.threads()[sample.thread].os_id)) return;
      if (const std::optional<Sample> taken = take(sample)) chosen.add(*taken);
    });
    return chosen;
  }

  // Rows for the heaviest values of a sample's field, each with its heaviest site.
  void write_rows(const Profile& all, Metric metric, std::string_view deed, uint32_t Sample::* field) const {
    Spelling spelling(all, settings_);
    std::map<uint32_t, uint64_t> weights;
    all.for_each_sample(metric, [&](const Sample& sample) {
      if (spelling.admits(sample)) weights[sample.*field] += sample.weight;
    });
    std::vector<std::pair<uint32_t, uint64_t>> rows(weights.begin(), weights.end());
    std::ranges::stable_sort(rows, std::greater(), &std::pair<uint32_t, uint64_t>::second);
    if (rows.empty()) sink_.write(formatted("  {:<10}{:>9}\n", deed, "nothing"));
    for (const auto& [id, weight] : rows | std::views::take(kRows)) {
      Profile own = all;
      own.logs() = {};
      all.for_each_sample(metric, [&](const Sample& sample) {
        if (sample.*field == id) own.add(sample);
      });
      const Ranking ranking = rank(own, settings_, metric, true);
      std::string text = field == &Sample::thread ? spelling.of_thread(id) : spelling.of_class(id, metric);
      if (!ranking.methods.empty()) text += "  " + ranking.methods.front().name;
      if (field == &Sample::thread && !ranking.classes.empty())
        text += formatted(" ({})", ranking.classes.front().name);
      sink_.write(formatted("  {:<10}{:>9}  {}\n", std::exchange(deed, ""),
                            readable_amount(weight, traits_of(metric).unit), printable(text)));
    }
  }

  void write_threads(Metric metric, std::string_view deed) const {
    const Profile last = part(metric, [&](const Sample& sample) {
      return sample.state == record::ThreadState::kSleeping ? std::nullopt
                                                            : part_within(last_, profile_.info(), sample);
    });
    write_rows(last, metric, deed, &Sample::thread);
  }

  // That of a later JVM may have taken its place.
  void write_snapshot(Metric metric) const {
    const Info& info = profile_.info();
    if (info.start_wall_ns + info.duration_ns > last_.to)
      return sink_.write(formatted("  {:<10}{:>9}  give that time to --to\n", traits_of(metric).deed, "?"));
    write_rows(part(metric, [](const Sample& sample) { return sample; }), metric, traits_of(metric).deed,
               metric == Metric::kLive ? &Sample::class_name : &Sample::thread);
  }

  const Profile& profile_;
  const Ending& ending_;
  const OutputSettings& settings_;
  ByteSink& sink_;
  Period last_;
};

}  // namespace

void write_post_mortem(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  PostMortem(profile, settings, sink).write();
}

}  // namespace belay::profile
