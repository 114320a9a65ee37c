#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// Runs in new pid, mount and network namespaces. The profiler's library is hidden, every folder that might
// take a copy of it is private, and the JDK and the workloads are where any user can read them.
constexpr std::string_view kEnter = R"(set -e
mount -t tmpfs -o mode=1777,$MOUNTS none new-tmp
mkdir new-tmp/jdk new-tmp/lab
mount --rbind "$JDK" new-tmp/jdk
cp "$JAR" new-tmp/lab/workloads.jar
chmod -R a+rX new-tmp/lab
mount -t tmpfs -o mode=755 none new-dev
for device in null random urandom; do touch new-dev/$device; mount --bind /dev/$device new-dev/$device; done
mount -t tmpfs none "$HIDDEN"
mount -n --no-canonicalize --rbind new-dev /dev
mount -n --no-canonicalize --rbind new-tmp /tmp
cd /
for folder in /var/tmp /run; do mount -n -t tmpfs -o noexec none $folder; done
eval "$LAST"
exec $BECOME /tmp/jdk/bin/java -Xmx64m -cp /tmp/lab/workloads.jar Stage)";

constexpr std::string_view kAsAnotherUser =
    "BECOME=setpriv --reuid=4321 --regid=4321 --clear-groups --pdeathsig=keep";

struct Container {
  Jvm& jvm;
  std::string pid;  // The JVM's, on the host.
};

void needs_root() {
  if (geteuid() != 0) skip("needs root, to run a JVM as another user");
}

Container enter(Lab& lab, const Words& settings) {
  Words unshare{find_program("unshare"), "--mount",     "--net", "--pid", "--fork",
                "--kill-child",          "--mount-proc"};
  if (geteuid() != 0) unshare.emplace_back("--map-root-user");
  if (const Outcome trial = lab.run(unshare + Words{"true"}); trial.status != 0)
    skip("needs namespaces: " + trial.err);
  make_directory(lab.path("new-tmp"));
  make_directory(lab.path("new-dev"));
  const Words places{"JDK=" + lab.jdk().home, "JAR=" + lab.asset("workloads.jar"), "MOUNTS=exec",
                     "HIDDEN=" + lab.library().substr(0, lab.library().rfind('/'))};
  Jvm& jvm = lab.launch(
      {.environment = places + settings, .prefix = unshare + Words{"sh", "-c", std::string(kEnter)}});
  std::string pid = jvm.pid();
  while (read_file(text("/proc/", pid, "/comm")) != "java\n") {
    pid = split(lab.output_of({find_program("pgrep"), "-P", pid}), '\n').at(0);
  }
  return {jvm, pid};
}

double copies_mapped(const std::string& pid) {
  double count = 0;
  for (const std::string& line : split(read_file(text("/proc/", pid, "/maps")), '\n'))
    count += contains(line, "/.libbelay-") ? 1 : 0;
  return count;
}

void require_profile(Lab& lab, const Container& container) {
  const std::string closed = make_directory(lab.path("closed"));
  chmod(closed.c_str(), 0700);
  const std::string recording = closed + "/out.jfr";
  lab.belay({"start", "-i", "4ms", "-f", recording, container.pid});
  const double mapped = copies_mapped(container.pid);
  container.jvm.call("Cpu.burn", 200);
  lab.belay({"stop", container.pid});
  Profile(lab.belay({"dump", "-o", "collapsed", container.pid})).require_samples("Cpu.burn", 20);
  lab.only_for_belay();
  Profile(lab.belay({"convert", "-o", "collapsed", recording})).require_samples("Cpu.burn", 20);
  const std::string inside = text("/proc/", container.pid, "/root/dev/inside.collapsed");
  lab.belay({"convert", "-f", inside, recording});
  Profile(read_file(inside)).require_samples("Cpu.burn", 20);
  require(copies_mapped(container.pid) == mapped, "a later command loaded another copy");
  for (const char* folder : {"/root/tmp", "/root/dev"}) {
    for (const std::string& file : files_in("/proc/" + container.pid + folder)) {
      require(!contains(file, "belay") && !contains(file, ".attach_pid"), file, " was left behind");
    }
  }
}

void another_user(Lab& lab) {
  needs_root();
  require_profile(lab, enter(lab, {std::string(kAsAnotherUser)}));
}

constexpr std::string_view kWithCapability = " --inh-caps=+net_bind_service --ambient-caps=+net_bind_service";

// Such a process is closed to other processes of its own user.
void capabilities(Lab& lab) {
  needs_root();
  require_profile(lab, enter(lab, {text(kAsAnotherUser, kWithCapability)}));
}

// Installs the profiler in the container, and gives the words that run it there as the JVM's user.
Words belay_inside(const Lab& lab, const Container& container, const Words& wrapper = {}) {
  const std::string root = text("/proc/", container.pid, "/root");
  for (const char* folder : {"", "/bin", "/lib"})
    chmod(make_directory(root + "/tmp/belay" + folder).c_str(), 0755);
  chmod(copy_path(lab.command(), root + "/tmp/belay/bin/belay").c_str(), 0755);
  chmod(copy_path(lab.library(), root + "/tmp/belay/lib/libbelay.so").c_str(), 0755);
  return Words{find_program("nsenter"), "--target", container.pid, "--mount", "--pid"} + wrapper +
         Words{"setpriv", "--reuid=4321", "--regid=4321", "--clear-groups", "/tmp/belay/bin/belay"};
}

