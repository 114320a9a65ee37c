#include "agent/profile/views/slow_spans.h"

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/views/breakdown.h"
#include "agent/profile/views/selection.h"
#include "agent/profile/views/sites.h"
#include "agent/profile/views/spelling.h"

namespace belay::profile {
namespace {

constexpr size_t kMostListed = 100;
constexpr size_t kMostReasons = 100;

// The length from which a span is among the slowest hundredth, or the slowest few. Zero if there is none.
uint64_t slowest_hundredth(const SampleLog& spans) {
  const uint64_t count = spans.totals().count;
  const uint64_t most =
      std::clamp<uint64_t>(std::max(count / 100, std::min<uint64_t>(count / 2, 3)), 1, 4096);
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> longest;
  spans.for_each([&](const Sample& span) {
    if (is_unthinned(span) && span.weight != 0) longest.push(span.weight);
    if (longest.size() > most) longest.pop();
  });
  return longest.empty() ? 0 : longest.top();
}

class Explainer {
 public:
  Explainer(SlowSpans& out, const OutputSettings& settings)
      : out_(out), profile_(out.part), spelling_(profile_, settings) {}

  void explain() {
    out_.typical = profile_.typical()[static_cast<size_t>(record::Event::kSpan)].totals();
    measure_typical();
    break_down_spans(profile_,
                     [&](const Sample& span, std::span<const SpanPart> parts) { add(span, parts); });
    keep_slowest();
    for (const Explained& span : slowest_) out_.slowest.push_back(spelled(span));
    list_reasons();
  }

 private:
  using Place = std::pair<Activity, FunctionId>;
  struct Explained {
    Sample span;
    std::vector<SpanPart> parts;
  };
  struct Group {
    SampleTotals spans;
    uint64_t ns = 0;
    Explained slowest;
    Cause cause;  // As in that one.
    std::map<FrameId, uint64_t> holders;
  };

  // A safepoint or a want of carriers strikes wherever a thread happens to be.
  static bool has_own_site(Activity activity) {
    return activity != Activity::kSafepoint && activity != Activity::kCarrier;
  }

  FunctionId function_of(const Cause& cause) const {
    return has_own_site(cause.activity) ? profile_.frames()[cause.site].function : 0;
  }

  // All of a span's running is one part.
  Place place_of(const Cause& cause) const {
    return {cause.activity, cause.activity == Activity::kRunning ? 0 : function_of(cause)};
  }

  // Several events can tell of the same time, so the one that has the most counts.
  void measure_typical() {
    for (const Metric metric : {Metric::kCpu, Metric::kWall, Metric::kLock}) {
      std::map<Place, uint64_t> times;
      for (const record::Event event : kEveryEvent) {
        if (metric_of(event) != metric) continue;
        profile_.typical()[static_cast<size_t>(event)].for_each(
            [&](const Sample& sample) { times[place_of(cause_of(profile_, sample))] += sample.weight; });
      }
      for (const auto& [place, ns] : times)
        typical_[place] = std::max(typical_[place], ns / std::max<uint64_t>(out_.typical.count, 1));
    }
  }

  void add(const Sample& span, std::span<const SpanPart> parts) {
    out_.slow.add(span);
    const SpanPart& main = *std::ranges::max_element(parts, {}, [&](const SpanPart& part) {
      return part.ns - std::min(part.ns, typical_[place_of(part.cause)]);
    });
    Group& group = groups_[{main.cause.activity, main.cause.subject, function_of(main.cause)}];
    group.spans.add(span);
    group.ns += main.ns;
    if (main.holder != 0) group.holders[main.holder] += main.ns;
    slowest_.push_back({span, {parts.begin(), parts.end()}});
    if (span.weight > group.slowest.span.weight) {
      group.slowest = slowest_.back();
      group.cause = main.cause;
    }
    if (slowest_.size() == 2 * kMostListed) keep_slowest();
  }

  void keep_slowest() {
    std::ranges::stable_sort(slowest_, std::greater(), [](const Explained& one) { return one.span.weight; });
    slowest_.resize(std::min(slowest_.size(), kMostListed));
  }

