#include "agent/cli/launch/run_folder.h"

#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <span>

#include "agent/cli/base/folder_entry.h"
#include "agent/cli/target/process.h"
#include "agent/plumbing/text.h"
#include "agent/profile/readers/input.h"

namespace belay::cli {
namespace {

pid_t pid_in_name(const std::string& file) {
  const std::string name = base_name(file);
  return to_integer<pid_t>(std::string_view(name).substr(0, name.find('-'))).value_or(0);
}

// The pid in a file's name may be that of another namespace, and a stranger's in this one.
bool has_open(pid_t pid, const std::string& file) {
  const Outcome<Process> process = Process::open(pid);
  const std::optional<FileId> wanted = file_id(file);
  return process && wanted &&
         std::ranges::any_of(numbered_entries(process->open_entry("fd", O_RDONLY)), [&](int number) {
           return file_id(formatted("fd/{}", number), process->folder()) == wanted;
         });
}

bool is_in_use(const std::string& file) { return Descriptor(file, O_RDONLY).locked_by_another(); }

}  // namespace

Outcome<RunFolder> RunFolder::create() {
  const char* chosen = getenv("TMPDIR");
  std::string parent = chosen == nullptr || *chosen == 0 ? "/tmp" : absolute(chosen);
  // These mean something in an option string or a pattern.
  if (parent.find_first_of(",%*?[\\") != kNowhere) parent = "/tmp";
  std::string path = parent + "/belay-run-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    return command_failed(formatted("Could not make a folder in {}: {}", parent, last_error()),
                          "Name a writable one in TMPDIR.");
  }
  return RunFolder(std::move(path));
}

RunFolder::~RunFolder() {
  if (path_.empty()) return;
  for (const std::string& file : files()) unlink(file.c_str());
  rmdir(path_.c_str());
}

std::vector<std::string> RunFolder::files() const {
  glob_t found{};
  glob((path_ + "/*").c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::string RunFolder::option_string(const std::vector<options::Item>& items) const {
  // With %n, a pid that is used twice has two files.
  std::string text = formatted("start,quiet,file={}/%p-%n.jfr", path_);
  for (const options::Item& item : items)
    text += item.value ? formatted(",{}={}", item.key, *item.value) : "," + item.key;
  return text;
}

std::vector<pid_t> RunFolder::writers() const {
  std::vector<pid_t> pids;
  for (const std::string& file : files()) {
    if (is_in_use(file) && has_open(pid_in_name(file), file)) pids.push_back(pid_in_name(file));
  }
  return pids;
}

Outcome<profile::Profile> RunFolder::merge() const {
  profile::Profile merged;
  profile::Notes notes;
  std::set<std::string> unfinished;  // Programs with no JVM.
  for (const std::string& file : files()) {
    const pid_t pid = pid_in_name(file);
    profile::Profile one;
    const Result<profile::Notes> read = read_into(one, file);
    if (!read || one.info().pid == 0) {
      notes.push_back(formatted("The process with pid {} left no recording that can be read.", pid));
      continue;
    }
    const auto ending = std::exchange(one.info().ending, std::nullopt);
    if (one.info().jvm.empty()) {
      if (ending || is_in_use(file)) unfinished.insert(one.info().service);
    } else if (ending) {
      notes.push_back(
          formatted("The JVM with pid {} {}, so its last 0.3 s may be missing.", pid,
                    ending->cause == profile::Ending::Cause::kCrashed ? "crashed" : "was killed"));
    } else if (is_in_use(file)) {
      notes.push_back(
          formatted("The JVM with pid {} was still recording, so its last 0.3 s may be missing.", pid));
    }
    merged.merge(one);
  }
  if (!unfinished.empty()) {
    notes.push_back(
        formatted("The last 0.3 s of these programs may be missing, since they did not call exit: {}.",
                  joined(unfinished, ", ")));
  }
  if (merged.info().pid == 0 && !notes.empty()) return command_failed(joined(notes, " "));
  if (merged.info().pid == 0) {
    return command_failed(
        "No JVM ran, so there is no profile",
        "A JVM is profiled if the command starts it and it inherits JAVA_TOOL_OPTIONS. One in a "
        "container, or a daemon that was running already, does not. For a program with no JVM, add --native; "
        "it must be linked dynamically.");
  }
  for (const std::string& note : notes) merged.quality().note(note);
  merged.info().runs = {merged.info().period()};
  return merged;
}

}  // namespace belay::cli
