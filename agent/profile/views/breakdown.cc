#include "agent/profile/views/breakdown.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "agent/profile/model/span_index.h"
#include "agent/profile/views/sites.h"

namespace belay::profile {
namespace {

// A sample, as far as it is in one span.
struct Piece {
  uint32_t span;
  Metric metric;
  uint64_t from;
  uint64_t to;  // A sample of cpu or of a holder has no length, and is given its weight.
  Cause cause;
};

template <typename Key>
Key heaviest(const std::map<Key, uint64_t>& weights) {
  return weights.empty()
             ? Key{}
             : std::ranges::max_element(weights, {}, &std::pair<const Key, uint64_t>::second)->first;
}

// Takes one span's pieces, by metric and then by time. Lock samples are exact, so they come first. Wall
// samples get the time that those leave, and cpu samples what is left then, as far as they tell of more
// running.
class Splitter {
 public:
  explicit Splitter(uint64_t length) : left_(length) {}

  std::vector<SpanPart> split(std::span<const Piece> pieces) {
    const auto of = [&](Metric metric) {
      return std::ranges::equal_range(pieces, metric, {}, &Piece::metric);
    };
    take_waits(of(Metric::kLock));
    take_wall(of(Metric::kWall));
    take_cpu(of(Metric::kCpu));
    std::vector<SpanPart> parts;
    for (const auto& [cause, ns] : times_)
      parts.push_back({cause, ns, holder_of(cause, of(Metric::kHolders))});
    if (running_ > 0)
      parts.push_back({{.activity = Activity::kRunning, .site = heaviest(running_sites_)}, running_});
    if (left_ > 0) parts.push_back({{}, left_});
    std::ranges::stable_sort(parts, std::greater(), &SpanPart::ns);
    return parts;
  }

 private:
  void add(const Cause& cause, uint64_t ns) {
    if (ns == 0 || cause.activity == Activity::kUnsampled) return;
    left_ -= ns;
    (cause.activity == Activity::kRunning ? running_ : times_[cause]) += ns;
    if (cause.activity == Activity::kRunning) running_sites_[cause.site] += ns;
  }

  void take_waits(std::span<const Piece> pieces) {
    for (const Piece& piece : pieces) {
      const uint64_t from = std::max(piece.from, waits_.empty() ? 0 : waits_.back().second);
      if (from >= piece.to) continue;
      add(piece.cause, piece.to - from);
      waits_.emplace_back(from, piece.to);
    }
  }

  void take_wall(std::span<const Piece> pieces) {
    uint64_t reached = 0;
    for (const Piece& piece : pieces) {
      const uint64_t from = std::max(piece.from, reached);
      if (from >= piece.to) continue;
      uint64_t waited = 0;
      uint64_t wait_ended = from;
      for (auto wait = std::ranges::upper_bound(waits_, from, {}, &std::pair<uint64_t, uint64_t>::second);
           wait != waits_.end() && wait->first < piece.to; ++wait) {
        wait_ended = std::min(wait->second, piece.to);
        waited += wait_ended - std::max(wait->first, from);
      }
      // The last tick of a wait outlasts it, and says nothing of what came next.
      const Activity activity = piece.cause.activity;
      const bool is_that_wait = waited > 0 && (activity == Activity::kLock || activity == Activity::kWait);
      reached = is_that_wait ? wait_ended : piece.to;
      if (!is_that_wait) add(piece.cause, piece.to - from - waited);
    }
  }

  void take_cpu(std::span<const Piece> pieces) {
    uint64_t used = 0;
    for (const Piece& piece : pieces) {
      used += piece.to - piece.from;
      running_sites_[piece.cause.site] += piece.to - piece.from;
    }
    const uint64_t more = std::min(used - std::min(used, running_), left_);
    running_ += more;
    left_ -= more;
  }

  static FrameId holder_of(const Cause& cause, std::span<const Piece> holders) {
    if (cause.activity != Activity::kLock && cause.activity != Activity::kWait) return 0;
    std::map<FrameId, uint64_t> sites;
    for (const Piece& piece : holders) {
      const bool any_lock = cause.activity == Activity::kLock && cause.subject == 0;
      if (piece.cause.site != 0 && (any_lock || piece.cause.subject == cause.subject))
        sites[piece.cause.site] += piece.to - piece.from;
    }
    return heaviest(sites);
  }

  uint64_t left_;
  uint64_t running_ = 0;
  std::map<FrameId, uint64_t> running_sites_;
  std::map<Cause, uint64_t> times_;
  std::vector<std::pair<uint64_t, uint64_t>> waits_;  // In order, and apart.
};

Cause cause_of_holding(const Profile& profile, const Sample& sample) {
  const FrameId site = profile.stacks()[application_site(profile, sample.stack)].frame;
  return {Activity::kLock, sample.class_name, profile.function_in(site).is_java() ? site : 0};
}

std::vector<Piece> pieces_in(const Profile& profile, const SpanIndex& spans) {
  std::vector<Piece> pieces;
  for (const Metric metric : {Metric::kCpu, Metric::kWall, Metric::kLock, Metric::kHolders}) {
    std::map<std::tuple<record::Event, record::ThreadState, StackId, ThreadId, StringId>, Cause> causes;
    profile.for_each_sample(metric, [&](const Sample& sample) {
      spans.for_each_around(sample, [&](const SpanIndex::Entry& span) {
        const auto [known, is_new] =
            causes.try_emplace({sample.event, sample.state, sample.stack, sample.thread, sample.class_name});
        if (is_new)
          known->second = (metric == Metric::kHolders ? cause_of_holding : cause_of)(profile, sample);
        const bool lasts = traits_of(metric).lasts;
        pieces.push_back({span.number, metric, lasts ? std::max(sample.time, span.from) : 0,
                          lasts ? std::min(end_of(sample), span.to) : sample.weight, known->second});
      });
    });
  }
  std::ranges::sort(pieces, {},
                    [](const Piece& piece) { return std::tuple(piece.span, piece.metric, piece.from); });
  return pieces;
}

}  // namespace

void break_down_spans(const Profile& profile,
                      const std::function<void(const Sample&, std::span<const SpanPart>)>& visit) {
  std::vector<Sample> indexed;
  const auto take = [&](const Sample& span) { return indexed.push_back(span), true; };
  for_each_index(profile.spans(), take, [&](const SpanIndex& index) {
    const std::vector<Piece> pieces = pieces_in(profile, index);
    for (uint32_t number = 0; const Sample& span : std::exchange(indexed, {})) {
      const auto own = std::ranges::equal_range(pieces, number++, {}, &Piece::span);
      if (span.weight != 0 && !index.encloses(span))
        visit(span, Splitter(end_of(span) - span.time).split(own));
    }
  });
}

}  // namespace belay::profile
