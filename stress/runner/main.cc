#include <sched.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <random>

#include "stress/runner/mutants.h"
#include "stress/runner/report.h"
#include "stress/runner/request.h"

namespace belay::stress {
namespace {

constexpr int kUsageError = 2;

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void list() {
  for (const Scenario* scenario : Scenario::all()) {
    Words cases;
    for (const Case& test : scenario->cases()) cases.emplace_back(test.name);
    std::cout << scenario->name() << "\n    " << scenario->summary() << "\n    cases: " << join(cases, " ")
              << "\n";
  }
}

int run(const Request& request) {
  const std::vector<Finding> findings =
      carry_out(request, [](const Finding& finding) { std::cout << progress_line(finding) << std::flush; });
  std::cout << terminal_report(findings) << "Reports: " << request.output
            << "/{report.html,junit.xml,checks.tsv}\n";
  return std::ranges::count(findings, Verdict::kFail, &Finding::verdict) == 0 ? 0 : 1;
}

void add_run_options(CLI::App& command, Request& request) {
  Settings& settings = request.settings;
  command.add_option("scenario", request.names, "SCENARIO or SCENARIO/CASE (default: all)");
  command.add_flag("--full", settings.full, "The full counts, and every case on every JDK");
  command.add_option("--duration", settings.duration, "Of each open-ended scenario, as in 5s or 2m")
      ->transform(CLI::AsNumberWithUnit(std::map<std::string, double>{{"s", 1}, {"m", 60}, {"h", 3600}})
                      .description(""))
      ->check(CLI::Range(1.0, 1e7));
  command.add_option("--shard", request.shard, "I/N: run the Ith of N parts");
  command.add_option("--jobs", request.jobs, "Trials at a time (default: one per core)")
      ->check(CLI::Range(1, 256));
  command
      .add_option("--dist", request.dists,
                  "An installation or a library to test; repeatable (default: this build)")
      ->allow_extra_args(false);
  command
      .add_option("--library", request.library, "A build of Belay's library, to test with the usual command")
      ->check(CLI::ExistingFile);
  command
      .add_option("--sanitizer", settings.sanitizer,
                  "Test the lab library of the build-tsan or build-asan folder")
      ->check(CLI::IsMember({"tsan", "asan"}));
  command.add_option("--faults", settings.faults,
                     "KIND:N,...: have a lab library inject each fault once in N");
  command.add_flag("--rr", settings.rr,
                   "Record each JVM under rr's chaos mode, and keep the traces of failures");
}

int parse_and_run(int argc, char** argv) {
  Request request{.jobs = usable_cores()};
  request.settings.seed = std::random_device()();

  CLI::App app("Tries to break a JVM profiler, on real JVMs.", "belay-stress");
  app.require_subcommand(1);
  const CLI::App* listing = app.add_subcommand("list", "Name the scenarios and their cases");
  CLI::App* running = app.add_subcommand("run", "Run scenarios; exits with 1 if any fails");
  CLI::App* mutants = app.add_subcommand("mutants", "Show that each planted bug fails its scenario");
  add_run_options(*running, request);
  mutants->add_option("mutant", request.names, "The planted bugs to try (default: all)");
  for (CLI::App* command : {running, mutants}) {
    command
        ->add_option("--jdk", request.jdks,
                     "A JDK's home, or N for $BELAY_JDK_N; repeatable (default: 8, 11, 17, 21 and 25)")
        ->allow_extra_args(false);
    command->add_option("--seed", request.settings.seed, "Of every random choice (default: a fresh one)");
    command->add_option("--output", request.output,
                        "Folder for reports and evidence (default: a temporary one)");
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (listing->parsed()) {
    list();
    return 0;
  }
  request.output = real_path(request.output.empty() ? fresh_directory() : request.output);
  std::cout << "Seed " << request.settings.seed << "\n" << std::flush;
  if (running->parsed()) return run(request);
  return catch_mutants(request) ? 0 : 1;
}

}  // namespace
}  // namespace belay::stress

int main(int argc, char** argv) {
  using namespace belay::stress;
  return run_program("belay-stress", kUsageError, parse_and_run, argc, argv);
}