  void list_reasons() {
    std::vector<const Group*> order;
    for (const auto& [key, group] : groups_) order.push_back(&group);
    std::ranges::stable_sort(order, std::greater(),
                             [](const Group* group) { return std::pair(group->spans.count, group->ns); });
    order.resize(std::min(order.size(), kMostReasons));
    for (const Group* group : order) {
      const auto holder =
          std::ranges::max_element(group->holders, {}, &std::pair<const FrameId, uint64_t>::second);
      Cause cause = group->cause;
      if (!has_own_site(cause.activity)) cause.site = 0;
      const auto place =
          static_cast<size_t>(std::ranges::find(out_.slowest, group->slowest.span, &SlowSpans::Span::sample) -
                              out_.slowest.begin());
      if (place == out_.slowest.size()) out_.slowest.push_back(spelled(group->slowest));
      out_.reasons.push_back({spelled({cause, group->ns, holder == group->holders.end() ? 0 : holder->first}),
                              group->spans, place});
    }
  }

  std::string site_text(FrameId site) const {
    const Frame& frame = profile_.frames()[site];
    if (site == 0) return {};
    return spelling_.of_function(frame.function) + (frame.line == 0 ? "" : formatted(":{}", frame.line));
  }

  SlowSpans::Part spelled(const SpanPart& part) const {
    const auto& [activity, subject, site] = part.cause;
    return {activity,
            activity == Activity::kSafepoint
                ? std::string(trimmed(profile_.strings()[subject].substr(kSafepointNote.size())))
                : spelling_.of_class(subject, Metric::kLock),
            site_text(site), site_text(part.holder), part.ns};
  }

  SlowSpans::Span spelled(const Explained& one) const {
    SlowSpans::Span span{one.span, spelling_.of_class(one.span.class_name, Metric::kSpan),
                         spelling_.of_labels(one.span.labels)};
    std::erase(span.labels, "span=" + span.name);
    for (const SpanPart& part : one.parts) span.parts.push_back(spelled(part));
    return span;
  }

  SlowSpans& out_;
  const Profile& profile_;
  Spelling spelling_;
  std::map<Place, uint64_t> typical_;  // For each span.
  std::map<std::tuple<Activity, StringId, FunctionId>, Group> groups_;
  std::vector<Explained> slowest_;
};

}  // namespace

std::string SlowSpans::Part::text() const {
  constexpr std::array<std::string_view, kActivityNames.size()> kWords = {"running",
                                                                          "waiting for a lock",
                                                                          "waiting",
                                                                          "I/O",
                                                                          "sleeping",
                                                                          "stopped at a safepoint",
                                                                          "waiting for a carrier",
                                                                          "not sampled"};
  std::string text(kWords[static_cast<size_t>(activity)]);
  if (!subject.empty()) text += activity == Activity::kWait ? " for " + subject : formatted(" ({})", subject);
  if (!site.empty()) text += " in " + site;
  return holder.empty() ? text : formatted("{}, held in {}", text, holder);
}

std::string SlowSpans::headline() const {
  const auto mean = [](const SampleTotals& spans) {
    return readable_duration(spans.weight / std::max<uint64_t>(spans.count, 1));
  };
  const std::string text =
      formatted("{} of {} took {} or more, {} on average", slow.count,
                counted(slow.count + typical.count, "span"), readable_duration(least_ns), mean(slow));
  if (const uint64_t gone = part.quality().thinned_slow; gone > 0)
    return formatted("{}; so did at least {} others, which were thinned away", text, gone);
  const std::string others = typical.count == 0 ? "" : "; the others took " + mean(typical);
  const EventInfo* recorded = part.info().find(Metric::kSpan);
  if (recorded == nullptr || recorded->interval == 0) return text + others;
  return formatted("{}{}. Spans under {} are not counted", text, others,
                   readable_duration(recorded->interval));
}

std::optional<SlowSpans> explain_slow_spans(const Profile& profile, const OutputSettings& settings) {
  const uint64_t selected = profile.quality().slower_than_ns;
  const uint64_t least = selected != 0 ? selected : slowest_hundredth(profile.spans());
  if (least == 0) return std::nullopt;
  Result<Profile> part = selected != 0 ? profile : select(profile, {.slower_than_ns = least});
  if (!part) return std::nullopt;
  std::optional<SlowSpans> spans = SlowSpans{*std::move(part), least};
  Explainer(*spans, settings).explain();
  return spans;
}

}  // namespace belay::profile
