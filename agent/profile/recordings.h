#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/profile/readers/folder.h"
#include "agent/profile/views/selection.h"
#include "agent/profile/views/slow_selection.h"

namespace belay::profile {

// Files and folders of them, read as one profile. It holds one file at a time beside the result.
//
// A file that was named must be readable or empty, and is always counted. In a folder, one that cannot be
// read is left out with a warning, and so is one that repeats the samples of another.
class Recordings {
 public:
  struct Settings {
    Metric collapsed_metric = Metric::kCpu;  // See read_into.
    bool needs_times = false;                // A period is going to be asked for.
    std::string output;                      // The file that the result is for, if any.
  };

  explicit Recordings(Settings settings) : settings_(std::move(settings)) {}

  // A file, a pipe or a folder.
  Status add(const std::string& path);

  // With `needs_times`.
  Coverage coverage() const;
  // It parses no file that its headers put outside the period.
  Result<Profile> read(const Selection& selection, const Period& period);

  // Since the last call, and never the same one twice.
  Notes take_warnings() { return std::exchange(warnings_, {}); }
  Notes take_remarks() { return std::exchange(remarks_, {}); }

 private:
  struct Input : RecordingFile {
    bool in_folder = false;
    bool unreadable = false;
    std::optional<Profile> held;         // A pipe can be read only once.
    std::optional<std::string> process;  // Of its samples, once read: the pid, JVM and service.
  };

  Status add_folder(const std::string& path);
  Status add_input(Input input, bool hold);
  Result<Profile> load(Input& input);
  // Leaves out an empty file or one of a folder; for any other, it gives the error.
  Status give_up(Input& input, const Error& error);
  void warn(const std::string& text);
  static bool is_needed(const Input& input, const Selection& selection, const Period& period);
  void survey(SlowSelector& slow, const Selection& selection, const Period& period);
  static bool repeats(const Input& later, const Input& earlier);

  Settings settings_;
  std::vector<Input> inputs_;
  Notes left_out_;  // Said of every profile that is read, since the file may belong to any period.
  std::set<std::string> warned_;
  Notes warnings_;
  Notes remarks_;
};

}  // namespace belay::profile
