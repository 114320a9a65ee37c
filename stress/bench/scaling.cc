// How Belay's costs grow with the work, and how its report copes with a large profile.

#include "stress/bench/bench.h"
#include "stress/harness/browser.h"

namespace belay::stress {
namespace {

double own_mb(Jvm& jvm) { return number_after(jvm.belay({"metrics"}), "mem_total_kb ") / 1024; }

Figures with_threads(Lab& lab, int threads) {
  Jvm& jvm = lab.launch();
  jvm.call("Idle.start", threads);
  const double used = cpu_seconds_of(jvm, [&] {
    jvm.belay({"start", "-e", "cpu", "--wall", "10ms"});
    sleep_for(2);
    jvm.belay({"stop"});
  });
  Figures figures{used * 1e3, own_mb(jvm)};
  jvm.kill();
  return figures;
}

Figures conversion(Lab& lab, const std::string& input) {
  const Outcome outcome = lab.run({lab.command(), "convert", "-f", lab.path("converted.html"), input});
  require(outcome.status == 0, outcome.err);
  return {outcome.cpu_seconds * 1e3, outcome.peak_kb / 1024};
}

// Leaves its recording in stacks-N.jfr.
Figures with_stacks(Lab& lab, int stacks) {
  const std::string file = lab.path(text("stacks-", stacks, ".jfr"));
  Jvm& jvm = lab.launch();
  jvm.call("Costs.distinctStacks", 50'000);
  jvm.belay({"start", "--alloc", "1k", "--memlimit", "256m"});
  const double used = cpu_seconds_of(jvm, [&] {
    jvm.call("Costs.distinctStacks", stacks);
    jvm.belay({"stop", "-f", file});
  });
  jvm.expect_losses();
  const Accounts accounts = jvm.audit();
  require_at_least("samples", accounts.attempted, 0.8 * stacks);
  const double memory = own_mb(jvm);
  jvm.kill();
  const Figures converted = conversion(lab, file);
  return {used * 1e3, memory, converted[0], converted[1], 100 * accounts.lost / accounts.attempted};
}

// Stacks of 10 to 40 frames from 5,000 methods. Each leaves an earlier one at a random depth.
std::string distinct_stacks(Lab& lab, int count) {
  std::vector<std::vector<uint64_t>> stacks = {{0}};
  std::string collapsed;
  for (int i = 0; i < count; ++i) {
    std::vector<uint64_t> stack = stacks[lab.random(stacks.size())];
    stack.resize(std::max<size_t>(stack.size() - std::min<size_t>(stack.size(), 1 + lab.random(8)), 1));
    for (size_t added = 1 + lab.random(8); (added > 0 && stack.size() < 39) || stack.size() < 9;
         added -= added > 0 ? 1 : 0) {
      stack.push_back(lab.random(5000));
    }
    for (const uint64_t method : stack)
      collapsed += text("com/shop/Class", method / 10, ".method", method % 10, ";");
    collapsed += text("com/shop/Leaf", i % 1000, ".work", i / 1000, " ", 1 + lab.random(5), "\n");
    stacks.push_back(std::move(stack));
  }
  return collapsed;
}

}  // namespace

void scaling(Bench& bench) {
  Lab& lab = bench.lab();
  bench.scale({"threads: CPU ms of the JVM for 2 s of cpu and wall", "threads: the profiler's MB"}, 200,
              [&](int threads) { return with_threads(lab, threads); });
  bench.scale({"classes: ms to attach", "classes: MB added"}, 5000,
              [&](int classes) { return attach_cost(lab, lab.library(), classes); });
  bench.scale({"distinct stacks: CPU ms of the JVM to record and write them",
               "distinct stacks: the profiler's MB", "distinct stacks: CPU ms to convert",
               "distinct stacks: peak MB to convert", "distinct stacks: percent lost"},
              10'000, [&](int stacks) { return with_stacks(lab, stacks); });
  const std::string chunk = read_file(lab.path("stacks-10000.jfr"));
  bench.scale({"chunks of 10,000 samples: CPU ms to convert", "chunks: peak MB to convert"}, 5,
              [&](int chunks) {
                write_file(lab.path("long.jfr"), "");
                for (int i = 0; i < chunks; ++i) append_to_file(lab.path("long.jfr"), chunk);
                return conversion(lab, lab.path("long.jfr"));
              });
}

void report(Bench& bench) {
  Lab& lab = bench.lab();
  write_file(lab.path("large.collapsed"), distinct_stacks(lab, 100'000));
  conversion(lab, lab.path("large.collapsed"));
  bench.repeat({"ms to open a report of 100,000 distinct stacks", "ms for the slowest of five zooms"}, [&] {
    const std::string seen = drive_report(lab, lab.path("converted.html"), "time.js");
    require_mention("the page", seen, "zoom=");
    return Figures{number_after(seen, "opened "), number_after(seen, "zoomed ")};
  });
}

}  // namespace belay::stress
