#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void require_refusal(const Outcome& outcome, const std::string& path) {
  require(outcome.status != 0, "exit status 0, although ", path, " could not be written");
  require_mention("the error", outcome.err, path);
}

std::string bad_disk(const Lab& lab) { return "LD_PRELOAD=" + lab.asset("bad_disk.so"); }

// Nobody ever reads it. A writer blocks in open, or in write if it is `held` open until the case ends.
std::string make_pipe(const Lab& lab, bool held) {
  std::string pipe = lab.path("pipe.collapsed");
  require(mkfifo(pipe.c_str(), 0600) == 0, "cannot make ", pipe);
  require(!held || open(pipe.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC) >= 0, "cannot open ", pipe);
  return pipe;
}

// `collect` would outlast the lab's patience if it profiled first.
void unwritable(Lab& lab) {
  Jvm& jvm = lab.launch();
  for (const std::string& file : {lab.path("missing/out.html"), lab.path("missing/out.jfr")}) {
    require_refusal(jvm.try_belay({"start", "-f", file}), file);
    require_refusal(jvm.try_belay({"collect", "-d", "3600", "-f", file}), file);
    require(!jvm.profiling(), "profiling started although ", file, " cannot be written");
  }
}

void planted_link(Lab& lab) {
  lab.only_for_belay();
  const std::string shared = make_directory(lab.path("shared"));
  const std::string victim = lab.path("victim");
  const std::string link = shared + "/out.jfr";
  write_file(victim, "precious");
  require(chmod(shared.c_str(), 0777) == 0 && symlink(victim.c_str(), link.c_str()) == 0, "cannot make ",
          link);
  Jvm& jvm = lab.launch({.flags = {lab.agentpath("start,file=" + link)}});
  require_mention("the JVM's output", jvm.output(), "it is a link");
  require(!jvm.profiling() && read_file(victim) == "precious", "the link at ", link, " was followed");
}

void full_disk(Lab& lab) {
  const std::string file = make_directory(lab.path("full-disk")) + "/out.collapsed";
  Jvm& jvm = lab.launch({.environment = {bad_disk(lab)}});
  jvm.belay({"start", "-e", "alloc", "--alloc", "1k"});
  jvm.call("Bits.allocateEverywhere", 1000);
  // The command is static, so no preloaded library can fill its disk.
  const auto limit_files = [] {
    const rlimit limit{128 << 10, 128 << 10};
    setrlimit(RLIMIT_FSIZE, &limit);
  };
  require_refusal(
      lab.run_command({.words = {lab.command(), "stop", "-f", file, jvm.pid()}, .prepare = limit_files}),
      file);
  jvm.dump().require_samples("Bits.spell", 200);
}

void disk_fills_up(Lab& lab) {
  const std::string file = make_directory(lab.path("full-disk")) + "/out.jfr";
  Jvm& jvm = lab.launch({.environment = {bad_disk(lab)}});
  jvm.belay({"start", "-e", "alloc", "--alloc", "1k", "-f", file});
  jvm.call("Bits.allocateEverywhere", 1000);
  require_refusal(jvm.try_belay({"stop"}), file);
  lab.jfr_summary(file);
  jvm.dump().require_samples("Bits.spell", 200);
}

void stuck_client(Lab& lab) {
  const std::string pipe = make_pipe(lab, true);
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "-e", "alloc", "--alloc", "1k"});
  jvm.call("Bits.allocateEverywhere", 2000);
  lab.spawn({.words = {lab.command(), "dump", "-f", pipe, jvm.pid()}});
  sleep_for(1);
  jvm.call("Bits.allocateEverywhere", 100);
  require(jvm.profiling(), "the session ended");
  jvm.exit();
}

void exit_into(Lab& lab, const std::string& file) {
  Jvm& jvm = lab.launch(
      {.flags = {lab.agentpath("start,event=alloc,alloc=1k,file=" + file)}, .environment = {bad_disk(lab)}});
  jvm.call("Bits.allocateEverywhere", 1000);
  sleep_for(1.5);  // Lets a recording's periodic write get stuck.
  jvm.call("Bits.allocateEverywhere", 1000);
  jvm.jcmd({"VM.version"});
  jvm.belay({"status"});
  jvm.exit();
}

const Scenario kBadOutput{
    "bad-output",
    "Unwritable paths and full disks are reported; unread pipes and stalled disks block nothing else.",
    {{"unwritable", unwritable},
     {"planted-link", planted_link},
     {"full-disk", full_disk},
     {"disk-fills-up", disk_fills_up},
     {"stuck-client", stuck_client},
     {"unopened-pipe", [](Lab& lab) { exit_into(lab, make_pipe(lab, false)); }},
     {"unread-pipe", [](Lab& lab) { exit_into(lab, make_pipe(lab, true)); }},
     {"stalled-disk",
      [](Lab& lab) { exit_into(lab, make_directory(lab.path("stalled-disk")) + "/out.jfr"); }}}};

}  // namespace
}  // namespace belay::stress
