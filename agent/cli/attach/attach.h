#pragma once

// HotSpot's attach protocol.

#include <chrono>
#include <string>
#include <vector>

#include "agent/cli/attach/attach_reply.h"
#include "agent/cli/base/folder_entry.h"
#include "agent/cli/target/process.h"
#include "agent/cli/terminal/waiting.h"

namespace belay::cli {

inline Failure agents_forbidden() {
  return {"The JVM forbids loading agents, by -XX:-EnableDynamicAgentLoading",
          "Restart it with -XX:+EnableDynamicAgentLoading, or with -agentpath."};
}

// A JVM whose attach listener is up.
class Attachment {
 public:
  // Checks every precondition, and starts the listener if need be. `patience` bounds this and each request.
  static Outcome<Attachment> open(const Process& jvm, std::chrono::nanoseconds patience);

  // A command and up to three arguments. After a failure the JVM may still run it.
  Outcome<AttachReply> request(const std::vector<std::string>& words) const;

  const Process& jvm() const { return *jvm_; }
  const Descriptor& temporary_folder() const { return socket_.folder; }
  std::chrono::nanoseconds patience() const { return patience_; }

  // For a wait that `woken` cut short.
  Failure no_answer(WaitResult woken, std::string_view from = "attach listener") const;

 private:
  Attachment(const Process& jvm, FolderEntry socket, std::chrono::nanoseconds patience)
      : jvm_(&jvm), socket_(std::move(socket)), patience_(patience) {}

  bool socket_exists() const { return socket_.status().has_value(); }
  Outcome<> start_listener(Deadline deadline) const;
  Outcome<> signal_and_wait(Deadline deadline) const;
  WaitResult await_socket(Deadline deadline) const;
  Outcome<Descriptor> connect_socket(Deadline deadline) const;
  Failure foreign_socket() const;

  const Process* jvm_;
  FolderEntry socket_;
  std::chrono::nanoseconds patience_;
};

}  // namespace belay::cli
