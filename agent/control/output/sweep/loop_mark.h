#pragma once

// The proof that a loop wrote a file, which neither a name nor most formats can give. It is a hash of the
// file's place and one of its contents, so it does not follow a copy or a renaming, nor outlast overwriting.
//
// It is kept in an extended attribute. Where there are none, it is the text of a symbolic link in the hidden
// folder .belay-UID beside the file: making one is atomic, on NFS too, and takes no block of a full tmpfs.

#include <string>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/words.h"
#include "agent/profile/blackbox/place.h"

namespace belay::control {

class LoopMark {
 public:
  explicit LoopMark(const std::string& path) : folder_(profile::Folder::of(path)), name_(base_name(path)) {}

  // After each change to the file. One that cannot be marked is never swept.
  void update(const Descriptor& file);

 private:
  profile::Folder folder_;
  std::string name_;
  std::string stored_;
};

// It opens no file without a mark, since closing one would drop the application's fcntl locks on it.
bool is_marked(const profile::Folder& folder, const std::string& name, const struct stat& status);

// Removes the links whose files have gone.
void drop_stale_marks(const profile::Folder& folder, uid_t owner);

}  // namespace belay::control
