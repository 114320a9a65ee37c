#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kGateFailed = 3;

std::string record_orders(Lab& lab, const std::string& name, int batches, int percent_more) {
  lab.belay({"run", "-e", finest_cpu_event() + ",alloc", "-i", "250us", "--alloc", "128k", "-f", name, "--",
             lab.jdk().home + "/bin/java", "-cp", lab.asset("workloads.jar"), "Orders", text(batches),
             text(percent_more)});
  return name;
}

// The names of what failed the gate, or nothing.
std::string gate_failures(Lab& lab, const std::string& event, const std::string& before,
                          const std::string& after) {
  const Outcome outcome = lab.run({lab.command(), "diff", "-e", event, "--fail-above", "10%", before, after});
  require(outcome.status == 0 || outcome.status == kGateFailed, "diff exited with ", outcome.status, ": ",
          outcome.err);
  return outcome.status == 0 ? "" : outcome.err;
}

struct Score {
  int false_alarms = 0;
  int caught = 0;
};

// Each side is so many runs in a row. They are compared with the next ones of the same program, and with
// those that were made in turn with them and render more. After the last run comes the first.
Score score_of(Lab& lab, const std::string& event, const Words& same, const Words& planted, size_t runs) {
  const auto side = [&](const Words& files, size_t first) {
    std::string folder = lab.path(text(runs, "-from-", files[first % files.size()]));
    if (exists(folder)) return folder;
    make_directory(folder);
    for (size_t i = first; i < first + runs; ++i)
      copy_path(lab.path(files[i % files.size()]), text(folder, "/", i, ".jfr"));
    return folder;
  };
  Score score;
  for (size_t first = 0; first < planted.size(); ++first) {
    const std::string before = side(same, first);
    score.false_alarms += gate_failures(lab, event, before, side(same, first + runs)).empty() ? 0 : 1;
    score.caught +=
        contains(gate_failures(lab, event, before, side(planted, first + runs)), "Orders.render") ? 1 : 0;
  }
  lab.note(text(event, ", ", runs, " a side: ", score.false_alarms, " of ", planted.size(), " failed, ",
                score.caught, " caught"));
  return score;
}

void one_pair(Lab& lab) {
  const Words same{record_orders(lab, "same-0.jfr", 1500, 0), record_orders(lab, "same-1.jfr", 1500, 0)};
  const Score score = score_of(lab, "alloc", same, {record_orders(lab, "planted.jfr", 1500, 100)}, 1);
  require(score.false_alarms == 0 && score.caught == 1, "the gate is wrong");
}

void pairs_of_runs(Lab& lab) {
  lab.only_for_belay();
  lab.skip_under_sanitizer("the command does not preload its runtime");
  const int pairs = lab.size(1, lab.jdk().version == 17 ? 50 : 1);
  if (pairs == 1) return one_pair(lab);
  skip_without_perf_events();
  Words same;
  Words planted;
  for (int i = 0; i < pairs; ++i) {
    same.push_back(record_orders(lab, text("same-", i, ".jfr"), 15'000, 0));
    planted.push_back(record_orders(lab, text("planted-", i, ".jfr"), 15'000, 20));
  }
  const Score alloc = score_of(lab, "alloc", same, planted, 1);
  const Score cpu = score_of(lab, "cpu", same, planted, 5);
  // On a shared machine, a method's CPU time can differ by a fifth between two runs of the same program.
  const Score cpu_once = score_of(lab, "cpu", same, planted, 1);
  for (const Score& score : {alloc, cpu, cpu_once}) require_at_most("false alarms", score.false_alarms, 1);
  for (const Score& score : {alloc, cpu}) require_at_least("regressions caught", score.caught, 48);
}

const Scenario kGate{
    "gate",
    "diff --fail-above passes runs of one program, and fails when a method does a fifth more.",
    {{.name = "pairs", .run = pairs_of_runs, .alone_when_full = true}}};

}  // namespace
}  // namespace belay::stress
