#include <unistd.h>

#include <cstdlib>
#include <set>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// JDK 17 is often the system's, which needs more of glibc than stress/musl supplies.
constexpr int kOldestJdkOnMusl = 21;

void needs_musl(Lab& lab) {
  lab.only_for_belay();
  lab.skip_under_sanitizer("its runtime needs glibc");
  const std::string listed = join(files_in("/lib"), "\n");
  if (!contains(listed, "/ld-musl-")) skip("musl is not installed");
  const std::string loader = line_with(listed, "/ld-musl-");
  // A build as for the packages has no such excuse.
  if (std::getenv("BELAY_OLD_GLIBC") == nullptr && lab.run({loader, "--list", lab.library()}).status != 0)
    skip("this system's build of the library uses more of glibc than that of the packages");
}

Jvm& launch_on_musl(Lab& lab, Launch launch = {}) {
  needs_musl(lab);
  find_program("patchelf");
  lab.output_of({lab.asset("jdk-on-musl"), lab.jdk().home, lab.path("jdk")});
  launch.java = lab.path("jdk/bin/java");
  launch.default_heap = true;
  if (launch.prefix.empty()) launch.prepare = drop_privileges;
  Jvm& jvm = lab.launch(launch);
  require(!contains(read_file(jvm.proc("maps")), "/libc.so.6"), "the JVM has glibc after all");
  return jvm;
}

void four_events_on_musl(Lab& lab) {
  Jvm& jvm = launch_on_musl(lab);
  jvm.call("Locks.parks", 1, 1);
  jvm.belay({"start", "-e", "cpu,alloc,lock", "-i", "4ms", "--wall", "5ms", "--alloc", "64k", "-f",
             lab.path("all.jfr")});
  jvm.call("Cpu.burn", 500);
  const double share = number(jvm.call("Idle.alternate", 8));
  jvm.call("Allocate.split", 1536);
  const double blocked = number(jvm.call("Locks.monitors", 5, 40));
  const double parked = number(jvm.call("Locks.parks", 5, 40));
  require(jvm.call("Traps.fault", 5) == "10", "the JVM no longer handles its own faults");
  jvm.belay({"stop"});
  jvm.audit();
  const auto weights = [&](const char* event) {
    return Profile(lab.belay({"convert", "-e", event, "--total", "-o", "collapsed", lab.path("all.jfr")}));
  };
  require_near("ms of CPU time in Cpu.burn", weights("cpu").count("Cpu.burn") / 1e6, 500, 50);
  const Profile wall = weights("wall");
  require_near("percent of the naps in Idle.first", wall.under("Idle.nap").percent("Idle.first"), share, 8);
  require_near("megabytes allocated", weights("alloc").count("Allocate.split") / (1 << 20), 1536, 46);
  const Profile waits = weights("lock");
  require_near("ns waited for a monitor", waits.count("Locks$Door"), blocked, blocked / 10);
  require_near("ns parked", waits.count("ReentrantLock$NonfairSync"), parked, parked / 10);

  // Every thread begins in musl and nearly every one sleeps there, where there are no unwind tables.
  lab.note(text(wall.percent("break_"), "% of wall time in broken stacks"));
  require_at_most("percent of the wall time in broken stacks", wall.percent("break_"), 1);
  wall.require_samples("VMThread::run", 500e6);
}

void beside_libjsig_on_musl(Lab& lab) {
  Jvm& jvm = launch_on_musl(lab, {.flags = {lab.agentpath("start,event=cpu,interval=4ms")},
                                  .environment = {"LD_PRELOAD=" + lab.jdk().home + "/lib/libjsig.so"}});
  jvm.call("Cpu.burn", 300);
  require(jvm.call("Traps.fault", 5) == "10", "the JVM no longer handles its own faults");
  jvm.stop().require_samples("Cpu.burn", 40);
}

// Words that run the rest with the file hidden.
Words without_file(Lab& lab, const std::string& file) {
  Words unshare{find_program("unshare"), "--mount"};
  if (geteuid() != 0) unshare.emplace_back("--map-root-user");
  if (const Outcome trial = lab.run(unshare + Words{"true"}); trial.status != 0)
    skip("needs namespaces: " + trial.err);
  return unshare + Words{"sh", "-c", R"(mount -n --bind /dev/null "$0" && exec "$@")", file};
}

void one_copy_on_musl(Lab& lab) {
  Jvm& jvm = launch_on_musl(lab, {.prefix = without_file(lab, lab.library())});
  jvm.require_cpu_profile();
  std::set<std::string> copies;
  for (const std::string& line : split(read_file(jvm.proc("maps")), '\n')) {
    if (contains(line, "/.libbelay-")) copies.insert(line.substr(line.find('/')));
  }
  jvm.exit();
  for (const std::string& copy : copies) unlink(copy.c_str());
  require_near("copies of the library after several commands", static_cast<double>(copies.size()), 1, 0);
}

// As on Alpine, no program that names glibc's loader can run.
void command_without_glibc(Lab& lab) {
  needs_musl(lab);
  const Words hiding = without_file(lab, system_loader());
  require(lab.run(hiding + Words{"/bin/true"}).status != 0, "glibc's loader is still there");

  Jvm& jvm = lab.launch();
  const Words belay = hiding + Words{lab.command()};
  lab.output_of(belay + Words{"start", "-i", "4ms", jvm.pid()});
  jvm.call("Cpu.burn", 200);
  lab.output_of(belay + Words{"stop", "-f", lab.path("cpu.pb.gz"), jvm.pid()});
  Profile(lab.output_of(belay + Words{"convert", "-o", "collapsed", lab.path("cpu.pb.gz")}))
      .require_samples("Cpu.burn", 20);

  // These are the words of musl's loader, which ran belay-bridge and has no libunwind here.
  require_mention("the refusal", lab.run(belay + Words{"doctor", "--stacks", jvm.pid()}).err,
                  "Error loading shared library libunwind");
}

const Scenario kMusl{"musl",
                     "The same library profiles a JVM that runs on musl, and the command needs no glibc.",
                     {{"four-events", four_events_on_musl, Jdks::kOne, kOldestJdkOnMusl},
                      {"libjsig", beside_libjsig_on_musl, Jdks::kOne, kOldestJdkOnMusl},
                      {"one-copy", one_copy_on_musl, Jdks::kOne, kOldestJdkOnMusl},
                      {"command", command_without_glibc}}};

}  // namespace
}  // namespace belay::stress