void require_profiles_by_own_user(Lab& lab, const Container& container) {
  Jvm& jvm = container.jvm;
  const Words belay = belay_inside(lab, container);
  const auto profile = [&](const Words& flags, const auto& work) {
    lab.output_of(belay + Words{"start"} + flags + Words{"1"});
    work();
    return Profile(lab.output_of(belay + Words{"stop", "-o", "collapsed", "--total", "-t", "1"}));
  };
  const Profile cpu = profile({"-i", "4ms"}, [&] { jvm.call("Cpu.burn", 500); });
  require_near("milliseconds of CPU time in Cpu.burn", cpu.count("Cpu.burn") / 1e6, 500, 100);

  double share = 0;
  const Profile wall =
      profile({"-e", "wall", "-i", "5ms"}, [&] { share = number(jvm.call("Idle.alternate", 8)); });
  require_near("percent of the wall time in Idle.first", wall.under("Idle.nap").percent("Idle.first"), share,
               8);
  wall.require_samples("[VM Thread", 8 * 120e6 * 0.9);

  lab.only_for_belay();
  require_mention("the report", line_with(lab.output_of(belay + Words{"doctor", "jps"}), "listener"), "ok ");
  require(!contains(jvm.exit().all(), "Full thread dump"), "the JVM printed a thread dump");
}

void own_with_capability(Lab& lab) {
  needs_root();
  require_profiles_by_own_user(lab, enter(lab, {text(kAsAnotherUser, kWithCapability)}));
}

// So is a JVM whose java has a file capability.
void own_undumpable(Lab& lab) {
  needs_root();
  const Container container = enter(lab, {std::string(kAsAnotherUser)});
  chmod(
      copy_path(lab.asset("undumpable.so"), text("/proc/", container.pid, "/root/tmp/undumpable.so")).c_str(),
      0755);
  container.jvm.call("Natives.load", "/tmp/undumpable.so");
  require_profiles_by_own_user(lab, container);
}

// What the command cannot look into, it must not signal on trust. A JVM publishes its flags in
// hsperfdata only if its user has a name.
void own_but_refused(Lab& lab) {
  needs_root();
  lab.only_for_belay();
  const Container container =
      enter(lab, {text(kAsAnotherUser, kWithCapability), "JAVA_TOOL_OPTIONS=-XX:+DisableAttachMechanism",
                  "LAST=echo app:x:4321:4321::/: >/tmp/passwd; chmod a+r /tmp/passwd; mount -n --bind "
                  "/tmp/passwd /etc/passwd"});
  require_mention("the refusal", lab.run(belay_inside(lab, container) + Words{"status", "1"}).err,
                  "DisableAttachMechanism");
  const Words with_other_tmp{"unshare",
                             "--mount",
                             "sh",
                             "-c",
                             R"(mount -n --bind /tmp/belay /run && mount -n -t tmpfs none /tmp &&
                                mkdir /tmp/belay && mount -n --bind /run /tmp/belay && exec "$@")",
                             "sh"};
  require_mention("the refusal",
                  lab.run(belay_inside(lab, container, with_other_tmp) + Words{"status", "1"}).err,
                  "a /tmp of its own");

  // SIGQUIT would end it with another status.
  const std::string impostor =
      text("cp /bin/sleep /tmp/java; ", kAsAnotherUser.substr(kAsAnotherUser.find('=') + 1), kWithCapability,
           R"( env --default-signal /tmp/java 600 & sleep 0.2
                                    "$@" $!; kill -KILL $!; wait $!)");
  const Outcome outcome = lab.run(belay_inside(lab, container, {"sh", "-c", impostor, "sh"}) +
                                  Words{"status", "--attach-timeout", "200ms"});
  require_mention("the refusal", outcome.err, "not a HotSpot JVM");
  require(outcome.status == 128 + SIGKILL, "the impostor ended with status ", outcome.status);
  require(!contains(container.jvm.exit().all(), "Full thread dump"), "the JVM printed a thread dump");
}

void user_namespace(Lab& lab) {
  needs_root();
  const Words as_user{find_program("setpriv"), "--reuid=4321", "--regid=4321", "--clear-groups"};
  if (lab.run(as_user + Words{"unshare", "--map-root-user", "true"}).status != 0)
    skip("needs user namespaces");
  require_profile(lab, enter(lab, {text(kAsAnotherUser, " unshare --map-root-user")}));
}

// Only /dev is left to run a library from, and the JVM's user cannot write there.
void noexec(Lab& lab) {
  Words settings{"MOUNTS=noexec"};
  if (geteuid() == 0) settings.emplace_back(kAsAnotherUser);
  require_profile(lab, enter(lab, settings));
}

void read_only(Lab& lab) {
  const Container container = enter(lab, {"LAST=mount -n -o remount,bind,ro /tmp"});
  const Outcome outcome = lab.run({lab.command(), "start", container.pid});
  require(outcome.status != 0, "attached without a writable /tmp");
  require_mention("the refusal", outcome.err, "Read-only file system");
  require(!contains(container.jvm.exit().all(), "Full thread dump"), "the JVM printed a thread dump");
}

const Scenario kContainers{
    "containers",
    "A JVM in a container is profiled from the host, with nothing set up or left inside.",
    {{"namespaces", [](Lab& lab) { require_profile(lab, enter(lab, {})); }, Jdks::kEvery},
     {"another-user", another_user},
     {"capabilities", capabilities},
     {"own-with-capability", own_with_capability},
     {"own-undumpable", own_undumpable},
     {"own-but-refused", own_but_refused},
     {"user-namespace", user_namespace},
     {"noexec", noexec},
     {"read-only", read_only}}};

}  // namespace
}  // namespace belay::stress
