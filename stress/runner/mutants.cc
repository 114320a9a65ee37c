#include "stress/runner/mutants.h"

#include <algorithm>
#include <array>
#include <cstdio>

namespace belay::stress {
namespace {

constexpr double kMostSeconds = 60;

struct Mutant {
  std::string_view name;
  std::string_view test;
  std::string_view symptom;  // In the failure, so that one for another reason is no catch.
};

constexpr std::array<Mutant, 18> kMutants = {{
    {"early-free", "restart-race/deep-stacks", "the profiler faulted"},
    {"unpinned-park", "restart-race/deep-stacks", "the profiler faulted"},
    {"malloc-under-loader-lock", "loader-deadlock/locking-malloc", "within 10 seconds"},
    {"no-election", "moved-library/class-loaders", "second copy's status"},
    {"unguarded-read", "fault-injection/garbled-read", "the profiler faulted"},
    {"names-by-address", "class-churn/names", "another's name"},
    {"names-past-unloading", "class-churn/names", "another's name"},
    {"names-past-redefinition", "redefine/reused-addresses", "another's name"},
    {"leak-per-restart", "restart-race/natives", "KB of memory"},
    {"one-rare-fault", "restart-race/natives", "the profiler faulted"},
    {"silent-drop", "accounts/while-running", "samples unaccounted for"},
    {"counted-drop", "cpu-engines/default", "samples were lost"},
    {"uncontained-thread", "wild-pointer/writer", "crash"},
    {"deaf-to-faults", "fault-injection/failed-read", "the profiler faulted"},
    {"interrupting-cpu", "interference/busy-calls", "EINTR"},
    {"start-while-exiting", "exit-race/start-during-exit", "during the JVM's exit"},
    {"loud-crash", "real-crash/java-thread", "names the profiler"},
    {"inherited-file", "forks/exec", "inherited"},
}};

std::string library_of(const Mutant& mutant) {
  return text(libraries_folder(""), "/libbelay-mutant-", mutant.name, ".so");
}

bool is_caught(const Mutant& mutant, Request request) {
  request.names = {std::string(mutant.test)};
  const Jdk jdk = nearest_to_usual(find_jdks(request.jdks));
  require(!jdk.home.empty(), "BELAY_JDK_", jdk.version, " is not set");
  request.jdks = {jdk.home};
  request.library = library_of(mutant);
  request.output += text("/", mutant.name);
  const Finding finding = carry_out(request, [](const Finding&) {}).front();
  const bool noticed = finding.verdict == Verdict::kFail && contains(finding.detail, mutant.symptom);
  const bool caught = noticed && finding.seconds <= kMostSeconds;
  const char* word = noticed ? "LATE" : "MISSED";
  const std::string line =
      text(caught ? "caught" : word, " ", mutant.name, " by ", mutant.test, " in ", finding.seconds,
           " s: ", finding.detail.substr(0, finding.detail.find('\n')), "\n    ", finding.replay);
  std::puts(line.c_str());
  std::fflush(stdout);
  return caught;
}

}  // namespace

bool catch_mutants(const Request& request) {
  std::vector<Mutant> chosen;
  for (const std::string& name : request.names) {
    const auto* found = std::ranges::find(kMutants, name, &Mutant::name);
    require(found != kMutants.end(), "there is no mutant ", name);
    chosen.push_back(*found);
  }
  if (chosen.empty()) chosen.assign(kMutants.begin(), kMutants.end());
  for (const Mutant& mutant : chosen) {
    require(exists(library_of(mutant)), library_of(mutant),
            " has not been built; its target is belay_mutants, with -DBELAY_UNITS=OFF");
  }
  return std::ranges::count_if(chosen, [&](const Mutant& mutant) { return !is_caught(mutant, request); }) ==
         0;
}

}  // namespace belay::stress
