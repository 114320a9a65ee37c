#include "agent/cli/target/process.h"

#include <dirent.h>
#include <sys/syscall.h>

#include <csignal>

#include "agent/cli/base/folder_entry.h"
#include "agent/cli/target/mounts.h"

namespace belay::cli {
namespace {

// The same on every architecture, and missing from older headers.
constexpr long kPidfdSendSignal = 424;
constexpr size_t kStartTimeField = 19;  // Of a stat file, counted from the one after the name.

// Of a line that lists the real id first. If the process has gone, the id must not default to root's.
uint32_t effective_id(std::string_view line) {
  constexpr uint32_t kNobody = 65534;
  const std::vector<uint64_t> ids = numbers_in(line);
  return ids.size() > 1 ? static_cast<uint32_t>(ids[1]) : kNobody;
}

}  // namespace

std::vector<uint64_t> numbers_in(std::string_view text) {
  std::vector<uint64_t> numbers;
  while (!(text = trimmed(text)).empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t\n"));
    if (const auto number = to_integer(word)) numbers.push_back(*number);
    text.remove_prefix(word.size());
  }
  return numbers;
}

std::vector<pid_t> numbered_entries(Descriptor folder, size_t most) {
  std::vector<pid_t> numbers;
  DIR* listing = folder ? fdopendir(folder.release()) : nullptr;
  if (listing == nullptr) return numbers;
  for (const dirent* entry = readdir(listing); entry != nullptr && numbers.size() < most;
       entry = readdir(listing)) {
    if (const auto number = to_integer<pid_t>(entry->d_name)) numbers.push_back(*number);
  }
  closedir(listing);
  return numbers;
}

Outcome<Process> Process::open(pid_t pid) {
  Process process(pid, Descriptor(formatted("/proc/{}", pid), O_RDONLY | O_DIRECTORY));
  if (!process.folder_) {
    return Failure{formatted("There is no process {}", pid), "'belay ps' lists the running JVMs."};
  }
  if (const std::string group = process.status("Tgid"); !group.empty() && group != std::to_string(pid)) {
    return Failure{formatted("{} is a thread, not a process", pid), formatted("Its process is {}.", group)};
  }
  return process;
}

std::vector<std::string> Process::read_strings(const std::string& entry) const {
  const std::string content = read(entry);
  const std::vector<std::string_view> strings = pieces(content, '\0');
  return {strings.begin(), strings.end()};
}

std::string Process::status(std::string_view name) const {
  const std::string content = read("status");
  for (const std::string_view line : pieces(content, '\n')) {
    if (line.starts_with(name) && line.substr(name.size()).starts_with(':')) {
      return std::string(trimmed(line.substr(name.size() + 1)));
    }
  }
  return "";
}

bool Process::has_exited() const {
  const std::string state = status("State");
  return state.empty() || state.starts_with('Z') || state.starts_with('X');
}

pid_t Process::pid_in_own_namespace() const {
  const std::vector<uint64_t> pids = numbers_in(status("NSpid"));
  return pids.empty() ? pid_ : static_cast<pid_t>(pids.back());
}

Identity Process::identity() const {
  const std::vector<uint64_t> groups = numbers_in(status("Groups"));
  return {effective_id(status("Uid")), effective_id(status("Gid")), {groups.begin(), groups.end()}};
}

bool Process::catches(int signal) const {
  return ((to_integer(status("SigCgt"), 16).value_or(0) >> (signal - 1)) & 1) != 0;
}

std::chrono::milliseconds Process::age_of(pid_t thread) const {
  const std::string line = read(formatted("task/{}/stat", thread));
  const std::vector<std::string_view> fields =
      pieces(std::string_view(line).substr(line.rfind(')') + 1), ' ');
  if (fields.size() <= kStartTimeField) return {};
  const int64_t born = to_integer<int64_t>(fields[kStartTimeField]).value_or(0) * 1000 / sysconf(_SC_CLK_TCK);
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::milliseconds((now.tv_sec * 1000) + (now.tv_nsec / 1'000'000) - born);
}

std::vector<Thread> Process::threads(size_t most) const {
  std::vector<Thread> threads;
  for (const pid_t id : numbered_entries(open_entry("task", O_RDONLY), most))
    threads.push_back({id, std::string(trimmed(read(formatted("task/{}/comm", id))))});
  return threads;
}

bool Process::is_closed() const { return !open_entry("root", O_PATH) && errno == EACCES; }

std::vector<FileMapping> Process::mapped_files() const {
  auto files = read_file_mappings(open_entry("maps", O_RDONLY)).value_or(std::vector<FileMapping>());
  std::erase_if(files, [](const FileMapping& file) { return !file.path.starts_with('/'); });
  return files;
}

Result<Descriptor> Process::open_path(std::string_view path, int flags) const {
  const bool closed = is_closed();
  const Descriptor root = open_entry(closed ? "/" : "root", O_PATH);
  if (!root) return Error{last_error()};
  const ActingAs owner(identity());
  if (!owner.succeeded()) return Error{error_text(EPERM)};
  const Result<FolderEntry> place = locate(root.get(), path);
  if (!place) return place.error();
  const Descriptor found = place->open(O_PATH);
  const std::optional<struct stat> status = found.status();
  if (!status) return Error{last_error()};
  if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode)) return Error{"it is not a regular file"};
  if (closed && !sees_as_we_do(found)) return Error{"only root may reach it"};
  Descriptor file(path_through(found.get()), flags);
  if (!file) return Error{last_error()};
  return file;
}

bool Process::sees_as_we_do(const Descriptor& file) const {
  const std::optional<std::string> its = read_file_at(folder(), "mountinfo");
  const std::optional<std::string> ours = read_file_at(AT_FDCWD, "/proc/self/mountinfo");
  const std::optional<std::string> path = read_link_at(AT_FDCWD, path_through(file.get()));
  if (!its || !ours || !path) return false;
  const std::optional<std::string> origin = origin_of(*path, *its);
  return origin ? origin == origin_of(*path, *ours) : its == ours;
}

bool Process::send_signal(int signal) const {
  if (syscall(kPidfdSendSignal, folder(), signal, nullptr, 0) == 0) return true;
  // Before Linux 5.1, or under a filter that does not know the call, a last look is the best there is.
  return errno != ESRCH && !has_exited() && kill(pid_, signal) == 0;
}

}  // namespace belay::cli
