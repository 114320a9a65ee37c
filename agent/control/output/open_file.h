#pragma once

#include <sys/stat.h>

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/control/output/spool.h"
#include "agent/control/output/sweep/loop_mark.h"
#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/formatted.h"
#include "agent/profile/writers/jfr/stream.h"
#include "safety/result.h"

namespace belay::control {

// The system calls behind an OutputFile, any of which may block. For that file's thread.
class OpenFile {
 public:
  enum class Mode : uint8_t {
    kReplace,  // A finished file of that name is written over.
    kNew,      // It is not: the output goes beside it.
    kAppend,   // As for a log, which others may be writing too.
  };

  // What other threads are told after each step.
  struct Facts {
    std::string name;
    bool rewritable = false;
    bool can_try_again = true;  // Not a pipe, which may have had a part, nor a file that is out of reach.
    bool can_go_on = false;     // It is as patches have left it, so those that failed can be applied later.
    std::optional<FileId> id;
    uint64_t samples_on_disk = 0;
    std::optional<uid_t> creator;  // The owner that the file system gave it, if we made it.
  };

  OpenFile(std::string name, Mode mode, std::function<void()> on_progress)
      : facts_{.name = std::move(name)}, mode_(mode), on_progress_(std::move(on_progress)) {}
  OpenFile(const OpenFile&) = delete;
  ~OpenFile() { disown_if_closed(); }

  // If the path leads to the file `unless`, that is left alone and only its id is learnt.
  Status open(std::string path, std::optional<FileId> unless);
  Status adopt(Descriptor descriptor);

  // Opens the file anew if it was deleted, replaced, or taken by another after release.
  Status secure();
  // Whether there is room to go on, or else to write the file over again, and more. It is left as it was.
  Status check_room();
  // These two leave the old contents alone unless there is room for new ones beside them.
  Status clear();
  Status replace(const Spool& contents);
  Status append(std::string_view text);
  // After `clear`. With these writes, the file holds so many samples.
  void queue(std::vector<profile::FileWrite> writes, uint64_t samples);
  // Applies what is queued, as far as it can. Fails if anyone else has changed the file since our last write.
  Status patch();
  // Lets others have the file. One that we made and never wrote is deleted. A loop's file that has `failed`
  // stays in use until it is written again or abandoned, so that no sweep deletes it.
  void release(bool failed);
  // From now on, update_mark marks it as a loop's.
  void join_loop() { of_a_loop_ = true; }
  void update_mark();

  const Facts& facts() const { return facts_; }
  std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }
  uint64_t take_losses() { return std::exchange(losses_, 0); }  // How often secure found the file gone.

 private:
  using Stat = struct stat;

  Status open_by_name();
  Status take(Descriptor opened);
  Status try_growing(uint64_t bytes);
  Status make_way_for(uint64_t bytes);
  bool disown_if_closed();
  void drop_descriptor();
  void forget_contents();
  Status write(std::string_view bytes);
  Stat status() const { return descriptor_.status().value_or(Stat{.st_nlink = 1}); }
  bool has_our_size() const { return static_cast<uint64_t>(status().st_size) == size_; }
  bool is_at_its_name() const { return facts_.id && file_id(facts_.name) == facts_.id; }
  bool was_deleted() const { return had_name_ && status().st_nlink == 0; }
  Error error(const std::string& why) const { return {formatted("Cannot write {}: {}", facts_.name, why)}; }

  Facts facts_;
  Mode mode_;
  std::function<void()> on_progress_;
  Descriptor descriptor_;
  // False for a file that the command passed, and that our name for it does not reach.
  bool can_open_ = true;
  bool had_name_ = false;
  bool created_ = false;
  bool of_a_loop_ = false;
  bool through_link_ = false;
  std::optional<LoopMark> mark_;
  bool written_ = false;                                        // The last write succeeded.
  uint64_t size_ = 0;                                           // As we left it.
  std::optional<Stat> released_;                                // As it was then.
  std::deque<std::pair<profile::FileWrite, uint64_t>> queued_;  // With the samples on disk after each.
  std::vector<std::string> notes_;
  uint64_t losses_ = 0;
};

}  // namespace belay::control
