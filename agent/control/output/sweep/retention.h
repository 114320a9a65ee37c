#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/control/output/sweep/own_files.h"
#include "agent/options/options.h"

namespace belay::control {

// Which of Belay's files go: `maxsize`, `maxage`, and the default for blackboxes. For one thread at a time.
class Retention {
 public:
  struct Hints {
    bool blackbox_follows = false;  // One is about to be made, and needs room.
    std::optional<uid_t> owner;     // Of our files, which an NFS server may choose.
    std::string just_saved;         // A complete loop file, whose writer may not have let go of it yet.
  };
  struct Message {
    options::LogLevel level;
    std::string text;
  };

  explicit Retention(options::Options options) : options_(std::move(options)) {}

  bool has_limits() const { return options_.maxsize_bytes != 0 || options_.maxage_seconds != 0; }
  std::vector<Message> sweep(const Hints& hints);

 private:
  using Files = std::vector<OwnFile>;  // Oldest first.

  void bound_blackboxes(Files files, const Hints& hints);
  void apply_limits(Files& files, const Hints& hints);
  void check_recognised(const Files& files, const std::string& path);
  bool remove(const OwnFile& file, options::LogLevel level, std::string_view why);
  void warn_once(std::string_view topic, std::string text);

  const options::Options options_;
  Survey survey_;
  bool has_adopted_ = false;
  std::set<std::string_view> warned_;
  std::vector<Message> messages_;
};

}  // namespace belay::control
