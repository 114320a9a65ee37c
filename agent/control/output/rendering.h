#pragma once

#include <memory>

#include "agent/control/output/spool.h"
#include "agent/profile/model/profile.h"
#include "agent/profile/writers/jfr/growing_file.h"
#include "agent/schema/output_settings.h"

namespace belay::control {

struct Rendered {
  std::shared_ptr<const Spool> bytes;
  profile::Notes notes;
};

// For another thread, or for later. What it holds is no reason to thin the recording that it was copied from.
std::shared_ptr<const profile::Profile> lend(profile::Profile profile);

// Rendering a large profile takes seconds, which a worker that is `busy` with rings cannot spare. The profile
// is then lent to the thread that reads the result, as it is if the bytes do not fit in memlimit.
// JFR is followed by the `jdk_chunks`, which that thread copies.
Result<Rendered> render(profile::Profile profile, OutputSettings output, bool busy,
                        std::vector<profile::FilePart> jdk_chunks = {});

}  // namespace belay::control
