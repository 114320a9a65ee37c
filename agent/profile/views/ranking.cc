#include "agent/profile/views/ranking.h"

#include <algorithm>
#include <array>
#include <span>

#include "agent/profile/views/sites.h"
#include "agent/profile/views/spelling.h"

namespace belay::profile {
namespace {

// Rows by name, since different frames, classes or threads can be spelled the same.
class Table {
 public:
  uint32_t row_named(std::string_view name) {
    const uint32_t row = names_.intern(name);
    cells_.resize(names_.size());
    return row;
  }
  void add_self(uint32_t row, uint64_t amount, uint32_t line) {
    cells_[row].self += amount;
    if (line != 0) lines_[{row, line}] += amount;
  }
  void add_in_unit(uint32_t row, uint64_t amount, std::string_view unit) {
    cells_[row].self += amount;
    cells_[row].in_units += amount;
    units_[{row, names_of_units_.intern(unit)}] += amount;
  }
  void add_total(uint32_t row, uint64_t amount, StackId stack) {
    if (std::exchange(cells_[row].last_stack, stack) != stack) cells_[row].total += amount;
  }

  std::vector<Ranking::Row> sorted() {
    find_hottest(lines_, &Cell::hot_line);
    find_hottest(units_, &Cell::hot_unit);
    std::vector<Ranking::Row> rows;
    for (uint32_t row = 0; row < cells_.size(); ++row) {
      const Cell& cell = cells_[row];
      if (cell.self == 0) continue;
      const bool blurred = cell.in_units > cell.self / 2;
      rows.push_back({std::string(names_[row]), cell.self, std::max(cell.self, cell.total),
                      blurred ? 0 : cell.hot_line.part,
                      blurred ? std::string(names_of_units_[cell.hot_unit.part]) : ""});
    }
    std::ranges::stable_sort(rows, std::greater(), &Ranking::Row::self);
    return rows;
  }

 private:
  struct Hottest {
    uint32_t part = 0;
    uint64_t amount = 0;
  };
  struct Cell {
    uint64_t self = 0;
    uint64_t total = 0;
    uint64_t in_units = 0;
    Hottest hot_line;
    Hottest hot_unit;
    StackId last_stack = 0;
  };
  struct PartOfRow {
    uint32_t row;
    uint32_t part;
  };
  using Parts = DenseMap<PartOfRow, uint64_t>;

  void find_hottest(const Parts& parts, Hottest Cell::* which) {
    for (uint32_t i = 1; i < parts.size(); ++i) {
      Hottest& hottest = cells_[parts.key(i).row].*which;
      if (parts.value(i) > hottest.amount) hottest = {parts.key(i).part, parts.value(i)};
    }
  }

  StringTable names_;
  std::vector<Cell> cells_;
  Parts lines_;
  StringTable names_of_units_;
  Parts units_;
};

template <typename Spell>
std::vector<Ranking::Row> rows_of(const DenseMap<uint32_t, uint64_t>& amounts, Spell spell) {
  Table table;
  for (uint32_t i = 1; i < amounts.size(); ++i) {
    for (const std::string& name : spell(amounts.key(i)))
      table.add_self(table.row_named(name), amounts.value(i), 0);
  }
  return table.sorted();
}

std::vector<Ranking::Row> method_rows(const Profile& profile, const Spelling& spelling,
                                      const DenseMap<Charge, uint64_t>& charges,
                                      const DenseMap<StackId, uint64_t>& stacks) {
  Table table;
  std::vector<uint32_t> frame_rows(profile.frames().size());
  const auto row_of = [&](FrameId frame) {
    if (frame_rows[frame] == 0) frame_rows[frame] = table.row_named(spelling.of_frame(frame));
    return frame_rows[frame];
  };
  for (uint32_t i = 0; i < charges.size(); ++i) {
    const Charge& charge = charges.key(i);
    const uint32_t row = row_of(profile.stacks()[charge.site].frame);
    if (charge.unit == 0) {
      table.add_self(row, charges.value(i), charge.line);
    } else {
      const std::string note = spelling.of_function(charge.unit);
      table.add_in_unit(row, charges.value(i), note.substr(1, note.size() - 2));
    }
  }
  for (uint32_t i = 0; i < stacks.size(); ++i) {
    const StackId stack = stacks.key(i);
    for (StackId id = stack; id != 0; id = profile.stacks()[id].caller) {
      table.add_total(row_of(profile.stacks()[id].frame), stacks.value(i), stack);
    }
  }
  return table.sorted();
}

}  // namespace

Ranking rank(const Profile& profile, const OutputSettings& settings, Metric metric, bool weighted) {
  Spelling spelling(profile, settings);
  Ranking ranking;
  DenseMap<Charge, uint64_t> charges;
  DenseMap<StackId, uint64_t> stacks;
  DenseMap<StringId, uint64_t> classes;
  DenseMap<ThreadId, uint64_t> threads;
  DenseMap<StringId, uint64_t> labels;
  profile.for_each_sample(metric, [&](const Sample& sample) {
    if (!spelling.admits(sample)) return;
    const uint64_t amount = weighted ? sample.weight : sample.count;
    ranking.samples += sample.count;
    ranking.whole += amount;
    charges[charge_of(profile, sample)] += amount;
    stacks[sample.stack] += amount;
    classes[sample.class_name] += amount;
    threads[sample.thread] += amount;
    labels[sample.labels] += amount;
  });
  ranking.methods = method_rows(profile, spelling, charges, stacks);
  ranking.classes =
      rows_of(classes, [&](StringId name) { return std::array{spelling.of_class(name, metric)}; });
  if (metric == Metric::kSpan || metric == Metric::kProc) ranking.methods = ranking.classes;
  ranking.threads = rows_of(threads, [&](ThreadId thread) { return std::array{spelling.of_thread(thread)}; });
  ranking.labels = rows_of(labels, [&](StringId text) { return spelling.of_labels(text); });
  return ranking;
}

}  // namespace belay::profile
