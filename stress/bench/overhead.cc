// What real programs lose to a profiler that is left on. See docs/performance.md for the method.

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <csignal>
#include <numeric>
#include <utility>

#include "stress/bench/bench.h"

namespace belay::stress {
namespace {

constexpr int kSliceMillis = 100;
constexpr int kSlicesToSettle = 4;
constexpr int kSlicesMeasured = 12;
// Long enough for the JIT, and for a session to count as left on.
constexpr double kWarmingSeconds = 70;

struct SetUp {
  std::string_view name;
  Words options;
};

// Time and CPU time for an operation, and the 99th percentile of their latencies.
using Costs = std::array<double, 3>;

// A JVM that is frozen between its slices, so that its own threads, and the profiler's, delay only itself.
class Twin {
 public:
  explicit Twin(Jvm& jvm) : jvm_(jvm) { jvm_.process().signal(SIGSTOP); }
  Twin(const Twin&) = delete;
  ~Twin() { jvm_.process().signal(SIGCONT); }

  template <typename Work>
  void thaw_for(Work work) {
    jvm_.process().signal(SIGCONT);
    work(jvm_);
    jvm_.process().signal(SIGSTOP);
  }

  void belay(const Words& words) {
    thaw_for([&](Jvm& jvm) { jvm.belay(words); });
  }

  void run_slice() {
    const double before = jvm_.cpu_seconds();
    thaw_for([&](Jvm& jvm) {
      const Words result = split(jvm.call("Load.slice", kSliceMillis), ' ');
      nanoseconds_ += number(result.at(0));
      operations_ += number(result.at(1));
    });
    cpu_seconds_ += jvm_.cpu_seconds() - before;
  }

  // Since the last call.
  Costs take_costs() {
    const double operations = std::exchange(operations_, 0);
    Costs costs = {std::exchange(nanoseconds_, 0) / operations, std::exchange(cpu_seconds_, 0) / operations};
    thaw_for([&](Jvm& jvm) { costs[2] = number(jvm.call("Load.takePercentile", 99)); });
    return costs;
  }

