#include "agent/cli/target/targets.h"

#include <fcntl.h>

#include <algorithm>

#include "agent/cli/actions/actions.h"
#include "agent/cli/files.h"
#include "agent/cli/target/launch.h"
#include "agent/cli/target/preconditions.h"
#include "agent/options/values.h"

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
  const std::vector<uint64_t> thread_count = numbers_in(process.status("Threads"));
  if (thread_count.empty() || thread_count.front() < kFewestThreadsOfJvm) return false;
  return !libjvm_of(process).empty() || std::ranges::count(process.threads(), "VM Thread", &Thread::name) > 0;
}

std::vector<RunningJvm> running_jvms() {
  std::vector<RunningJvm> jvms;
  for (const pid_t pid : numbered_entries(Descriptor(open("/proc", O_RDONLY | O_CLOEXEC)))) {
    Outcome<Process> process = Process::open(pid);
    if (!process || !is_jvm(*process)) continue;
    std::string command = java_command(*process);
    std::ranges::replace_if(command, [](char c) { return c == '\n' || c == '\t'; }, ' ');
    jvms.push_back({std::move(*process), std::move(command)});
  }
  return jvms;
}

std::string listing(const std::vector<RunningJvm>& jvms) {
  std::string text = padded("PID", 9) + padded("USER", 12) + padded("NAME", 24) + "COMMAND\n";
  for (const RunningJvm& jvm : jvms) {
    text += padded(std::to_string(jvm.process.pid()), 9) +
            padded(user_name(jvm.process.identity().user), 12) + padded(short_name(jvm.command), 24) +
            jvm.command.substr(0, kLongestCommandShown) +
            (jvm.command.size() > kLongestCommandShown ? "...\n" : "\n");
  }
  return printable(text);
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
    return Failure{"Several JVMs are named '" + name + "'; choose one by its pid", listing(matches)};
  return Failure{"No running JVM is named '" + name + "'." + suggestion(name, {others.begin(), others.end()}),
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
  if (!pid) return Failure{"'" + target + "' is not a pid", "'belay ps' lists the running JVMs."};
  return Process::open(static_cast<pid_t>(*pid));
}

Outcome<Process> sole_target(const Invocation& call) {
  if (call.operands.size() == 1) return find_target(call.operands.front());
  if (!call.operands.empty()) {
    return Failure{call.action + " takes one target, and got '" + call.operands[0] + "' and '" +
                   call.operands[1] + "'"};
  }
  // "--alloc 1234" reads as a size, where the user meant a pid.
  const bool swallowed =
      !call.items.empty() && call.items.back().value && !numbers_in(*call.items.back().value).empty();
  return Failure{"No target was given" + (swallowed ? ": " + *call.items.back().value +
                                                          " was read as the value of " + call.items.back().key
                                                    : ""),
                 "End the command with a JVM's pid or name; 'belay ps' lists them."};
}

Outcome<> list_jvms(const Invocation& call, Console& /*console*/) {
  if (!call.operands.empty()) return Failure{"ps takes no arguments"};
  return print(listing(running_jvms()));
}

}  // namespace belay::cli
