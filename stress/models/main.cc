// Usage: belay-models [--deeper | --weaken]
//
// Checks every model. --deeper tries more executions. --weaken takes each guarantee from each atomic
// operation of the product's that a model met, one at a time. A model must then fail, unless survivors.h says
// why none can.

#include <algorithm>
#include <iostream>
#include <map>
#include <string_view>
#include <tuple>

#include "stress/models/checker.h"
#include "stress/models/source_lines.h"
#include "stress/models/survivors.h"

namespace belay::models {
namespace {

constexpr Effort kUsual{.random_executions = 10'000, .more_preemptions = 0};
constexpr Effort kDeeper{.random_executions = 500'000, .more_preemptions = 1};

std::vector<Model>& registered() {
  static std::vector<Model> models;
  return models;
}

const char* name_of(Operation operation) {
  return std::array{"load", "store", "update", "fence"}[static_cast<size_t>(operation)];
}

const char* name_of(Guarantee guarantee) {
  return guarantee == kAcquire ? "acquire" : guarantee == kRelease ? "release" : "total order";
}

std::ostream& operator<<(std::ostream& out, const SourceLine& line) {
  return out << line.file << ':' << line.number << ": " << line.text;
}

void print_steps(const std::vector<Step>& steps) {
  std::set<uintptr_t> pcs;
  for (const Step& step : steps) pcs.insert(step.site.pc);
  const auto lines = find_source_lines(pcs);
  for (const Step& step : steps) {
    std::cout << "  thread " << step.thread << ' ' << name_of(step.site.operation) << ' ' << step.value
              << (step.is_stale ? " (stale) " : " ") << lines.at(step.site.pc) << '\n';
  }
}

using Users = std::map<Site, std::set<const Model*>>;

bool check_all(Effort effort, Users& users) {
  bool passed = true;
  for (const Model& model : all_models()) {
    const Verdict verdict = check(model, effort);
    const bool right = model.must_find != nullptr ? verdict.failure.find(model.must_find) != std::string::npos
                                                  : verdict.failure.empty();
    std::cout << (right ? "PASS " : "FAIL ") << model.name << ": "
              << (verdict.failure.empty() ? "nothing wrong" : verdict.failure) << " in " << verdict.executions
              << " executions\n";
    if (!right) print_steps(verdict.steps);
    passed = passed && right;
    for (const Site& site : verdict.sites) users[site].insert(&model);
  }
  return passed;
}

struct Trial {
  Weakening weakening;
  std::set<const Model*> models;
};
using Trials = std::map<std::tuple<SourceLine, Operation, Guarantee>, Trial>;

Trials plan_trials(const Users& users) {
  std::set<uintptr_t> pcs;
  for (const auto& [site, models] : users) pcs.insert(site.pc);
  const auto lines = find_source_lines(pcs);
  Trials trials;
  for (const auto& [site, models] : users) {
    const SourceLine& line = lines.at(site.pc);
    for (const Guarantee guarantee : {kAcquire, kRelease, kTotalOrder}) {
      if ((site.order & guarantee) == 0 || line.file.starts_with("stress/")) continue;
      Trial& trial = trials[{line, site.operation, guarantee}];
      trial.weakening.pcs.insert(site.pc);
      trial.weakening.dropped = guarantee;
      trial.models.insert(models.begin(), models.end());
    }
  }
  return trials;
}

// Empty if no model fails.
std::string first_failure(const Trial& trial) {
  for (const Model* model : trial.models) {
    const Verdict verdict = check(*model, kUsual, trial.weakening);
    if (!verdict.failure.empty()) return model->name + (": " + verdict.failure);
  }
  return {};
}

const Survivor* find_survivor(const SourceLine& line, Operation operation, Guarantee guarantee) {
  const auto found = std::ranges::find_if(kSurvivors, [&](const Survivor& row) {
    return line.file.ends_with(row.file) && line.text.find(row.text) != std::string::npos &&
           row.operation == operation && (row.guarantees & guarantee) != 0;
  });
  return found == kSurvivors.end() ? nullptr : &*found;
}

bool weaken_all(const Users& users) {
  const Trials trials = plan_trials(users);
  std::set<const Survivor*> met;
  size_t caught = 0;
  size_t needed = 0;
  bool passed = true;
  for (const auto& [key, trial] : trials) {
    const auto& [line, operation, guarantee] = key;
    const Survivor* listed = find_survivor(line, operation, guarantee);
    const std::string failure = first_failure(trial);
    const bool right = failure.empty() == (listed != nullptr);
    std::cout << (right ? "PASS " : "FAIL ") << name_of(operation) << " without " << name_of(guarantee)
              << ", " << line << "\n     " << (failure.empty() ? "survived" : "caught by " + failure)
              << (listed != nullptr ? std::string(", and is listed: ") + listed->reason : "") << '\n';
    met.insert(listed);
    caught += failure.empty() ? 0 : 1;
    needed += listed != nullptr && listed->is_needed ? 1 : 0;
    passed = passed && right;
  }
  // This also tells of a model that no longer reaches the code that it is about.
  for (const Survivor& row : kSurvivors) {
    if (met.contains(&row)) continue;
    std::cout << "FAIL no model met " << row.file << ": " << row.text << '\n';
    passed = false;
  }
  std::cout << "The models caught " << caught << " of " << trials.size() << " weakenings. Of the rest, "
            << needed << " are listed as needed all the same.\n";
  return passed;
}

}  // namespace

bool add(const Model& model) {
  registered().push_back(model);
  return true;
}

std::span<const Model> all_models() { return registered(); }

}  // namespace belay::models

int main(int count, char** words) {
  using namespace belay::models;
  const std::string_view flag = count > 1 ? words[1] : "";
  if (count > 2 || (count == 2 && flag != "--deeper" && flag != "--weaken")) {
    std::cerr << "Usage: belay-models [--deeper | --weaken]\n";
    return 2;
  }
  std::cout << std::unitbuf;
  Users users;
  if (!check_all(flag == "--deeper" ? kDeeper : kUsual, users)) return 1;
  return flag != "--weaken" || weaken_all(users) ? 0 : 1;
}
