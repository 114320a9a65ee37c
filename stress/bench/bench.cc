#include "stress/bench/bench.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace belay::stress {
namespace {

// The median, then the quartiles.
std::string spread_of(std::vector<double> values) {
  std::ranges::sort(values);
  const auto at = [&](size_t quarters) {
    const size_t place = (values.size() - 1) * quarters;
    return (values[place / 4] + values[(place + 3) / 4]) / 2;
  };
  const int decimals = std::abs(at(2)) < 10 ? 2 : std::abs(at(2)) < 100 ? 1 : 0;
  return fmt::format("{0:.{3}f} ({1:.{3}f} to {2:.{3}f})", at(2), at(1), at(3), decimals);
}

}  // namespace

void Bench::tabulate(const Words& rows, const std::vector<Column>& columns, int rounds) const {
  std::vector<std::vector<Figures>> results(columns.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t turn = 0; turn < columns.size(); ++turn) {
      const size_t column = (round + turn) % columns.size();
      results[column].push_back(columns[column]());
    }
  }
  for (size_t row = 0; row < rows.size(); ++row) {
    Words cells;
    for (const std::vector<Figures>& column : results) {
      std::vector<double> values;
      for (const Figures& figures : column) values.push_back(figures[row]);
      cells.push_back(spread_of(values));
    }
    std::vector<double> ratios;
    for (int round = 0; columns.size() > 1 && round < rounds; ++round) {
      if (results[1][round][row] != 0) ratios.push_back(results[0][round][row] / results[1][round][row]);
    }
    if (!ratios.empty()) cells.push_back(spread_of(ratios));
    cells.resize(3);
    fmt::print("| {} | {} |\n", rows[row], join(cells, " | "));
  }
  static_cast<void>(std::fflush(stdout));
}

void Bench::compare(const Words& rows, const std::function<Figures(const Contender&)>& measure,
                    int times) const {
  std::vector<Column> columns;
  columns.reserve(profilers_.size());
  for (const Contender& profiler : profilers_) columns.emplace_back([&] { return measure(profiler); });
  tabulate(rows, columns, rounds_ * times);
}

void Bench::scale(const Words& rows, int size, const std::function<Figures(int size)>& measure) const {
  tabulate(rows, {[&] { return measure(10 * size); }, [&] { return measure(size); }}, std::min(rounds_, 3));
}

void Bench::repeat(const Words& rows, const std::function<Figures()>& measure) const {
  tabulate(rows, {measure}, rounds_);
}

std::map<std::string, Jvm*> Bench::launch_each(const Words& flags,
                                               const std::function<void(Jvm&)>& prepare) const {
  std::map<std::string, Jvm*> jvms;
  for (const Contender& profiler : profilers_) {
    Jvm& jvm = lab_.launch({.flags = flags});
    jvm.call("Natives.load", profiler.library);
    prepare(jvm);
    jvms[profiler.name] = &jvm;
  }
  return jvms;
}

double resident_mb(const Jvm& jvm) { return number_after(read_file(jvm.proc("status")), "VmRSS:") / 1024; }

}  // namespace belay::stress
