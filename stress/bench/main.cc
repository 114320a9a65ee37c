#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <iostream>

#include "stress/bench/bench.h"
#include "stress/runner/selection.h"

namespace belay::stress {
namespace {

constexpr auto kBenchmarks =
    std::to_array<std::pair<std::string_view, void (*)(Bench&)>>({{"frames", frames},
                                                                  {"features", features},
                                                                  {"proc", processes},
                                                                  {"events", events},
                                                                  {"native", native},
                                                                  {"pauses", pauses},
                                                                  {"counters", counters},
                                                                  {"sleepers", sleepers},
                                                                  {"virtual", virtual_tax},
                                                                  {"spans", spans},
                                                                  {"trace", tracing},
                                                                  {"narrowed", narrowed},
                                                                  {"attach", attach},
                                                                  {"startup", startup},
                                                                  {"restart", restart},
                                                                  {"javac", javac},
                                                                  {"h2", h2},
                                                                  {"holders", holders},
                                                                  {"service", service},
                                                                  {"convert", convert},
                                                                  {"scaling", scaling},
                                                                  {"report", report}});

int parse_and_run(int argc, char** argv) {
  Words known;
  for (const auto& [name, run] : kBenchmarks) known.emplace_back(name);
  Words names = known;
  std::string jdk = BELAY_BUILD_JDK;
  std::string peer;
  Jars jars;
  std::string session;
  int rounds = 7;
  CLI::App app("Measures Belay, and another profiler in turn with it. Run it on an idle machine.",
               "belay-bench");
  app.add_option("benchmark", names, "Those to run (default: all)")->check(CLI::IsMember(known));
  app.add_option("--peer", peer, "A library with async-profiler's interface")->check(CLI::ExistingFile);
  const auto add_jar = [&](const std::string& name, std::string& path, const std::string& description) {
    app.add_option(name, path, description)
        ->transform([](const std::string& given) { return real_path(given); })
        ->check(CLI::ExistingFile);
  };
  add_jar("--h2", jars.h2, "H2's jar");
  add_jar("--service", jars.service, "A Spring Boot jar that answers GET /");
  add_jar("--converter", jars.converter, "The jar of the peer's converter");
  app.add_option("--session", session,
                 "Flags of `belay start` for javac, h2 and service, in place of the usual");
  app.add_option("--jdk", jdk, "A JDK's home (default: the build's)");
  app.add_option("--rounds", rounds, "Of each measurement; noisy ones take a multiple (default: 7)")
      ->check(CLI::Range(1, 1000));
  CLI11_PARSE(app, argc, argv);

  const Settings settings{.distribution = find_distribution(build_folder()),
                          .assets = build_folder() + "/lab"};
  std::vector<Contender> profilers = {{"Belay", settings.distribution.library}};
  if (!peer.empty()) profilers.push_back({"peer", real_path(peer)});
  std::cout << "Each figure is a median, with its quartiles. Under scaling, the columns are for ten times "
               "the size and for the size.\n\n"
               "| Cost | Belay | Peer | Ratio |\n|---|---|---|---|\n";
  for (const auto& [name, run] : kBenchmarks) {
    if (std::ranges::count(names, name) == 0) continue;
    std::cout << "| **" << name << "** | | | |\n" << std::flush;
    const std::string directory = fresh_directory();
    try {
      Lab lab(settings, find_jdks({real_path(jdk)}).front(), directory);
      Bench bench(lab, profilers, rounds, jars, split(session, ' '));
      run(bench);
    } catch (const Skip& skipped) {
      std::cout << "  SKIP: " << skipped.reason << "\n";
    } catch (const Failure& failure) {
      fail(text(failure.message, "\nevidence: ", directory));
    }
    remove_path(directory);
  }
  return 0;
}

}  // namespace
}  // namespace belay::stress

int main(int argc, char** argv) {
  return belay::stress::run_program("belay-bench", 1, belay::stress::parse_and_run, argc, argv);
}
