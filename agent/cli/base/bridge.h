#pragma once

#include <memory>

#include "agent/bridge/fields.h"
#include "agent/cli/base/failure.h"

namespace belay::cli {

// A running belay-bridge, which ends with this object. agent/bridge/fields.h lists its services.
class Bridge {
 public:
  // `fix` is for when the system lacks the service's library.
  static Outcome<std::unique_ptr<Bridge>> open(const char* service, const std::string& fix = "");

  Bridge(pid_t pid, Descriptor socket) : pid_(pid), socket_(std::move(socket)) {}
  Bridge(const Bridge&) = delete;
  Bridge& operator=(const Bridge&) = delete;
  ~Bridge();

  // Nothing if it has died or is late, and then it is of no more use.
  std::optional<bridge::Fields> ask(const bridge::Fields& request, Deadline deadline = Deadline::max());
  // Between requests it has nothing to say, so whatever can be read is its end.
  bool has_ended() const;

 private:
  std::optional<bridge::Fields> answer(Deadline deadline);

  pid_t pid_;
  Descriptor socket_;
};

}  // namespace belay::cli
