// Usage: belay-models [--weaken]
//
// Checks every model. With --weaken, it then takes each guarantee from each atomic operation of the product's
// that a model met, one at a time, and expects a model to fail, unless spare_orders.h says why none can.

#include <algorithm>
#include <iostream>
#include <map>
#include <string_view>
#include <tuple>

#include "stress/models/checker.h"
#include "stress/models/source_lines.h"
#include "stress/models/spare_orders.h"

namespace belay::models {
namespace {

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

bool check_all(Users& users) {
  bool passed = true;
  for (const Model& model : all_models()) {
    const Verdict verdict = check(model);
    const bool right = model.must_find != nullptr ? verdict.failure.find(model.must_find) != std::string::npos
                                                  : verdict.failure.empty();
    std::cout << (right ? "PASS " : "FAIL ") << model.name << ": "
              << (verdict.failure.empty() ? "nothing wrong" : verdict.failure) << " in " << verdict.executions
              << " executions" << std::endl;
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
    const Verdict verdict = check(*model, trial.weakening);
    if (!verdict.failure.empty()) return model->name + (": " + verdict.failure);
  }
  return {};
}

bool weaken_all(const Users& users) {
  const Trials trials = plan_trials(users);
  size_t caught = 0;
  bool passed = true;
  for (const auto& [key, trial] : trials) {
    const SourceLine& line = std::get<SourceLine>(key);
    const auto operation = std::get<Operation>(key);
    const auto guarantee = std::get<Guarantee>(key);
    const auto* spare = std::ranges::find_if(kSpareOrders, [&](const SpareOrder& row) {
      return line.file.ends_with(row.file) && line.text.find(row.text) != std::string::npos &&
             row.operation == operation && (row.guarantees & guarantee) != 0;
    });
    const bool is_spare = spare != std::end(kSpareOrders);
    const std::string failure = first_failure(trial);
    const bool right = failure.empty() == is_spare;
    std::cout << (right ? "PASS " : "FAIL ") << name_of(operation) << " without " << name_of(guarantee)
              << ", " << line << "\n     " << (failure.empty() ? "survived" : "caught by " + failure)
              << (is_spare ? std::string(", and is listed as spare: ") + spare->reason : "") << std::endl;
    caught += failure.empty() ? 0 : 1;
    passed = passed && right;
  }
  std::cout << "The models caught " << caught << " of " << trials.size() << " weakenings\n";
  return passed && caught != 0;
}

}  // namespace

bool add(const Model& model) {
  registered().push_back(model);
  return true;
}

std::span<const Model> all_models() { return registered(); }

}  // namespace belay::models

int main(int count, char** words) {
  const bool weakens = count == 2 && std::string_view(words[1]) == "--weaken";
  if (count != 1 && !weakens) {
    std::cerr << "Usage: belay-models [--weaken]\n";
    return 2;
  }
  belay::models::Users users;
  return belay::models::check_all(users) && (!weakens || belay::models::weaken_all(users)) ? 0 : 1;
}
