#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "agent/cli/base/failure.h"
#include "agent/cli/target/identity.h"
#include "agent/plumbing/maps.h"

namespace belay::cli {

struct Thread {
  pid_t id = 0;
  std::string name;
};

// Another process, held by its open folder in /proc. Everything goes through that folder, so if the pid is
// given to a new process, reads and signals fail and do not reach the stranger.
class Process {
 public:
  static Outcome<Process> open(pid_t pid);

  pid_t pid() const { return pid_; }
  int folder() const { return folder_.get(); }

  Descriptor open_entry(const std::string& entry, int flags) const { return {entry, flags, folder()}; }
  // Empty if it cannot be read.
  std::string read(const std::string& entry) const { return read_file_at(folder(), entry).value_or(""); }
  // An entry made of strings that end in NUL, such as cmdline and environ.
  std::vector<std::string> read_strings(const std::string& entry) const;
  // A line of its status file, without the name; empty if there is none.
  std::string status(std::string_view name) const;

  bool has_exited() const;
  pid_t pid_in_own_namespace() const;
  Identity identity() const;
  bool catches(int signal) const;
  std::chrono::milliseconds age_of(pid_t thread) const;

  // In order of birth, and at most the first `most`.
  std::vector<Thread> threads(size_t most = SIZE_MAX) const;
  // Whether the kernel keeps its memory, root and environment from this user. So it does for the user's own
  // process, if that has a capability or is not dumpable.
  bool is_closed() const;
  // Empty if they are not this user's to see.
  std::vector<FileMapping> mapped_files() const;
  bool shows_mapped_files() const { return read_file_mappings(open_entry("maps", O_RDONLY)).has_value(); }

  // Opens an absolute path as the process sees it, with no more rights than it has. Only regular files
  // and folders are opened, and for a closed process only those that this one has at the same path.
  Result<Descriptor> open_path(std::string_view path, int flags) const;

  bool send_signal(int signal) const;

 private:
  Process(pid_t pid, Descriptor folder) : pid_(pid), folder_(std::move(folder)) {}

  bool sees_as_we_do(const Descriptor& file) const;

  pid_t pid_;
  Descriptor folder_;
};

// The entries of an open folder whose names are numbers, up to `most`.
std::vector<pid_t> numbered_entries(Descriptor folder, size_t most = SIZE_MAX);

// The numbers among words that blanks separate.
std::vector<uint64_t> numbers_in(std::string_view text);

}  // namespace belay::cli
