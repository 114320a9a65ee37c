#pragma once

// What the actions on files share.

#include <functional>

#include "agent/cli/actions/invocation.h"
#include "agent/cli/terminal/console.h"
#include "agent/profile/readers/input.h"
#include "agent/profile/writers/output.h"

namespace belay::cli {

// JFR or collapsed stacks; "-" is standard input.
Result<profile::Notes> read_recording(const Invocation& call, profile::Profile& into,
                                      const std::string& path);

// `read` takes the index of each operand in turn, and then `render` writes the output.
Outcome<> process_files(const Invocation& call, Console& console,
                        const std::function<Result<profile::Notes>(size_t)>& read,
                        const std::function<Result<profile::Notes>(profile::ByteSink&)>& render);

}  // namespace belay::cli
