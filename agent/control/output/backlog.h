#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/control/output/log.h"
#include "agent/control/output/output_file.h"
#include "agent/control/totals.h"

namespace belay::control {

// Finished profiles, until they are on disk. One whose file fails is written again as soon as that is
// possible. It outlasts sessions. For the worker.
class Backlog {
 public:
  struct Entry {
    std::shared_ptr<OutputFile> file;  // Its first writing has been asked for.
    // Gives the whole file. It keeps the profile alive, so it is called as soon as a failure is known.
    std::function<std::shared_ptr<const Spool>()> render;
    uint64_t samples = 0;
    uint64_t session = 0;         // When it started.
    OutputFile::Action on_saved;  // May be null.
    std::function<void()> remove_blackboxes;
    Log log;
    bool completes = false;  // Its last writes are queued. It is rendered only if the file cannot take them.

    std::shared_ptr<const Spool> contents;  // In place of `render`.
    std::string trouble;
    uint32_t attempts = 0;
    uint64_t rests_until = 0;
  };

  explicit Backlog(const Totals& totals) : totals_(totals) {}

  void add(Entry entry);
  // For samples that will never get an entry.
  void write_off(uint64_t samples) const { totals_.add(Totals::kUnsaved, samples); }
  // Before a start, which needs the memory.
  void make_room();

  std::optional<uint64_t> next_due() const;
  void tend();
  // Tries again at once, for one session or for all, and returns the files to wait for.
  std::vector<std::shared_ptr<OutputFile>> hurry(std::optional<uint64_t> session);

  uint64_t samples_waiting() const;
  std::string status() const;  // A line for each file that has failed.

 private:
  static void follow_writing(Entry& entry);
  static bool goes_on(const Entry& entry) { return entry.completes && entry.file->facts().can_go_on; }
  static void render(Entry& entry);
  static void try_again(Entry& entry);
  static uint64_t samples_missing(const Entry& entry);
  void review();  // Drops the entries for which there is nothing more to do.
  void give_up(Entry& entry) const;
  void stay_within_memory();

  const Totals& totals_;
  std::deque<Entry> entries_;
  uint64_t next_attempt_ = 0;
};

// Nanoseconds to wait after so many attempts on a file: none for ten seconds, then five seconds each.
uint64_t rest_after(uint32_t attempts);
// For `status`.
std::string waiting_line(const std::string& trouble, uint64_t samples);

}  // namespace belay::control
