#include "agent/cli/target/targets.h"

#include <algorithm>

#include "agent/cli/target/launch.h"
#include "agent/cli/target/preconditions.h"
#include "agent/cli/terminal/console.h"
#include "agent/options/values.h"
#include "agent/plumbing/text.h"

namespace belay::cli {
namespace {

constexpr uint64_t kFewestThreadsOfJvm = 5;
constexpr size_t kLongestCommandShown = 80;

struct RunningJvm {
  Process process;
  std::string command;
};

// Another user's memory map is closed, but the names of their threads are not.
bool is_jvm(const Process& process) {
  if (to_integer(process.status("Threads")).value_or(0) < kFewestThreadsOfJvm) return false;
  return !libjvm_of(process).empty() || std::ranges::count(process.threads(), "VM Thread", &Thread::name) > 0;
}

std::vector<RunningJvm> running_jvms() {
  std::vector<RunningJvm> jvms;
  for (const pid_t pid : numbered_entries(Descriptor("/proc", O_RDONLY))) {
    Outcome<Process> process = Process::open(pid);
    if (!process || !is_jvm(*process)) continue;
    std::string command = java_command(*process);
    std::ranges::replace_if(command, [](char c) { return c == '\n' || c == '\t'; }, ' ');
    jvms.push_back({std::move(*process), std::move(command)});
  }
  return jvms;
}

std::string listing(const std::vector<RunningJvm>& jvms) {
  constexpr std::string_view kRow = "{:<8} {} {} {}{}\n";
  std::string text = formatted(kRow, "PID", align_left("USER", 11), align_left("NAME", 23), "COMMAND", "");
  for (const RunningJvm& jvm : jvms) {
    text += formatted(kRow, jvm.process.pid(), align_left(user_name(jvm.process.identity().user), 11),
                      align_left(short_name(jvm.command), 23), jvm.command.substr(0, kLongestCommandShown),
                      jvm.command.size() > kLongestCommandShown ? "..." : "");
  }
  return printable_lines(text);
}

Outcome<Process> newest_jvm() {
  std::vector<RunningJvm> jvms = running_jvms();
  std::erase_if(jvms, [](const RunningJvm& jvm) {
    return jvm.process.is_closed() && jvm.process.identity().user != geteuid();
  });
  if (jvms.empty()) return Failure{"No JVM of this user is running"};
  const auto age = [](const RunningJvm& jvm) { return jvm.process.age_of(jvm.process.pid()); };
  return std::move(std::ranges::min_element(jvms, {}, age)->process);
}

Outcome<Process> jvm_named(const std::string& name) {
  std::vector<std::string> others;
  std::vector<RunningJvm> matches;
  const std::string wanted = lowercase(name);
  for (RunningJvm& jvm : running_jvms()) {
    others.push_back(short_name(jvm.command));
    const std::string known_as = lowercase(others.back());
    if (known_as == wanted || known_as == wanted + ".jar" ||
        jvm.command.substr(0, jvm.command.find(' ')) == name) {
      matches.push_back(std::move(jvm));
    }
  }
  if (matches.size() == 1) return std::move(matches.front().process);
  if (!matches.empty())
    return Failure{formatted("Several JVMs are named '{}'; choose one by its pid", name), listing(matches)};
  return Failure{
      formatted("No running JVM is named '{}'.{}", name, suggestion(name, {others.begin(), others.end()})),
      "'belay ps' lists the running JVMs."};
}

}  // namespace

std::string short_name(const std::string& java_command) {
  std::string name = base_name(java_command.substr(0, java_command.find(' ')));
  if (name.ends_with(".jar") || name.ends_with(".war") || name.ends_with(".java")) return name;
  return name.substr(name.rfind('.') + 1);
}

Outcome<Process> find_target(const std::string& target) {
  if (target == "jps") return newest_jvm();
  if (target.find_first_not_of("0123456789") != std::string::npos) return jvm_named(target);
  const Result<uint64_t> pid = options::parse_count(target, 1, INT32_MAX);
  if (!pid) return Failure{formatted("'{}' is not a pid", target), "'belay ps' lists the running JVMs."};
  return Process::open(static_cast<pid_t>(*pid));
}

std::string table_of_running_jvms() { return listing(running_jvms()); }

}  // namespace belay::cli
