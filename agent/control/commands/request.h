#pragma once

// What passes between the thread that received a command and the worker that carries it out.

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "agent/control/output/file_series.h"
#include "agent/control/output/output_file.h"
#include "agent/control/output/spool.h"
#include "agent/control/survival.h"
#include "agent/control/threads.h"
#include "agent/options/options.h"
#include "agent/resident/tables.h"
#include "agent/wire/wire.h"

namespace belay::control {

struct Reply {
  resident::Verdict verdict = resident::Verdict::kDone;
  std::string text;    // The answer, or the error as async-profiler's clients expect it.
  std::string detail;  // More on the error, for people.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;                // Unlike notes, they are logged for code in the JVM too.
  std::shared_ptr<const Spool> output;              // A profile for the caller.
  std::vector<std::shared_ptr<OutputFile>> writes;  // The command is done when these are.
  std::function<void()> on_delivered;               // To be called once a client has all of the output.

  bool ok() const { return verdict == resident::Verdict::kDone; }
  // Takes in the outcome of one more step. The first failure is the one that is told.
  void add(Reply part) {
    if (ok() && !part.ok()) {
      verdict = part.verdict;
      text = std::move(part.text);
    }
    notes.insert(notes.end(), part.notes.begin(), part.notes.end());
    writes.insert(writes.end(), part.writes.begin(), part.writes.end());
    if (part.output != nullptr) output = std::move(part.output);
  }
  static Reply failure(std::string text, resident::Verdict verdict = resident::Verdict::kFailed) {
    return {.verdict = verdict, .text = std::move(text)};
  }
};

// A client's hold on the session that it started, through which it learns that the session has ended.
class Lease {
 public:
  struct Ending {
    std::string by;
    std::optional<Reply> result;  // When nobody else asked for the profile.
  };

  const Doorbell& ended() const { return ended_; }
  void end(Ending ending) {
    const Lock lock(mutex_);
    ending_ = std::move(ending);
    ended_.ring();
  }
  std::optional<Ending> take_ending() {
    const Lock lock(mutex_);
    return std::exchange(ending_, std::nullopt);
  }

  // Rung when the client has been told, which the JVM's exit waits for.
  const Doorbell& released() const { return released_; }

 private:
  std::mutex mutex_;
  std::optional<Ending> ending_;
  Doorbell ended_;
  Doorbell released_;
};

struct Request {
  options::Options options;
  std::string who;           // Completes "started by ".
  bool from_client = false;  // It takes a profile even if it named no format.
  bool at_launch = false;
  bool only_checks_jvm = false;        // It starts nothing, and fails if this JVM cannot be profiled.
  std::shared_ptr<OutputFile> file;    // Open already.
  std::shared_ptr<FileSeries> series;  // Where `file` came from, unless a client passed it.
  std::shared_ptr<Sweeper> sweeper;    // For a start that has anything to sweep.
  std::optional<FileId> destination;   // Where the output will end up, if that file exists.
  std::shared_ptr<Lease> lease;        // A stop with one ends only that lease's session.
};

}  // namespace belay::control
