#pragma once

// Taking a file to write a profile to, without destroying a recording.

#include <sys/stat.h>

#include <functional>
#include <string>
#include <vector>

#include "agent/plumbing/descriptor.h"
#include "safety/result.h"

namespace belay::profile {

struct ClaimRules {
  bool replaces = true;  // Whether a finished file under the name may be written over.
  int open_flags = 0;
  mode_t mode = S_IRUSR | S_IWUSR;
  // Asked about each file that is there already, before anything is done to it.
  std::function<Status(const struct stat&)> vet = [](const struct stat&) { return Ok{}; };
};

struct Claim {
  Descriptor file;  // Open for reading and writing, with its contents untouched.
  std::string name;
  bool created = false;
  std::vector<std::string> notes;  // Why the name is another, or where an earlier recording went.
};

// Opens the regular file `name`, in the folder or from AT_FDCWD, and marks it as in use with flock.
// If it is in use already, the claim is on a new name beside it: a.jfr, a.1.jfr, a.2.jfr. An unfinished
// recording is first moved to a.unfinished.jfr. An error gives only the reason.
Result<Claim> claim_file(int folder, const std::string& name, const ClaimRules& rules);

// False if it is in use. A file system that has no locks cannot tell, and gives true.
bool mark_in_use(int descriptor);
void mark_unused(int descriptor);

// A JFR file that its writer, Belay or another, never closed.
bool is_unfinished_recording(const Descriptor& file);

}  // namespace belay::profile
