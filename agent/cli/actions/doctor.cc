#include <algorithm>

#include "agent/cli/actions/actions.h"
#include "agent/cli/attach/attach.h"
#include "agent/cli/attach/library.h"
#include "agent/cli/target/launch.h"
#include "agent/cli/target/live_tables.h"
#include "agent/cli/target/native_stacks.h"
#include "agent/cli/target/preconditions.h"
#include "agent/hotspot/layout.h"

namespace belay::cli {
namespace {

// What a check found to be in order.
using Finding = Outcome<std::string>;

constexpr int kPerfmonCapability = 38;
constexpr int kAdminCapability = 21;
constexpr uint64_t kDescriptorsToAttach = 8;

struct Report {
  // Profiling cannot work without this.
  bool require(std::string_view subject, const Finding& finding) {
    failed = failed || !finding;
    show(subject, finding, "FAIL");
    return static_cast<bool>(finding);
  }
  // Profiling works without this, but less well.
  void prefer(std::string_view subject, const Finding& finding) { show(subject, finding, "note"); }

  void show(std::string_view subject, const Finding& finding, std::string_view otherwise) {
    std::string text = formatted("{:<5} {:<13} {}\n", finding ? "ok" : otherwise, subject,
                                 finding ? *finding : finding.error().cause);
    if (!finding && !finding.error().fix.empty())
      text += formatted("{:20}Fix: {}\n", "", finding.error().fix);
    if (printed) printed = print(printable_lines(text));
  }

