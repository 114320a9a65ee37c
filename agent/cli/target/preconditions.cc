#include "agent/cli/target/preconditions.h"

#include <algorithm>
#include <csignal>

#include "agent/cli/target/launch.h"
#include "agent/cli/target/live_tables.h"
#include "safety/platform/machine.h"

namespace belay::cli {
namespace {

using namespace std::chrono_literals;

// A process this young may still become a JVM, as a launch script does.
constexpr auto kTimeToBecomeJvm = 2s;
// A JVM still not up so long after its finalizer thread is in an agent's premain, and can be attached to.
constexpr auto kTimeToFinishStarting = 3s;
// The JVM's own threads are among the first, however many collector threads it has.
constexpr size_t kThreadsOfStartup = 1024;
constexpr size_t kFewestThreadsOfStartedJvm = 8;

constexpr const char* kKeepTheSocket = "Restart it, and keep whatever cleans /tmp away from .java_pid files.";

std::string path_of(const std::vector<FileMapping>& files, std::string_view name_prefix) {
  const auto found = std::ranges::find_if(
      files, [&](const FileMapping& file) { return base_name(file.path).starts_with(name_prefix); });
  return found == files.end() ? "" : found->path;
}

// The kernel keeps 15 bytes of a name. Up to JDK 25 HotSpot drops the end, and from 26 the middle.
bool is_named(const Thread& thread, std::string_view name) {
  constexpr size_t kKept = 15;
  if (thread.name == name.substr(0, kKept)) return true;
  return name.size() > kKept &&
         thread.name == formatted("{}..{}", name.substr(0, 7), name.substr(name.size() - 6));
}

bool has_thread(const std::vector<Thread>& threads, std::string_view name) {
  return std::ranges::any_of(threads, [&](const Thread& thread) { return is_named(thread, name); });
}

// Old builds of JDK 8 leave every thread with the process's name.
bool names_its_threads(const std::vector<Thread>& threads) {
  return std::ranges::any_of(threads,
                             [&](const Thread& thread) { return thread.name != threads.front().name; });
}

// Later JDKs no longer keep their libraries under the architecture's name, and have a thread more.
bool is_jdk8(const Process& jvm) {
  if (jvm.is_closed()) return !has_thread(jvm.threads(kThreadsOfStartup), "Common-Cleaner");
  return libjvm_of(jvm).find(formatted("/{}/", machine::kFolderName)) != std::string::npos;
}

// The libraries of a closed process cannot be seen. These threads are HotSpot's alone, whatever its flags.
bool has_threads_of_hotspot(const Process& process) {
  const std::vector<Thread> threads = process.threads(kThreadsOfStartup);
  return has_thread(threads, "VM Thread") && has_thread(threads, "Reference Handler");
}

// Without JDK-8225690, a JVM whose socket was deleted answers SIGQUIT with a thread dump. The bounds for its
// backports err on the late side.
bool replaces_lost_socket(const Process& jvm) {
  std::string version = perf_counter(jvm, "java.property.java.version");
  std::ranges::replace_if(version, [](char c) { return c < '0' || c > '9'; }, ' ');
  const std::vector<uint64_t> parts = numbers_in(version);
  if (is_jdk8(jvm)) return parts >= std::vector<uint64_t>{1, 8, 0, 400};
  return parts.empty() || parts.front() > 13 ||
         (parts.front() == 11 && parts >= std::vector<uint64_t>{11, 0, 10});
}

// An agent can be loaded only in the live phase. The periodic task thread (up to JDK 17) and the notification
// thread (from 14) are born after it begins; later JDKs start the first of them early, before the finalizer.
bool has_started(const Process& jvm) {
  const std::vector<Thread> threads = jvm.threads(kThreadsOfStartup);
  const auto finalizer = std::ranges::find(threads, "Finalizer", &Thread::name);
  if (finalizer == threads.end()) {
    // --finalization=disabled leaves that thread out, and an old JDK 8 gives no names to go by.
    if (has_thread(threads, "Notification Thread")) return true;
    return !has_thread(threads, "VM Thread") && threads.size() >= kFewestThreadsOfStartedJvm &&
           jvm.catches(SIGQUIT) && is_jdk8(jvm) &&
           jvm.age_of(threads[kFewestThreadsOfStartedJvm - 1].id) >= kTimeToFinishStarting;
  }
  const bool live = std::any_of(finalizer, threads.end(), [](const Thread& thread) {
    return is_named(thread, "VM Periodic Task Thread") || is_named(thread, "Notification Thread");
  });
  return live || jvm.age_of(finalizer->id) >= kTimeToFinishStarting;
}

Failure not_a_jvm(const Process& process) {
  Failure failure{formatted("Process {} ({}) is not a HotSpot JVM", process.pid(), process.status("Name")),
                  "'belay ps' lists the running JVMs."};
  if (process.is_closed()) {
    failure.cause += ", by the names of its threads";
    failure.fix += " Early builds of JDK 8 name no threads: for those, run belay as root.";
  }
  return failure;
}

}  // namespace

std::string libjvm_of(const Process& process) { return path_of(process.mapped_files(), "libjvm.so"); }

Outcome<> check_reachable(const Process& process) {
  const Identity owner = process.identity();
  // A JVM that is closed to its own user still answers that user.
  const bool may_look = owner.user == geteuid() || process.shows_mapped_files();
  const bool may_act = ActingAs(owner).succeeded();
  if (process.has_exited()) return Failure{formatted("Process {} has exited", process.pid())};
  if (!may_look || !may_act) {
    return Failure{
        formatted("Process {} belongs to user {}, and user {} has no permission to attach to it",
                  process.pid(), user_name(owner.user), user_name(geteuid())),
        "Run belay as root or as that user. In a container, root needs CAP_SYS_PTRACE, CAP_SETUID and "
        "CAP_SETGID for another user's JVM."};
  }
  if (process.status("State").starts_with('T')) {
    return Failure{formatted("Process {} is stopped", process.pid()),
                   formatted("Continue it with 'kill -CONT {}'.", process.pid())};
  }
  return Ok{};
}

Outcome<> await_hotspot(const Process& process, Deadline deadline) {
  for (;;) {
    if (Outcome<> reachable = check_reachable(process); !reachable) return reachable;
    const std::vector<FileMapping> files = process.mapped_files();
    if (!path_of(files, "libj9vm").empty())
      return Failure{
          formatted("Process {} is OpenJ9, not a HotSpot JVM", process.pid()),
          "Belay reads HotSpot's own structures. Run the program on a build of OpenJDK with HotSpot."};
    const bool is_jvm =
        process.is_closed() ? has_threads_of_hotspot(process) : !path_of(files, "libjvm.so").empty();
    const bool held = process.status("State").starts_with('t');
    if (is_jvm && !held && has_started(process)) return Ok{};
    const bool is_launcher = !path_of(files, "libjli.so").empty() || process.status("Name") == "java";
    if (!is_jvm && !is_launcher && process.age_of(process.pid()) >= kTimeToBecomeJvm)
      return not_a_jvm(process);

    const WaitResult woken = pause_before(deadline);
    if (woken == WaitResult::kInterrupted) return interrupted();
    if (woken != WaitResult::kTimedOut) continue;
    if (!is_jvm) return not_a_jvm(process);
    if (held)
      return Failure{formatted("Process {} is stopped by a debugger, process {}", process.pid(),
                               process.status("TracerPid"))};
    return Failure{formatted("Process {} is still starting", process.pid()),
                   "Try again, or wait longer with --attach-timeout."};
  }
}

Outcome<> check_attach_allowed(const Process& jvm) {
  constexpr std::string_view kFlag = "DisableAttachMechanism";
  std::optional<bool> disabled = read_live_flag(jvm, kFlag);
  if (!disabled) {
    const std::string capabilities = perf_counter(jvm, "sun.rt.jvmCapabilities");
    disabled = capabilities.empty() ? launched_with(jvm, kFlag) : capabilities.starts_with('0');
  }
  if (!*disabled) return Ok{};
  return Failure{
      formatted("Process {} has attach disabled by -XX:+DisableAttachMechanism", jvm.pid()),
      "Restart it without that flag, or with -agentpath:/path/to/libbelay.so=start,file=profile.jfr."};
}

Outcome<> check_safe_to_signal(const Process& jvm) {
  if (Outcome<> allowed = check_attach_allowed(jvm); !allowed) return allowed;
  const std::vector<Thread> threads = jvm.threads(kThreadsOfStartup);
  if (!jvm.catches(SIGQUIT) || (names_its_threads(threads) && !has_thread(threads, "Signal Dispatcher"))) {
    return Failure{formatted("Process {} has no attach socket and does not handle SIGQUIT, as with -Xrs, so "
                             "it cannot be asked to make one",
                             jvm.pid()),
                   kKeepTheSocket};
  }
  if (!replaces_lost_socket(jvm) && has_thread(jvm.threads(), "Attach Listener")) {
    return Failure{formatted("The attach socket of process {} was deleted, and its JDK is not known to be "
                             "able to make another",
                             jvm.pid()),
                   kKeepTheSocket};
  }
  return Ok{};
}

}  // namespace belay::cli
