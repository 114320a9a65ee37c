#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// Whether the hexadecimal build id in "Build: VERSION (ID)" is among the library's bytes.
bool is_build_of(const std::string& build, const std::string& library) {
  const size_t open = build.find('(');
  std::string bytes;
  for (size_t at = open + 1; at + 1 < build.find(')'); at += 2) {
    bytes += static_cast<char>(std::stoi(build.substr(at, 2), nullptr, 16));
  }
  require(bytes.size() >= 3, "no build id in: ", build);
  return contains(read_file(library), bytes);
}

std::string active_build(Jvm& jvm) {
  const std::string line = line_with(jvm.belay({"status"}), "Build: ");
  return line.substr(line.find(' ') + 1);
}

Jvm& launch_under_load(Lab& lab) {
  Jvm& jvm = lab.launch();
  for (const char* workload : {"Allocate", "Locks", "ThreadChurn"}) jvm.call(text(workload, ".background"));
  return jvm;
}

void require_profile_from(Jvm& jvm, const std::string& library) {
  const std::string build = active_build(jvm);
  require(is_build_of(build, library), "the active build is ", build, ", which is not ", library);
  jvm.call("Cpu.burn", 100);
  jvm.call("Allocate.split", 50);
  jvm.call("Locks.parks", 2, 2);
  jvm.stop().require_samples("Cpu.burn", 10);
  jvm.dump({"-e", "alloc"}).require_samples("Allocate.split", 5);
  jvm.dump({"-e", "lock"}).require_samples("Locks.acquire", 2);
  require_mention("the profile", jvm.belay({"dump", "-o", "flamegraph"}), build);
}

// `place` puts a build where the next command will find it, and gives that command.
void there_and_back(Lab& lab, std::string (*place)(Lab&, const std::string& library)) {
  lab.skip_under_sanitizer("there is only one such build");
  const Words builds = {lab.library(), lab.library_variant("lab")};
  Jvm& jvm = launch_under_load(lab);
  for (int i = 0; i < lab.size(3, 21); ++i) {
    jvm.use_command(place(lab, builds[i % 2]));
    jvm.start_all_events({"--trace", "Cpu.burn"});
    require_profile_from(jvm, builds[i % 2]);
    jvm.dump({"-e", "trace"}).require_samples("Cpu.burn", 1);
  }
}

std::string side_by_side(Lab& lab, const std::string& library) {
  const std::string command = lab.path(file_name(library) + "/bin/belay");
  return exists(command) ? command : lab.install(file_name(library), library).command;
}

std::string same_path(Lab& lab, const std::string& library) {
  return lab.install("installed", library).command;
}

std::string same_inode(Lab& lab, const std::string& library) {
  if (!exists(lab.path("installed"))) return same_path(lab, library);
  write_file(lab.path("installed/lib/libbelay.so"), read_file(library));
  return lab.path("installed/bin/belay");
}

void upgrade_while_running(Lab& lab) {
  const Distribution other = lab.install("other", lab.library_variant("lab"));
  Jvm& jvm = launch_under_load(lab);
  jvm.start_all_events();
  jvm.use_command(other.command);
  require_mention("the other build's start", jvm.try_belay({"start"}).err, "already started");
  require_profile_from(jvm, lab.library());
}

void incompatible(Lab& lab) {
  const Distribution other = lab.install("other", lab.library_variant("incompatible"));
  Jvm& jvm = launch_under_load(lab);
  jvm.require_cpu_profile();
  const Outcome refused = lab.run({other.command, "start", jvm.pid()});
  require(refused.status != 0, "an incompatible copy was accepted");
  require_mention("the refusal", refused.err, "incompatible");
  require_mention("the refusal", refused.err, active_build(jvm));
  jvm.start_all_events();
  require_profile_from(jvm, lab.library());
}

const Scenario kUpgrade{
    "upgrade",
    "Another build takes over an idle profiler under load; an incompatible one is refused.",
    {{"side-by-side", [](Lab& lab) { there_and_back(lab, side_by_side); }, Jdks::kEvery},
     {"same-path", [](Lab& lab) { there_and_back(lab, same_path); }},
     {"same-inode", [](Lab& lab) { there_and_back(lab, same_inode); }},
     {"while-running", upgrade_while_running},
     {"incompatible", incompatible}}};

}  // namespace
}  // namespace belay::stress