  bool failed = false;
  Outcome<> printed = Ok{};
};

Finding finding_of(const Outcome<>& outcome, std::string in_order) {
  if (!outcome) return outcome.error();
  return in_order;
}

std::string describe_owner(const Process& jvm) {
  const pid_t inner = jvm.pid_in_own_namespace();
  return formatted("running as {}{}", user_name(jvm.identity().user),
                   inner == jvm.pid() ? "" : formatted(", and pid {} in its container", inner));
}

Finding check_library(const Process& jvm, const std::string& libpath) {
  const Outcome<Library> library = Library::find(jvm, libpath);
  if (!library) return library.error();
  if (library->name_of_loaded_copy(jvm) || library->name_in_place(jvm))
    return "the JVM can load " + library->path;
  const DeferredInterrupts deferred;
  const Outcome<LoadableLibrary> trial = library->copy_into(jvm);
  if (!trial) return trial.error();
  return formatted("the JVM cannot load {}, and will get a copy in {}", library->path,
                   trial->name.substr(0, trial->name.rfind('/')));
}

// The JVM's answer also shows that its attach listener works. JDK 8 has no such flag.
Finding check_agents_allowed(const Process& jvm, std::chrono::nanoseconds patience) {
  const Outcome<Attachment> attachment = Attachment::open(jvm, patience);
  if (!attachment) return attachment.error();
  const Outcome<AttachReply> reply = attachment->request({"printflag", "EnableDynamicAgentLoading"});
  if (!reply) return reply.error();
  if (reply->text.starts_with("-XX:-")) return agents_forbidden();
  return std::string("the JVM answers, and lets agents load");
}

Finding check_descriptors(const Process& jvm) {
  const std::string limits = jvm.read("limits");
  const size_t line = std::min(limits.find("Max open files"), limits.size());
  const std::vector<uint64_t> limit = numbers_in(limits.substr(line, limits.find('\n', line) - line));
  Descriptor folder = jvm.open_entry("fd", O_RDONLY);
  if (!folder) return Failure{"Only root may count them"};
  const size_t used = numbered_entries(std::move(folder)).size();
  if (limit.empty()) return formatted("{} open", used);
  const std::string usage = formatted("{} of {} open", used, limit.front());
  if (used + kDescriptorsToAttach <= limit.front()) return usage;
  return Failure{usage + ": attach needs a few",
                 formatted("Raise the limit with 'prlimit --nofile=N --pid {}'.", jvm.pid())};
}

Finding check_perf_events(const Process& jvm) {
  const std::string fallback = ", which only event cpu-clock needs";
  const std::string setting(
      trimmed(read_file_at(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid").value_or("")));
  if (setting.empty()) return Failure{"This kernel has no perf events" + fallback};
  if (jvm.status("Seccomp") == "2") {
    return Failure{"A seccomp filter may refuse perf events" + fallback,
                   "Allow perf_event_open in the container's profile."};
  }
  const uint64_t capabilities = to_integer(jvm.status("CapEff"), 16).value_or(0);
  const uint64_t enough = (uint64_t{1} << kPerfmonCapability) | (uint64_t{1} << kAdminCapability);
  // Capabilities in a user namespace do not count.
  const bool privileged = (capabilities & enough) != 0 &&
                          numbers_in(jvm.read("uid_map")) == std::vector<uint64_t>{0, 0, UINT32_MAX};
  if (privileged || setting == "-1" || setting == "0" || setting == "1")
    return std::string("allowed, with kernel frames");
  return Failure{formatted("kernel.perf_event_paranoid is {}, so event cpu-clock {}", setting,
                           setting == "2" ? "has no kernel frames" : "is refused"),
                 "Run 'sysctl kernel.perf_event_paranoid=1' as root."};
}

// The self-test, which walks a known stack, can run only inside the JVM.
void check_layout(const Process& jvm, Report& report) {
  const std::optional<Result<int>> version = check_live_layout(jvm);
  if (!version) {
    report.prefer("layout",
                  Failure{"Not checked, since this user may not read the JVM's memory. A start checks it",
                          "Run doctor as root to know beforehand."});
  } else if (!*version) {
    report.require("layout",
                   Failure{version->error().message,
                           formatted("Use HotSpot's server VM from JDK 8 to {}, or a later release of Belay.",
                                     hotspot::kNewestKnownJdk)});
  } else if (**version > hotspot::kNewestKnownJdk) {
    report.prefer("layout", Failure{formatted("JDK {} is newer than this release of Belay. Its tables are "
                                              "complete, and a start will test the stack walker on it",
                                              **version)});
  } else {
    report.require("layout", std::string("the JVM's tables are complete"));
  }
}

// Each step is safe only if those before it passed.
void examine(const Invocation& call, const Process& jvm, Report& report) {
  if (!report.require("process", finding_of(check_reachable(jvm), describe_owner(jvm)))) return;
  const Outcome<> started = await_hotspot(jvm, after(call.attach_timeout));
  const std::string version = perf_counter(jvm, "java.property.java.version");
  const std::string origin =
      jvm.is_closed() ? "with a capability, or not dumpable" : "from " + libjvm_of(jvm);
  const std::string found = formatted("HotSpot {}{}{}", version, version.empty() ? "" : " ", origin);
  if (!report.require("jvm", finding_of(started, found))) return;
  check_layout(jvm, report);
  if (report.require("attach", finding_of(check_attach_allowed(jvm), "allowed"))) {
    report.require("listener", check_agents_allowed(jvm, call.attach_timeout));
  }
  report.require("library", check_library(jvm, call.libpath));
  report.prefer("descriptors", check_descriptors(jvm));
  report.prefer("perf events", check_perf_events(jvm));
}

}  // namespace

Outcome<> doctor(const Invocation& call, Console& /*console*/) {
  const Outcome<Process> jvm = call.sole_target();
  if (!jvm) return jvm.error();
  // The checks would wait out their deadlines on a JVM that is stuck, and disturb what is to be seen.
  if (call.stacks) {
    const Outcome<std::string> stacks = native_stacks(*jvm, call.attach_timeout);
    return stacks ? print(printable_lines(*stacks)) : stacks.error();
  }
  Report report;
  examine(call, *jvm, report);
  if (report.failed) return Failure{formatted("Process {} cannot be profiled as it is", jvm->pid())};
  return report.printed;
}

}  // namespace belay::cli