 private:
  Jvm& jvm_;
  double nanoseconds_ = 0;
  double cpu_seconds_ = 0;
  double operations_ = 0;
};

// They take turns, so both meet the same machine.
std::pair<Costs, Costs> take_turns(Twin& one, Twin& other, int slices) {
  for (int turn = 0; turn < 2 * slices; ++turn) ((turn + 1) / 2 % 2 == 0 ? one : other).run_slice();
  return {one.take_costs(), other.take_costs()};
}

// The logarithms of the first twin's costs over the other's, while its session goes on. The control has none.
Costs compare_twins(Twin& profiled, Twin& other, const SetUp* set_up) {
  if (set_up != nullptr) profiled.belay(Words{"resume"} + set_up->options);
  take_turns(profiled, other, kSlicesToSettle);
  const auto [with, without] = take_turns(profiled, other, kSlicesMeasured);
  if (set_up != nullptr) profiled.belay({"stop"});
  return {std::log(with[0] / without[0]), std::log(with[1] / without[1]), std::log(with[2] / without[2])};
}

// What an attach changes for good is then the same in both, and compiled into their code.
void warm_up(Twin& first, Twin& second, const SetUp& set_up) {
  for (Twin* twin : {&first, &second}) twin->belay(Words{"start"} + set_up.options);
  for (const double end = now() + kWarmingSeconds; now() < end;) take_turns(first, second, kSlicesMeasured);
  for (Twin* twin : {&first, &second}) twin->belay({"stop"});
}

// The mean as a percentage, with its 95% confidence interval.
std::string interval_of(const std::vector<double>& logarithms) {
  const auto count = static_cast<double>(logarithms.size());
  const double mean = std::accumulate(logarithms.begin(), logarithms.end(), 0.0) / count;
  double squares = 0;
  for (const double value : logarithms) squares += (value - mean) * (value - mean);
  const double freedom = count - 1;
  const double students_t =
      1.96 + (2.37 / freedom) + (2.82 / std::pow(freedom, 2)) + (2.56 / std::pow(freedom, 3));
  const double margin = students_t * std::sqrt(squares / freedom / count);
  const auto percent = [](double logarithm) { return 100 * std::expm1(logarithm); };
  return fmt::format("{:.2f} ({:.2f} to {:.2f})", percent(mean), percent(mean - margin),
                     percent(mean + margin));
}

// Of each cost, a logarithm for each round.
using Rounds = std::array<std::vector<double>, 3>;

// Each has its turn, which cancels whatever the two JVMs differ in.
void run_round(Lab& lab, Twin& first, Twin& second, const SetUp* set_up, Rounds& rounds) {
  const auto [one, other] = lab.random(2) == 0 ? std::pair(&first, &second) : std::pair(&second, &first);
  const Costs forth = compare_twins(*one, *other, set_up);
  const Costs back = compare_twins(*other, *one, set_up);
  for (size_t cost = 0; cost < forth.size(); ++cost) rounds[cost].push_back((forth[cost] + back[cost]) / 2);
}

void print_row(std::string_view name, const Rounds& rounds) {
  const auto& [time, cpu, latency] = rounds;
  fmt::print("| {} | {} | {} | {} |\n", name, interval_of(time), interval_of(cpu), interval_of(latency));
  static_cast<void>(std::fflush(stdout));
}

void measure_overhead(Bench& bench, const std::vector<SetUp>& set_ups, const std::function<void(Jvm&)>& load,
                      const std::string& class_path = "") {
  constexpr int kRoundsForEach = 4;
  Lab& lab = bench.lab();
  const auto launch = [&]() -> Jvm& {
    Jvm& jvm = lab.launch({.prepare = drop_privileges, .class_path = class_path, .default_heap = true});
    load(jvm);
    return jvm;
  };
  Twin first(launch());
  Twin second(launch());

  fmt::print("| Percent more, with its 95% interval | Time | CPU time | 99th percentile |\n");
  Rounds control;
  for (const SetUp& set_up : set_ups) {
    warm_up(first, second, set_up);
    Rounds profiled;
    for (int round = 0; round < bench.rounds() * kRoundsForEach; ++round) {
      run_round(lab, first, second, &set_up, profiled);
      if (round % 2 == 0) run_round(lab, first, second, nullptr, control);
    }
    print_row(set_up.name, profiled);
  }
  print_row("control", control);
}

std::vector<SetUp> usual_set_ups(const Bench& bench) {
  if (!bench.session().empty()) return {{"the given session", bench.session()}};
  return {{"cpu, alloc and lock", {"-e", "cpu,alloc", "--lock", "10ms", "-f", bench.lab().path("all.jfr")}},
          {"always on", {"-e", "cpu,wall,alloc", "--lock", "10ms"}}};
}

}  // namespace

void javac(Bench& bench) {
  measure_overhead(bench, usual_set_ups(bench), [](Jvm& jvm) { jvm.call("Javac.load"); });
}

void h2(Bench& bench) {
  if (bench.jars().h2.empty()) skip("give H2's jar with --h2");
  measure_overhead(bench, usual_set_ups(bench), [&](Jvm& jvm) { jvm.call("H2.load", bench.jars().h2, 2); });
}

void holders(Bench& bench) {
  if (bench.jars().h2.empty()) skip("give H2's jar with --h2");
  measure_overhead(bench, {{"holders", {"-e", "holders"}}},
                   [&](Jvm& jvm) { jvm.call("H2.load", bench.jars().h2, 8); });
}

void service(Bench& bench) {
  if (bench.jars().service.empty()) skip("give a Spring Boot jar with --service");
  measure_overhead(
      bench, usual_set_ups(bench), [&](Jvm& jvm) { jvm.call("Service.load", bench.jars().service, 4); },
      bench.jars().service);
}

}  // namespace belay::stress
