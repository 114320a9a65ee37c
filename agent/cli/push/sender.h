#pragma once

#include <optional>

#include "agent/cli/push/parts.h"
#include "agent/cli/push/receiver.h"
#include "agent/cli/push/watched_folder.h"
#include "agent/cli/terminal/waiting.h"

namespace belay::cli::pushing {

// Sends a folder's recordings part by part, and saves its position after each. For one thread at a time,
// which must have deferred its interrupts.
class Sender {
 public:
  // Files in the state's spool are deleted once they are sent. No others are.
  Sender(const std::string& folder, State& state, Receiver& receiver, const Console& console)
      : console_(console), state_(state), receiver_(receiver), folder_(folder, state, console_) {}

  // Until the deadline, an interrupt, or input on `stop`. It outlasts any trouble.
  void follow(Deadline end, int stop = -1);
  // Sends what is there now. It fails if any of that did not arrive.
  Outcome<> drain(Deadline end = Deadline::max());

 private:
  struct Current {
    ClosedFile file;
    Position position;
    Parts parts;
    size_t most = Parts::kMostSamples;
    size_t refused = 0;  // Samples.
    std::string refusal;
  };

  Outcome<std::vector<ClosedFile>> look(bool settled_only) {
    return folder_.unsent(settled_only, current_ ? current_->file.key : "");
  }

  // Each gives kAccepted, or why nothing can be sent for now.
  Verdict step(std::vector<ClosedFile>& waiting);
  Verdict open(const ClosedFile& file);
  Verdict send_part();
  Verdict save(const std::string& key, const Position& position);

  // Logs the trouble, and gives the time of the next attempt.
  Deadline back_off(const Verdict& verdict);

  Console console_;
  State& state_;
  Receiver& receiver_;
  WatchedFolder folder_;
  std::optional<Current> current_;
  int failures_ = 0;  // In a row.
  Deadline next_attempt_;
  Deadline asked_to_wait_until_;
  size_t incomplete_files_ = 0;
};

}  // namespace belay::cli::pushing
