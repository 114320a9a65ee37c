#include "stress/runner/trials.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <exception>
#include <map>

namespace belay::stress {
namespace {

constexpr const char* kDetailFile = "/verdict.txt";
constexpr const char* kChecksFile = "/checks.tsv";

std::pair<Verdict, std::string> judge(const Trial& trial, Lab& lab) {
  try {
    if (trial.jdk.home.empty()) skip(text("BELAY_JDK_", trial.jdk.version, " is not set"));
    if (trial.jdk.version < trial.test->oldest_jdk) skip(text("needs JDK ", trial.test->oldest_jdk));
    trial.test->run(lab);
    lab.finish();
    return {Verdict::kPass, join(lab.notes(), "; ")};
  } catch (const Skip& skipped) {
    return {Verdict::kSkip, skipped.reason};
  } catch (const Failure& failure) {
    return {Verdict::kFail, lab.investigate(failure).message};
  } catch (const std::exception& error) {
    return {Verdict::kFail, lab.investigate({error.what()}).message};
  }
}

std::string lines_of_checks(const Trial& trial) {
  std::string lines;
  for (NumericCheck check : numeric_checks()) {
    std::ranges::replace_if(check.what, [](char c) { return c == '\t' || c == '\n'; }, ' ');
    lines += fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", trial.name(), trial.jdk.version, check.what,
                         check.actual, check.least, check.most);
  }
  return lines;
}

Verdict perform(const Finding& finding, const Settings& settings) noexcept {
  Lab lab(settings, finding.trial.jdk, finding.evidence);
  const auto [verdict, detail] = judge(finding.trial, lab);
  write_file(finding.evidence + kChecksFile, lines_of_checks(finding.trial));
  write_file(finding.evidence + kDetailFile, detail);
  return verdict;
}

pid_t begin(Finding& finding, const Campaign& campaign) {
  const Trial& trial = finding.trial;
  const std::string stem =
      text(campaign.directory, "/", trial.scenario->name(), ".", trial.test->name, ".jdk", trial.jdk.version);
  finding.evidence = stem;
  for (int copy = 2; exists(finding.evidence); ++copy) finding.evidence = text(stem, ".", copy);
  make_directory(finding.evidence);
  finding.replay =
      shell_line(Words{real_path("/proc/self/exe"), "run", trial.name(), "--jdk", trial.jdk.home} +
                 campaign.replay_flags);
  write_file(finding.evidence + "/replay.sh", finding.replay + "\n");
  finding.seconds = -now();
  const pid_t child = fork();
  require(child >= 0, "cannot fork");
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  _exit(static_cast<int>(perform(finding, campaign.settings)));
}

void conclude(Finding& finding, int status) {
  finding.seconds += now();
  if (!WIFEXITED(status) || !exists(finding.evidence + kDetailFile)) {
    finding.detail = text("the lab's own process died, with wait status ", status);
    return;
  }
  finding.verdict = static_cast<Verdict>(WEXITSTATUS(status));
  finding.detail = read_file(finding.evidence + kDetailFile);
  finding.checks = read_file(finding.evidence + kChecksFile);
  if (finding.verdict != Verdict::kFail) remove_path(finding.evidence);
}

}  // namespace

std::vector<Finding> run_trials(const std::vector<Trial>& trials, const Campaign& campaign,
                                void (*announce)(const Finding&)) {
  std::vector<Finding> findings;
  std::map<pid_t, size_t> running;
  const auto is_alone = [&](size_t index) {
    return campaign.settings.full && trials[index].test->alone_when_full;
  };
  const auto can_begin = [&](size_t index) {
    return running.empty() ||
           (running.size() < campaign.jobs && !is_alone(index) && !is_alone(running.begin()->second));
  };
  while (findings.size() < trials.size() || !running.empty()) {
    if (findings.size() < trials.size() && can_begin(findings.size())) {
      const size_t index = findings.size();
      running[begin(findings.emplace_back(Finding{.trial = trials[index], .profiler = campaign.profiler}),
                    campaign)] = index;
      continue;
    }
    int status = 0;
    const pid_t child = wait(&status);
    require(child > 0, "lost track of the trials' processes");
    if (const auto ended = running.extract(child)) {
      conclude(findings[ended.mapped()], status);
      announce(findings[ended.mapped()]);
    }
  }
  return findings;
}

}  // namespace belay::stress
