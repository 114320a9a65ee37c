#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

double bytes_in(const Words& files) {
  double bytes = 0;
  for (const std::string& file : files) {
    struct stat status{};
    if (stat(file.c_str(), &status) == 0) bytes += static_cast<double>(status.st_blocks) * S_BLKSIZE;
  }
  return bytes;
}

Launch unprivileged(const Words& flags = {}) { return {.flags = flags, .prepare = drop_privileges}; }

// The first run has no limits, and is killed. The second never reaches the end of a period.
void maxage(Lab& lab, const std::string& ending) {
  lab.only_for_belay();
  const std::string folder = make_directory(lab.path("files"));
  const std::string pattern = folder + "/%p-%t." + ending;
  Jvm& first =
      lab.launch(unprivileged({lab.agentpath("start,loop=1s,blackbox=" + folder + ",file=" + pattern)}));
  const Words kept = {folder + "/1-20200101-000000." + ending, folder + "/2-20200101-000000." + ending};
  first.call("Cpu.burn", 1200);
  first.belay({"dump", "-f", kept[0]});
  copy_path(files_in(folder)[1], kept[1]);
  lab.output_of(Words{"touch", "-d", "yesterday"} + kept);
  first.kill();

  Jvm& second = lab.launch(unprivileged());
  second.belay({"start", "-e", "cpu", "--loop", "1h", "--maxage", "3s", "--blackbox", folder, "-f", pattern});
  wait_until("the first run's files to go", [&] {
    const std::string all = join(files_in(folder), " ");
    return !contains(all, text(folder, "/", first.pid(), "-")) &&
           !contains(all, text("/belay-", first.pid(), "-"));
  });
  require(exists(kept[0]) && exists(kept[1]), "a dump or a copy was deleted");
  require(files_in(folder).size() == 4,
          "expected the open file and blackbox too: ", join(files_in(folder), " "));
}

void maxsize(Lab& lab) {
  lab.only_for_belay();
  const std::string folder = make_directory(lab.path("files"));
  std::array<Jvm*, 2> jvms{&lab.launch(unprivileged()), &lab.launch(unprivileged())};
  for (Jvm* jvm : jvms)
    jvm->belay({"start", "-e", "cpu", "--loop", "1s", "--maxsize", "48k", "-f", folder + "/%p-%n.jfr"});
  wait_until("the first files to go", [&] {
    return !exists(text(folder, "/", jvms[0]->pid(), "-0.jfr")) &&
           !exists(text(folder, "/", jvms[1]->pid(), "-0.jfr"));
  });
  for (Jvm* jvm : jvms) jvm->belay({"stop"});
  for (Jvm* jvm : jvms) require_near("output_failures_total", jvm->metric("output_failures_total"), 0, 0);
  require_near("bytes in the folder", bytes_in(files_in(folder)), 36 << 10, 12 << 10);
}

void refused_start_and_stop(Lab& lab) {
  lab.only_for_belay();
  const std::string folder = make_directory(lab.path("files"));
  Jvm& jvm = lab.launch(unprivileged());
  const Words start = {"start", "-e", "cpu", "--loop", "1h", "--maxage", "1s", "-f", folder + "/%n.jfr"};
  jvm.belay(start);
  jvm.belay({"stop"});
  jvm.belay({"start", "-e", "cpu"});
  sleep_for(2.2);
  require(jvm.try_belay(start).status != 0, "a second start succeeded");
  require(exists(folder + "/0.jfr"), "a stopped session or a refused start has deleted a file");
}

// On a tmpfs that a shell keeps mounted, and that has room for three blackboxes.
void crash_loop(Lab& lab) {
  lab.only_for_belay();
  const std::string mount_point = make_directory(lab.path("tmpfs"));
  Words mounted{find_program("unshare"), "--mount"};
  if (geteuid() != 0) mounted.emplace_back("--map-root-user");
  mounted =
      mounted + Words{"sh", "-c", R"(mount -t tmpfs -o size=28m tmpfs "$0" && touch "$0/ready" && exec "$@")",
                      mount_point};
  if (const Outcome trial = lab.run(mounted + Words{"true"}); trial.status != 0)
    skip("cannot mount a tmpfs: " + trial.err);
  Process& holder = lab.spawn({.words = mounted + Words{"sleep", "600"}});
  const std::string box = text("/proc/", holder.pid(), "/root", mount_point);
  wait_until("the mount", [&] { return exists(box + "/ready"); });

  std::string said;
  for (int run = 0; run < 5; ++run) {
    Jvm& jvm = lab.launch({.flags = {lab.agentpath("start,event=cpu,blackbox=" + box)}});
    require(jvm.profiling(), "run ", run, " did not start: ", jvm.output());
    jvm.call("Cpu.burn", 100);
    require(files_in(box).size() == (run == 0 ? 2 : 3),
            "expected this run's blackbox and the last: ", join(files_in(box), " "));
    said = jvm.kill().all();
  }
  require_mention("the log", said, "Deleted " + box);
  Profile(lab.belay({"recover", "-o", "collapsed", box})).require_samples("Cpu.burn", 10);
}

void stalled(Lab& lab) {
  lab.only_for_belay();
  const std::string folder = make_directory(lab.path("stalled-listing"));
  Jvm& jvm = lab.launch({.environment = {"LD_PRELOAD=" + lab.asset("bad_disk.so")}});
  jvm.belay({"start", "--lock", "0", "--loop", "1s", "--maxsize", "1k", "-f", folder + "/%t.jfr"});
  const double parks = jvm.park(2200);
  jvm.belay({"stop"});
  require_near(
      "parks in all files",
      Profile(lab.belay(Words{"convert", "-o", "collapsed"} + files_in(folder))).count("Locks.timeOutFor"),
      parks, 0);
}

const Scenario kDiskLimits{"disk-limits",
                           "`maxsize` and `maxage` delete Belay's files of any run and no others, and a "
                           "crash loop cannot fill a tmpfs.",
                           {{"maxage-jfr", [](Lab& lab) { maxage(lab, "jfr"); }},
                            {"maxage-collapsed", [](Lab& lab) { maxage(lab, "collapsed"); }},
                            {"maxsize", maxsize},
                            {"refused-start-and-stop", refused_start_and_stop},
                            {"crash-loop", crash_loop},
                            {"stalled", stalled}}};

}  // namespace
}  // namespace belay::stress
