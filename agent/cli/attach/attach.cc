#include "agent/cli/attach/attach.h"

#include <sys/file.h>

#include <algorithm>
#include <csignal>

#include "agent/cli/target/preconditions.h"
#include "agent/cli/terminal/console.h"
#include "agent/wire/unix_socket.h"

namespace belay::cli {
namespace {

constexpr size_t kArguments = 3;
constexpr size_t kLongestArgument = 1024;
constexpr size_t kLongestReply = size_t{1} << 30;
// How long another tool gets to finish, when its trigger file shows that it is starting the listener.
constexpr std::chrono::seconds kTimeForOtherTool{1};

Failure unusable_temporary_folder(const Process& jvm, const std::string& why) {
  return {formatted("Process {} cannot make its attach socket in its /tmp: {}", jvm.pid(), why),
          "Give it a writable /tmp, such as a tmpfs or an emptyDir, or start it with -agentpath."};
}

Outcome<std::string> encode_request(const std::vector<std::string>& words) {
  if (words.size() > 1 + kArguments) return Failure{words.front() + " takes at most three arguments"};
  std::string request("1\0", 2);
  for (const std::string& word : words) {
    if (word.size() > kLongestArgument) return Failure{"The JVM takes no argument longer than 1024 bytes"};
    request.append(word).push_back('\0');
  }
  return request.append(1 + kArguments - words.size(), '\0');
}

}  // namespace

Outcome<Attachment> Attachment::open(const Process& jvm, std::chrono::nanoseconds patience) {
  const Deadline deadline = after(patience);
  if (const Outcome<> ready = await_hotspot(jvm, deadline); !ready) return ready.error();
  // HotSpot uses /tmp whatever java.io.tmpdir says.
  Result<Descriptor> folder = jvm.open_path("/tmp", O_PATH | O_DIRECTORY);
  if (!folder && jvm.is_closed()) {
    return Failure{formatted("Process {} has a /tmp of its own, and has a capability or is not dumpable, so "
                             "user {} has no permission to attach to it from here",
                             jvm.pid(), user_name(geteuid())),
                   "Run belay as root, or inside that process's container or mount namespace."};
  }
  if (!folder) return unusable_temporary_folder(jvm, folder.error().message);
  Attachment attachment(jvm, {std::move(*folder), formatted(".java_pid{}", jvm.pid_in_own_namespace())},
                        patience);
  if (!attachment.socket_exists()) {
    if (const Outcome<> started = attachment.start_listener(deadline); !started) return started.error();
  }
  return attachment;
}

Outcome<> Attachment::start_listener(Deadline deadline) const {
  // A second SIGQUIT, once the listener is up, prints a thread dump. So commands take turns, by a lock on
  // something that only the JVM's user and root can open.
  Descriptor turn = jvm_->open_entry("fd", O_RDONLY);
  // If it is not dumpable, its user has nothing of the kind.
  if (!turn) turn = jvm_->open_entry("task", O_RDONLY);
  while (flock(turn.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && !socket_exists()) {
    if (const WaitResult woken = pause_before(deadline); woken != WaitResult::kReadable)
      return no_answer(woken);
  }
  if (socket_exists()) return Ok{};
  const Outcome<> safe = check_safe_to_signal(*jvm_);
  if (socket_exists()) return Ok{};
  return safe ? signal_and_wait(deadline) : safe;
}

Outcome<> Attachment::signal_and_wait(Deadline deadline) const {
  const Identity owner = jvm_->identity();
  const std::string trigger_name = formatted(".attach_pid{}", jvm_->pid_in_own_namespace());
  // The JVM looks in its working folder first, and a file there that it distrusts hides the one in /tmp.
  const FolderEntry hiding{jvm_->open_entry("cwd", O_PATH), trigger_name};
  FolderEntry trigger = beside(socket_.folder, trigger_name);
  for (const FolderEntry* place : {&hiding, static_cast<const FolderEntry*>(&trigger)}) {
    const std::optional<struct stat> found = place->status();
    if (!found) continue;
    if (await_socket(std::min(deadline, after(kTimeForOtherTool))) == WaitResult::kReadable) return Ok{};
    if (!S_ISREG(found->st_mode) || found->st_uid != owner.user) {
      return Failure{formatted("Another user's file, or a link, is in the way at {}/{}, as the JVM sees it",
                               place == &hiding ? "." : "/tmp", trigger_name),
                     "Remove it."};
    }
  }
  {
    const ActingAs acting(owner);
    const Descriptor file = trigger.open(O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    const std::optional<struct stat> status = file.status();
    if (!status) return unusable_temporary_folder(*jvm_, last_error());
    if (status->st_uid != owner.user)
      return unusable_temporary_folder(*jvm_, "files there get another owner");
  }
  TemporaryFile temporary(std::move(trigger));
  if (!jvm_->send_signal(SIGQUIT))
    return Failure{formatted("Could not signal process {}: {}", jvm_->pid(), last_error())};
  const WaitResult woken = await_socket(deadline);
  if (woken == WaitResult::kReadable) return Ok{};
  // The signal is still to be handled, and without the trigger it would print a thread dump.
  if (!jvm_->has_exited()) temporary.keep();
  Failure failure = no_answer(woken);
  if (woken == WaitResult::kTimedOut && jvm_->is_closed())
    failure.fix += " Or it has -XX:+DisableAttachMechanism in its environment, which only root can see.";
  return failure;
}

WaitResult Attachment::await_socket(Deadline deadline) const {
  WaitResult woken = WaitResult::kReadable;
  while (woken == WaitResult::kReadable && !socket_exists()) {
    woken = jvm_->has_exited() ? WaitResult::kTimedOut : pause_before(deadline);
  }
  return woken;
}

// Anyone can make a file of that name, so nothing is sent until the kernel has said who is listening.
Outcome<Descriptor> Attachment::connect_socket(Deadline deadline) const {
  const Identity owner = jvm_->identity();
  const Descriptor file = socket_.open(O_PATH);
  const std::optional<struct stat> status = file.status();
  if (!status || !S_ISSOCK(status->st_mode) || status->st_uid != owner.user) return foreign_socket();
  const ActingAs acting(owner);
  Descriptor socket = wire::new_socket();
  while (!wire::at_address(connect, socket, path_through(file.get()))) {
    if (errno != EAGAIN) return foreign_socket();
    if (const WaitResult woken = pause_before(deadline); woken != WaitResult::kReadable)
      return no_answer(woken);
  }
  if (!wire::leads_to(socket, jvm_->pid())) return foreign_socket();
  return socket;
}

Outcome<AttachReply> Attachment::request(const std::vector<std::string>& words) const {
  const Outcome<std::string> request = encode_request(words);
  if (!request) return request.error();
  const Outcome<Descriptor> socket = connect_socket(after(patience_));
  if (!socket) return socket.error();
  // It fits the socket's buffer. If the JVM has hung up, the empty reply says so.
  send(socket->get(), request->data(), request->size(), MSG_NOSIGNAL);

  std::string reply;
  const WaitResult woken = read_to_end(socket->get(), patience_, kLongestReply, reply);
  if (woken != WaitResult::kReadable) return no_answer(woken);
  if (reply.size() > kLongestReply) return Failure{"The JVM's reply is over the limit of 1 GB"};
  if (std::optional<AttachReply> parsed = AttachReply::parse(reply)) return *std::move(parsed);
  return Failure{formatted("Process {} closed the attach connection without an answer", jvm_->pid()),
                 "It has exited, or it wants a client with its own user and group ids."};
}

Failure Attachment::no_answer(WaitResult woken, std::string_view from) const {
  if (woken == WaitResult::kInterrupted) return interrupted();
  if (const Outcome<> reachable = check_reachable(*jvm_); !reachable) return reachable.error();
  return {
      formatted("The {} of process {} did not answer within {}", from, jvm_->pid(), in_seconds(patience_)),
      formatted("The JVM may be frozen, in a long pause or stuck. Wait longer with --attach-timeout, or see "
                "where it is with 'belay doctor --stacks {}'.",
                jvm_->pid())};
}

Failure Attachment::foreign_socket() const {
  if (jvm_->has_exited()) return {formatted("Process {} has exited", jvm_->pid())};
  return {
      formatted("/tmp/{}, as process {} sees it, is not that JVM's attach socket", socket_.name, jvm_->pid()),
      "Remove it if it is left over. Containers that share /tmp need JVMs with different pids."};
}

}  // namespace belay::cli
