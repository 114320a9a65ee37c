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
  // Has the JVM load the library, and succeeds only when the library itself has called back.
  // load_agent explains `libpath` and `to_start`.
  static Outcome<AgentConnection> open(const Attachment& attachment, const std::string& libpath,
                                       bool to_start, Console& console);

  // Not ended by an interrupt, so that a second Ctrl-C cannot lose the profile.
  Outcome<Answer> run(wire::Command command);

  // Takes one message that the library sent unprompted. An answer means that the JVM is exiting.
  Outcome<std::optional<Answer>> receive();
  int fd() const { return connection_.fd(); }

 private:
  AgentConnection(const Attachment& attachment, wire::Connection connection, Console& console)
      : attachment_(&attachment), connection_(std::move(connection)), console_(&console) {}

  const Attachment* attachment_;
  wire::Connection connection_;
  Console* console_;
  std::string output_;
};

}  // namespace belay::cli
