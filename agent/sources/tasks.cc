#include "agent/sources/tasks.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/words.h"

namespace belay::sources {
namespace {

constexpr const char* kTasks = "/proc/self/task/";

// Without its newline; empty on any failure. pread takes nothing from a program that has seized the
// descriptor.
std::string first_line(pid_t task, const char* file) {
  const Descriptor opened(formatted("{}{}{}", kTasks, task, file), O_RDONLY);
  std::array<char, 256> text;
  const ssize_t size = pread(opened.get(), text.data(), text.size(), 0);
  return size <= 0 ? std::string() : std::string(text.data(), size - 1);
}

// The state follows the name, which may hold anything but is short.
Whereabouts::State state_of(pid_t task) {
  const std::string line = first_line(task, "/stat");
  const size_t name_end = line.rfind(") ");
  if (name_end == std::string::npos) return Whereabouts::State::kUnknown;
  return line[name_end + 2] == 'R' ? Whereabouts::State::kRunnable : Whereabouts::State::kBlocked;
}

}  // namespace

Result<std::vector<pid_t>> list_tasks(const char* folder) {
  DIR* directory = opendir(folder);
  if (directory == nullptr) return system_error("Cannot list the threads or processes in", folder);
  std::vector<pid_t> tasks;
  while (const dirent* entry = readdir(directory)) {
    if (const auto task = to_integer<pid_t>(entry->d_name)) tasks.push_back(*task);
  }
  closedir(directory);
  std::ranges::sort(tasks);
  return tasks;
}

uint64_t task_count_hint() {
  struct stat status{};
  stat(kTasks, &status);
  return status.st_nlink;
}

std::string task_name(pid_t task) { return first_line(task, "/comm"); }

// The line is "running", or a system call's number and arguments followed by the sp and the pc.
Whereabouts whereabouts_of(pid_t task) {
  const std::string line = first_line(task, "/syscall");
  // That file is root's once a process is not dumpable, as after it changed its user or gained a capability.
  if (line.empty()) return {.state = state_of(task)};
  if (line == "running") return {.state = Whereabouts::State::kRunnable};
  const size_t pc = line.rfind(' ');
  const size_t sp = line.rfind(' ', pc - 1);
  if (sp == std::string::npos) return {};
  return {.state = Whereabouts::State::kBlocked,
          .pc = Address(std::strtoull(&line[pc], nullptr, 16)),
          .sp = Address(std::strtoull(&line[sp], nullptr, 16))};
}

}  // namespace belay::sources
