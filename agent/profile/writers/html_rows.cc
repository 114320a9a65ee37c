#include "agent/profile/writers/html_rows.h"

#include <algorithm>

#include "agent/profile/views/sites.h"

namespace belay::profile {
namespace {

constexpr uint32_t kMostRowsHeld = 1U << 14;
constexpr uint32_t kPartsOfBucket = 100;

struct PageRow {
  uint32_t node;
  uint32_t thread;
  uint32_t labels;
  uint32_t line;
  uint32_t frames_above_site;
  uint32_t site_line;
  Stretch stretch;
};
using RowVisitor = std::function<void(const PageRow&, Profile::Totals)>;

// Equal rows are merged a batch at a time, which bounds memory. The viewer adds up the rest.
void for_each_page_row(RowWriter& writer, const Profile& profile, TreeBuilder& builder,
                       const RowSource& source, const RowVisitor& visit) {
  DenseMap<PageRow, Profile::Totals> rows;
  const auto drain = [&] {
    for (uint32_t i = 1; i < rows.size(); ++i) visit(rows.key(i), rows.value(i));
    rows = {};
  };
  std::vector<uint32_t> thread_ids(profile.threads().size());
  source([&](const Sample& sample, Stretch stretch) {
    const std::optional<uint32_t> node = builder.node_of(sample);
    if (!node) return;
    uint32_t& thread = thread_ids[sample.thread];
    if (thread == 0 && sample.thread != 0)
      thread = writer.threads.intern(builder.spelling().of_thread(sample.thread));
    const uint32_t labels = writer.with_labels ? writer.label_sets.intern(sample.labels) : 0;
    const uint32_t line = profile.frames()[profile.stacks()[sample.stack].frame].line;
    const Charge charge = charge_of(profile, sample);
    uint32_t above = 0;
    for (StackId id = sample.stack; id != charge.site; id = profile.stacks()[id].caller) ++above;
    rows[{*node, thread, labels, line, above, charge.line, stretch}].add(sample);
    if (rows.size() == kMostRowsHeld) drain();
  });
  drain();
}

}  // namespace

Stretch stretch_of(const Info& info, const Sample& sample) {
  if (sample.time == 0 || info.duration_ns == 0) return {};
  const uint64_t width = (info.duration_ns / kTimelineBuckets) + 1;
  const auto part_at = [&](uint64_t time) {
    const uint64_t elapsed = time - std::min(time, info.start_monotonic_ns);
    return static_cast<uint32_t>(std::min<__uint128_t>(__uint128_t{elapsed} * kPartsOfBucket / width,
                                                       (kTimelineBuckets * kPartsOfBucket) - 1));
  };
  const uint32_t first = part_at(sample.time);
  const uint32_t last = part_at(sample.time + std::min(sample.span(), UINT64_MAX - sample.time));
  const uint32_t bucket = 1 + (first / kPartsOfBucket);
  if (last <= bucket * kPartsOfBucket) return {bucket};
  return {bucket, first % kPartsOfBucket, last - first};
}

// The rows are made twice, in the same order, so that neither list is held in memory.
void RowWriter::write(std::string_view name, const Profile& profile, TreeBuilder& builder,
                      const RowSource& source) {
  bool has_details = false;
  {
    ArrayWriter out(sink, name);
    for_each_page_row(*this, profile, builder, source, [&](const PageRow& row, Profile::Totals totals) {
      out.numbers(
          {row.node, row.thread, row.labels, row.line, row.stretch.bucket, totals.count, totals.weight});
      has_details |= row.frames_above_site != 0 || row.stretch.length != 0;
    });
  }
  if (!has_details) return;
  ArrayWriter out(sink, formatted("{}Details", name));
  for_each_page_row(*this, profile, builder, source, [&](const PageRow& row, Profile::Totals /*totals*/) {
    out.numbers({row.frames_above_site, row.site_line, row.stretch.offset, row.stretch.length});
  });
}

}  // namespace belay::profile
