#pragma once

// How the command talks to the library.
//
// The JVM never listens. The command listens on a private unix socket, then has the JVM load the library
// with the option string kClientPrefix + the socket's path. Agent_OnAttach hands the path to another thread
// and returns; that thread calls Connection::connect_back.
//
//   agent: Hello   command: Command   agent: any number of Log and Output, then Done
//
// Abandoned commands. The agent runs a Command only if Connection::is_open() just before.
//
// Leases. `collect` is one connection: Command(start, lease), Done, a wait, Command(stop), Output, Done. The
// agent stops a leased session when the connection closes, or kLeaseGrace after its duration. During the
// wait it may send, unprompted: Log; Ended, when something else stopped the session; or, when the JVM exits,
// the Output in the start's format and Done. A dump on that connection, which `top` sends, takes what was
// sampled since the last one and renews the lease.
//
// Files. The command writes files, as the user who asked. In a stop or dump, `file=` only gives the format,
// and the agent streams Output. In a start or resume, `file=` is opened by the JVM only with `loop`; else
// it gives the format and a name for messages. A start whose output must be written without the command
// carries a descriptor, the session's own file: a regular file, open for reading and writing and NOT yet
// truncated. The agent truncates it once the start can no longer fail. A stop always completes that file. A
// stop or dump whose `destination` is that file, or that names no file and no other format, writes there
// and sends no Output; if that would replace a JFR recording with another format, it is refused.
//
// Perf events. A start with `fdtransfer` is followed at once by a Grant of a socket, which leads to the
// command's helper. On that socket the agent sends an Opening and gets a Grant, until the session ends.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "agent/options/options.h"
#include "agent/perf/helper.h"
#include "agent/plumbing/deadline.h"
#include "agent/plumbing/descriptor.h"
#include "safety/result.h"

namespace belay::wire {

using options::Item;
using options::LogLevel;

inline constexpr std::string_view kClientPrefix = "belay-client=";
// In its place when the command is a start, which discards the data that another build may be keeping.
inline constexpr std::string_view kStartingClientPrefix = "belay-starter=";
inline constexpr uint32_t kProtocolVersion = 1;
inline constexpr size_t kMaxPayload = size_t{1} << 20;
inline constexpr std::chrono::seconds kLeaseGrace{5};

inline constexpr uint8_t kSuccess = 0;
inline constexpr uint8_t kBadOptions = 100;
inline constexpr uint8_t kCommandFailed = 200;

// Its layout is the same in every version of the protocol.
struct Hello {
  uint32_t protocol = kProtocolVersion;
  std::string build;
};

struct Command {
  std::vector<Item> items;
  std::string user;  // Who asks, for "started by ...". Not authenticated.
  uint32_t pid = 0;
  std::optional<std::chrono::milliseconds> lease;  // This connection owns the session, for so long.
  std::optional<FileId> destination;               // The existing file that the Output would replace.
  Descriptor file;                                 // The session's own file.
};

// Part of a profile. Connection::send_output splits one of any size.
struct Output {
  std::string bytes;
};

struct Log {
  LogLevel level = LogLevel::kInfo;
  std::string text;
};

struct Done {
  uint8_t status = kSuccess;
  std::string text;       // The reply, which goes to stdout as it is, or the error.
  bool streamed = false;  // The Output messages before this, even none, are a whole profile.
};

struct Ended {
  std::string by;  // Completes "The session was stopped by ".
};

// A descriptor, or the errno that says why there is none.
struct Grant {
  int32_t error = 0;
  Descriptor file;
};

using Message = std::variant<Hello, Command, Output, Log, Done, Ended, perf::Opening, Grant>;

struct Failure {
  enum class Kind : uint8_t { kClosed, kTimedOut, kBroken };
  Kind kind = Kind::kBroken;
  std::string message;
};

// Messages over a unix stream socket: a type byte, a little-endian u32 length, the payload. Calls block until
// their deadline at most, survive EINTR and never raise SIGPIPE. After a failure a message may be half
// transferred, so drop the connection; to wait for the next message, poll fd(). Nothing is read ahead.
class Connection {
 public:
  explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}

  // The agent's side. Never blocks. Refuses a listener that is neither this process's user nor root.
  static Result<Connection> connect_back(std::string_view path);

  Result<Ok, Failure> send(const Message& message, Deadline deadline);
  Result<Ok, Failure> send_output(std::string_view bytes, Deadline deadline);
  Result<Message, Failure> receive(Deadline deadline);

  // False once the peer has closed, even if messages from it are still unread.
  bool is_open() const;
  int fd() const { return socket_.get(); }

 private:
  Descriptor socket_;
};

}  // namespace belay::wire
