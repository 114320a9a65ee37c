#pragma once

#include <map>
#include <string>

#include "agent/cli/terminal/console.h"

namespace belay::cli::pushing {

// How much of one recording has been sent.
struct Position {
  std::string path;       // Where it was last seen.
  uint64_t size = 0;      // Of the file to which the next three refer.
  uint64_t sent = 0;      // Samples, in the order of Parts.
  uint64_t after_ns = 0;  // Samples up to this time are dealt with: they were sent when the file was shorter.
  bool done = false;
  int64_t gone_since = 0;  // In seconds since the Unix epoch. Zero while the file is there.
};

// The folder that lets a push go on where the last one ended. One process at a time has it.
//   lock            Held with flock.
//   positions/KEY   One line: the version 1, the numbers of a Position, and its path.
//   spool/          A JVM's profiles that wait to be sent.
class State {
 public:
  static Outcome<State> open(const std::string& folder);
  // Under the user's state folder, and the same for the same `purpose`. With `any_free`, several processes
  // can have one purpose, and each takes over what an earlier one left.
  static Outcome<State> open_default(std::string_view purpose, bool any_free);

  const std::string& folder() const { return folder_; }
  std::string spool() const { return folder_ + "/spool"; }
  const std::map<std::string, Position>& positions() const { return positions_; }

  // It is remembered even if it cannot be written.
  Outcome<> save(const std::string& key, const Position& position);
  void forget(const std::string& key);

 private:
  Outcome<> lock(bool& in_use);
  Outcome<> load();

  std::string folder_;
  Descriptor lock_;
  std::map<std::string, Position> positions_;
};

// After a crash, even the machine's, the file is whole: as it was, or as given.
Outcome<> write_durably(const std::string& folder, const std::string& name, std::string_view bytes);

// Whole paths, sorted, without hidden files.
Outcome<std::vector<std::string>> files_in(const std::string& folder);

// 16 hexadecimal digits. They name stored files, so they must be the same in every release.
std::string digest_of(std::string_view text);

}  // namespace belay::cli::pushing
