#pragma once

#include <cerrno>
#include <string>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/words.h"
#include "agent/wire/wire.h"
#include "safety/result.h"

namespace belay::cli {

inline constexpr int kUsageOrAttachFailed = 1;

struct Failure {
  std::string cause;
  std::string fix;  // A sentence, if there is something that the user can do.
  int exit_status = kUsageOrAttachFailed;
};

template <typename T = Ok>
using Outcome = Result<T, Failure>;

// The text of errno.
inline std::string last_error() { return error_text(errno); }

}  // namespace belay::cli
