#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "agent/plumbing/descriptor.h"
#include "agent/profile/blackbox/layout.h"
#include "agent/profile/blackbox/place.h"
#include "agent/profile/encoding/gzip.h"
#include "agent/profile/model/profile.h"
#include "agent/record/store.h"
#include "safety/result.h"

namespace belay::profile {

// One generation's file, from which recover_into gets its samples after the process has died: a header, the
// Store's region, and a compressed journal of the records that have left the rings.
//
// To drain a ring: append() each record, commit(), and only then Ring::consume.
class Blackbox {
 public:
  static constexpr size_t kStoreOffset = 4096;
  static constexpr uint64_t kDefaultJournalBytes = uint64_t{256} << 20;

  // Creates a private file with an unpredictable name, and allocates the header and the store. When the
  // journal reaches `journal_bytes`, or a quarter of its file system, its older half is overwritten.
  // Destruction leaves the file in place.
  static Result<std::unique_ptr<Blackbox>> create(const std::string& directory, const Info& info,
                                                  const record::StoreShape& shape,
                                                  uint64_t journal_bytes = kDefaultJournalBytes);

  // The journal's limit in a folder of this size, which leaves room for a dead JVM's. Zero is no limit.
  static uint64_t journal_within(uint64_t bytes);
  // Whether `create` made this file, here and under this name.
  static bool is_as_created(const Folder& folder, const std::string& name, const struct stat& status);

  // Map this many bytes of the descriptor, shared. The store's region starts at kStoreOffset.
  size_t mapped_bytes() const { return kStoreOffset + header_.shape.bytes(); }
  int descriptor() const { return file_.get(); }
  const std::string& path() const { return path_; }

  // False once someone else has truncated or overwritten the file.
  bool intact() const;
  bool has_name() const;

  void append(std::span<const std::byte> record);
  // Journals what was appended as the ring's records up to `position`. The profile supplies the names of
  // threads that started before the journal did. On a failure, such as a full disk, those records are left
  // out and recovery counts them as lost; consume them all the same. Later commits try again.
  Status commit(size_t ring, uint64_t position, const Profile& profile);

  // Between two commits. Recovery takes the last one for what was live.
  Status commit_outline(std::string_view recording, const Profile& profile) {
    return journal(blackbox::kOutline, 0, recording, profile);
  }
  Status commit_jvm_events(std::span<const JvmEvent> events, const Profile& profile) {
    return journal(blackbox::kJvmEvents, 0,
                   {reinterpret_cast<const char*>(events.data()), events.size_bytes()}, profile);
  }
  // Tells recovery when the process was last alive. A failure shows in the next commit.
  void pulse(blackbox::Pulse pulse) const;

  // After the last commit. Frees the memory that writing needs.
  void seal() { gzip_ = nullptr; }

  // Deletes the file, if its name is still its own, once its samples are safe elsewhere. An earlier
  // generation's file is still needed until then. A mapping stays valid.
  void remove();

 private:
  Blackbox() = default;
  Status journal(uint32_t ring, uint64_t position, std::string_view records, const Profile& profile);
  Status write_block(uint32_t ring, uint64_t position, size_t record_bytes, std::string_view stored);

  std::string path_;
  Descriptor file_;
  blackbox::FileHeader header_{};
  uint64_t least_size_ = 0;
  bool grew_back_ = false;  // After a truncation, by a write of ours.
  uint64_t half_ = 0;
  uint64_t used_ = 0;  // Of that half.
  bool half_has_names_ = false;
  uint64_t sequence_ = 1;
  std::string records_;
  std::unique_ptr<Gzip> gzip_ = std::make_unique<Gzip>();
};

}  // namespace belay::profile
