#include "stress/runner/request.h"

#include <sys/utsname.h>

#include <algorithm>

#include "stress/runner/report.h"

namespace belay::stress {
namespace {

Words replay_flags(const Request& request, const std::string& dist) {
  const Settings& settings = request.settings;
  Words flags{"--seed", std::to_string(settings.seed)};
  if (settings.full) flags.emplace_back("--full");
  if (settings.rr) flags.emplace_back("--rr");
  if (settings.duration > 0) flags = flags + Words{"--duration", text(settings.duration)};
  if (!settings.sanitizer.empty()) flags = flags + Words{"--sanitizer", settings.sanitizer};
  if (!settings.faults.empty()) flags = flags + Words{"--faults", settings.faults};
  if (!dist.empty()) flags = flags + Words{"--dist", real_path(dist)};
  if (!request.library.empty()) flags = flags + Words{"--library", real_path(request.library)};
  return flags;
}

Outcome try_tool(const Words& words, const std::string& folder) {
  Process process({.words = words}, folder + "/tool");
  Outcome outcome = process.wait();
  process.remove_output();
  return outcome;
}

std::string sanitizer_runtime(const std::string& sanitizer, const std::string& folder) {
  utsname system{};
  uname(&system);
  const std::string name = text("libclang_rt.", sanitizer, "-", system.machine, ".so");
  const std::string printed = try_tool({"clang++-19", "-print-file-name=" + name}, folder).out;
  require(printed.starts_with('/'), "--sanitizer needs ", name, ", from clang-19 and libclang-rt-19-dev");
  return printed.substr(0, printed.find('\n'));
}

void require_working_rr(const std::string& folder) {
  const Outcome trial =
      try_tool({"rr", "record", "--output-trace-dir", folder + "/rr-trial", "true"}, folder);
  remove_path(folder + "/rr-trial");
  require(trial.status == 0, "rr cannot record here. It must be installed, and needs hardware performance ",
          "counters, which most virtual machines lack.\n", trial.all().substr(0, 1000));
}

// The command loads the library that lies beside it, so another library needs an installation of its own.
Distribution choose_distribution(const Request& request, const std::string& dist) {
  const Settings& settings = request.settings;
  Distribution usual = find_distribution(dist.empty() ? build_folder() : dist);
  if (request.library.empty() && settings.sanitizer.empty() && settings.faults.empty()) return usual;
  require(usual.is_belay && !usual.command.empty(),
          "--library, --sanitizer and --faults need Belay's command");
  const std::string folder =
      settings.sanitizer.empty() ? real_path(usual.library + "/..") : libraries_folder(settings.sanitizer);
  const std::string library =
      request.library.empty() ? real_path(folder + "/libbelay-lab.so") : request.library;
  require(exists(library), library, " has not been built");
  const std::string root = request.output + "/installed";
  copy_path(library, root + "/lib/libbelay-lab.so");
  copy_path(usual.command, root + "/bin/asprof");
  return {.command = copy_path(usual.command, root + "/bin/belay"),
          .library = copy_path(library, root + "/lib/libbelay.so")};
}

}  // namespace

std::string libraries_folder(std::string_view sanitizer) {
  return text(build_folder(), sanitizer.empty() ? "" : "-", sanitizer, "/lib");
}

std::vector<Finding> carry_out(const Request& request, void (*announce)(const Finding&)) {
  const std::vector<Trial> trials =
      select_trials(request.names, find_jdks(request.jdks), request.settings.full, request.shard);
  Campaign campaign{
      .settings = request.settings, .directory = make_directory(request.output), .jobs = request.jobs};
  Settings& settings = campaign.settings;
  settings.assets = build_folder() + "/lab";
  if (exists(BELAY_BUILD_JDK "/bin/jfr")) settings.tool_jdk = BELAY_BUILD_JDK;
  if (!settings.sanitizer.empty())
    settings.sanitizer_runtime = sanitizer_runtime(settings.sanitizer, request.output);
  if (settings.rr) require_working_rr(request.output);

  const Words dists = request.dists.empty() ? Words{""} : request.dists;
  for (const std::string& dist : dists)
    choose_distribution(request, dist);  // A bad one fails before any trial.
  std::vector<Finding> findings;
  for (const std::string& dist : dists) {
    settings.distribution = choose_distribution(request, dist);
    campaign.replay_flags = replay_flags(request, dist);
    campaign.profiler = dists.size() > 1 ? dist : "";
    std::ranges::move(run_trials(trials, campaign, announce), std::back_inserter(findings));
  }
  const std::string heading = text(dists.size() > 1 ? join(dists, ", ") : settings.distribution.library, " ",
                                   shell_line(replay_flags(request, "")));
  write_file(request.output + "/junit.xml", junit_report(findings));
  write_file(request.output + "/checks.tsv", checks_report(findings));
  write_file(request.output + "/report.html", html_report(findings, heading));
  return findings;
}

}  // namespace belay::stress
