#pragma once

#include <cerrno>
#include <string>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/words.h"
#include "agent/wire/wire.h"
#include "safety/result.h"

namespace belay::cli {

inline constexpr int kUsageOrAttachFailed = 1;
inline constexpr int kGrewTooMuch = 3;

struct Failure {
  std::string cause;  // Empty if the status is another command's, which has spoken for itself.
  std::string fix;    // A sentence, if there is something that the user can do.
  int exit_status = kUsageOrAttachFailed;
};

inline Failure bad_options(std::string cause, std::string fix = "") {
  return {std::move(cause), std::move(fix), wire::kBadOptions};
}
inline Failure command_failed(std::string cause, std::string fix = "") {
  return {std::move(cause), std::move(fix), wire::kCommandFailed};
}

template <typename T = Ok>
using Outcome = Result<T, Failure>;

// The text of errno.
inline std::string last_error() { return error_text(errno); }

}  // namespace belay::cli
