#pragma once

#include <optional>
#include <string>

#include "agent/cli/attach/attach.h"
#include "agent/cli/terminal/console.h"

namespace belay::cli {

struct Answer {
  std::string text;
  std::optional<std::string> profile;
};

// A connection to the library inside a JVM; wire.h describes the conversation.
class AgentConnection {
 public:
  AgentConnection(const Attachment& attachment, Descriptor socket, Console& console)
      : attachment_(&attachment), connection_(std::move(socket)), console_(&console) {}

  // The first message.
  Outcome<wire::Hello> receive_hello(Deadline deadline);
  // Not ended by an interrupt, so that a second Ctrl-C cannot lose the profile.
  Outcome<Answer> run(wire::Command command, Descriptor helper = {});

  // Takes one message that the library sent unprompted. An answer means that the JVM is exiting.
  std::optional<Outcome<Answer>> receive();
  int fd() const { return connection_.fd(); }

 private:
  // Why the connection failed, in the user's terms.
  Failure explain(const wire::Failure& failure) const;

  const Attachment* attachment_;
  wire::Connection connection_;
  Console* console_;
  std::string output_;
};

}  // namespace belay::cli
