#include "agent/profile/writers/html_rows.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "agent/profile/views/sites.h"

namespace belay::profile {
namespace {

constexpr uint32_t kMostRowsHeld = (1U << 14) - 1;
constexpr uint32_t kPartsOfBucket = 100;

struct PageRow {
  uint32_t node;
  uint32_t thread;
  uint32_t labels;
  uint32_t line;
  uint32_t frames_above_site;
  uint32_t site_line;
  Stretch stretch;

  bool operator==(const PageRow&) const = default;
};
using RowVisitor = std::function<void(const PageRow&, Profile::Totals)>;

// Equal rows are merged a batch at a time, which bounds memory. The viewer adds up the rest.
class RowBatch {
 public:
  explicit RowBatch(const RowVisitor& visit) : visit_(visit) {}

  void add(const PageRow& row, const Sample& sample) {
    const auto pair = [](uint64_t high, uint32_t low) { return (high << 32) | low; };
    const uint64_t hash =
        hash_word(pair(row.node, row.stretch.bucket), pair(row.thread, row.line) * 31) +
        hash_word(pair(row.labels, row.stretch.offset), pair(row.site_line, row.stretch.length) * 31);
    size_t slot = hash % kSlots;
    while (slots_[slot] != 0 && rows_[slots_[slot] - 1].first != row) slot = (slot + 1) % kSlots;
    if (slots_[slot] == 0) {
      rows_.emplace_back(row, Profile::Totals{});
      slots_[slot] = static_cast<uint16_t>(rows_.size());
    }
    rows_[slots_[slot] - 1].second.add(sample);
    if (rows_.size() < kMostRowsHeld) return;
    finish();
    rows_.clear();
    std::ranges::fill(slots_, 0);
  }

  void finish() const {
    for (const auto& [row, totals] : rows_) visit_(row, totals);
  }

 private:
  static constexpr size_t kSlots = size_t{1} << 16;

  const RowVisitor& visit_;
  std::vector<std::pair<PageRow, Profile::Totals>> rows_;
  std::vector<uint16_t> slots_ = std::vector<uint16_t>(kSlots);  // A place among the rows, plus one.
};

void for_each_page_row(RowWriter& writer, const Profile& profile, TreeBuilder& builder,
                       const RowSource& source, const RowVisitor& visit) {
  RowBatch rows(visit);
  std::vector<uint32_t> thread_ids(profile.threads().size());
  builder.place_each<Stretch>(source, [&](const Sample& sample, Stretch stretch, uint32_t node) {
    uint32_t& thread = thread_ids[sample.thread];
    if (thread == 0 && sample.thread != 0)
      thread = writer.threads.intern(builder.spelling().of_thread(sample.thread));
    const uint32_t labels =
        writer.with_labels && sample.labels != 0 ? writer.label_sets.intern(sample.labels) : 0;
    const uint32_t line = profile.frames()[profile.stacks()[sample.stack].frame].line;
    const Charge charge = charge_of(profile, sample);
    uint32_t above = 0;
    for (StackId id = sample.stack; id != charge.site; id = profile.stacks()[id].caller) ++above;
    rows.add({node, thread, labels, line, above, charge.line, stretch}, sample);
  });
  rows.finish();
}

uint64_t bucket_width(const Info& info) { return (info.duration_ns / kTimelineBuckets) + 1; }

Stretch stretch_of(const Info& info, const Sample& sample) {
  if (sample.time == 0 || info.duration_ns == 0) return {};
  const uint64_t width = bucket_width(info);
  const auto part_at = [&](uint64_t time) {
    const uint64_t elapsed = time - std::min(time, info.start_monotonic_ns);
    return static_cast<uint32_t>(std::min<__uint128_t>(__uint128_t{elapsed} * kPartsOfBucket / width,
                                                       (kTimelineBuckets * kPartsOfBucket) - 1));
  };
  const uint32_t first = part_at(sample.time);
  const uint32_t last =
      sample.span() == 0 ? first : part_at(sample.time + std::min(sample.span(), UINT64_MAX - sample.time));
  const uint32_t bucket = 1 + (first / kPartsOfBucket);
  if (last <= bucket * kPartsOfBucket) return {bucket};
  return {bucket, first % kPartsOfBucket, last - first};
}

// Ticks come late, so a sample may be moved to join a run: too little to show, and never over a missed tick
// unless it has many itself.
uint64_t slack_of(const Sample& sample, uint64_t bucket) {
  const uint64_t tick = sample.weight / sample.count;
  return std::min(sample.weight / 2, std::max(bucket / 2, 2 * tick));
}

// Whether `next` is more of the same, from where `run` ends. That is the sum of its weights, so slips do not
// add up.
bool continues(const Sample& run, const Sample& next, uint64_t slack) {
  const auto place = [](const Sample& sample) {
    return std::tuple(sample.stack, sample.state, sample.labels, sample.class_name);
  };
  const uint64_t end = run.time + run.weight;
  return place(run) == place(next) && std::max(end, next.time) - std::min(end, next.time) <= slack &&
         __uint128_t{run.weight} * next.count == __uint128_t{next.weight} * run.count;
}

}  // namespace

void for_each_stretch(const Profile& profile, Metric metric, const AddRow& add) {
  const Info& info = profile.info();
  const auto add_row = [&](const Sample& sample) { add(sample, stretch_of(info, sample)); };
  // Waits stay apart, since each counts as one in every period that it touches.
  if (!traits_of(metric).is_timer() || !traits_of(metric).lasts)
    return profile.for_each_sample(metric, add_row);
  std::vector<std::optional<Sample>> runs(profile.threads().size());
  profile.for_each_sample(metric, [&](const Sample& sample) {
    if (sample.time == 0 || sample.count == 0 || sample.detail != 0) return add_row(sample);
    std::optional<Sample>& run = runs[sample.thread];
    if (run && continues(*run, sample, slack_of(sample, bucket_width(info)))) {
      run->count += sample.count;
      run->weight += sample.weight;
      return;
    }
    if (run) add_row(*run);
    run = sample;
  });
  for (const std::optional<Sample>& run : runs) {
    if (run) add_row(*run);
  }
}

// The rows are made twice, in the same order, so that neither list is held in memory.
void RowWriter::write(std::string_view name, const Profile& profile, TreeBuilder& builder,
                      const RowSource& source) {
  bool has_details = false;
  {
    ArrayWriter out(sink, name);
    for_each_page_row(*this, profile, builder, source, [&](const PageRow& row, Profile::Totals totals) {
      out.numbers(row.node, row.thread, row.labels, row.line, row.stretch.bucket, totals.count,
                  totals.weight);
      has_details |= row.frames_above_site != 0 || row.stretch.length != 0;
    });
  }
  if (!has_details) return;
  ArrayWriter out(sink, formatted("{}Details", name));
  for_each_page_row(*this, profile, builder, source, [&](const PageRow& row, Profile::Totals /*totals*/) {
    out.numbers(row.frames_above_site, row.site_line, row.stretch.offset, row.stretch.length);
  });
}

}  // namespace belay::profile
