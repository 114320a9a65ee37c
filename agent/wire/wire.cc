#include "agent/wire/wire.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <span>

#include "agent/plumbing/formatted.h"
#include "agent/wire/codec.h"
#include "agent/wire/unix_socket.h"

namespace belay::wire {
namespace {

using Transfer = Result<Ok, Failure>;

constexpr size_t kHeaderSize = 1 + sizeof(uint32_t);
constexpr size_t kOutputPiece = size_t{256} << 10;
constexpr size_t kRoomForDescriptor = CMSG_SPACE(sizeof(int));

ssize_t send_some(int socket, std::span<char> bytes, int descriptor) {
  iovec part{bytes.data(), bytes.size()};
  alignas(cmsghdr) std::array<char, kRoomForDescriptor> control{};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1, .msg_control = &control};
  if (descriptor >= 0) {
    header.msg_controllen = control.size();
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    *rights = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof(int));
  }
  return sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
}

// Keeps the last descriptor that came and closes any other.
ssize_t receive_some(int socket, std::span<char> bytes, Descriptor& descriptor) {
  iovec part{bytes.data(), bytes.size()};
  alignas(cmsghdr) std::array<char, kRoomForDescriptor> control{};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = control.size()};
  const ssize_t count = recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  const cmsghdr* rights = count < 0 ? nullptr : CMSG_FIRSTHDR(&header);
  if (rights != nullptr && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS) {
    for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= rights->cmsg_len; at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(rights) + at, sizeof(int));
      descriptor = Descriptor(fd);
    }
  }
  // The kernel drops a descriptor that this process has no room for.
  if (count > 0 && (header.msg_flags & MSG_CTRUNC) != 0) {
    errno = EMFILE;
    return -1;
  }
  return count;
}

// Repeats a non-blocking step until it has moved all the bytes.
Transfer transfer(int socket, int16_t events, std::span<char> bytes, Deadline deadline, auto step) {
  while (!bytes.empty()) {
    const ssize_t count = step(bytes);
    if (count > 0) {
      bytes = bytes.subspan(static_cast<size_t>(count));
    } else if (count == 0 || errno == EPIPE || errno == ECONNRESET) {
      return Failure{Failure::Kind::kClosed, "the connection was closed"};
    } else if (errno != EAGAIN && errno != EINTR) {
      return Failure{Failure::Kind::kBroken, error_text(errno)};
    } else if (!wait_until_ready(socket, events, deadline)) {
      return Failure{Failure::Kind::kTimedOut, "the other side did not answer in time"};
    }
  }
  return Ok{};
}

Failure too_large(size_t size) {
  return {Failure::Kind::kBroken, formatted("a message of {} bytes is over the limit of 1 MB", size)};
}

}  // namespace

Result<Connection> Connection::connect_back(std::string_view path) {
  const auto failed = [&](const std::string& cause) {
    return Error{formatted("Cannot reach the command at {}: {}", path, cause)};
  };
  if (path.empty() || path.size() >= sizeof(sockaddr_un::sun_path))
    return failed("not a possible socket path");
  Descriptor connected = new_socket();
  const std::optional<ucred> peer =
      connected && at_address(connect, connected, path) ? peer_of(connected) : std::nullopt;
  if (!peer) return failed(error_text(errno));
  if (peer->uid != 0 && peer->uid != geteuid()) return failed(formatted("it belongs to user {}", peer->uid));
  return Connection(std::move(connected));
}

Transfer Connection::send(const Message& message, Deadline deadline) {
  std::string frame = encode(message);
  if (frame.size() > kMaxPayload) return too_large(frame.size());
  frame.insert(0, bytes_of(static_cast<uint32_t>(frame.size())));
  frame.insert(0, 1, static_cast<char>(message.index()));

  const auto* command = std::get_if<Command>(&message);
  const auto* grant = std::get_if<Grant>(&message);
  const int descriptor = command != nullptr ? command->file.get() : grant != nullptr ? grant->file.get() : -1;
  return transfer(fd(), POLLOUT, frame, deadline, [&](std::span<char> rest) {
    return send_some(fd(), rest, rest.size() == frame.size() ? descriptor : -1);
  });
}

Transfer Connection::send_output(std::string_view bytes, Deadline deadline) {
  while (!bytes.empty()) {
    const size_t size = std::min(bytes.size(), kOutputPiece);
    if (Transfer sent = send(Output{{bytes.begin(), bytes.begin() + size}}, deadline); !sent) return sent;
    bytes.remove_prefix(size);
  }
  return Ok{};
}

Result<Message, Failure> Connection::receive(Deadline deadline) {
  Descriptor descriptor;
  const auto read = [&](std::span<char> bytes) {
    return transfer(fd(), POLLIN, bytes, deadline,
                    [&](std::span<char> rest) { return receive_some(fd(), rest, descriptor); });
  };
  std::array<char, kHeaderSize> header{};
  if (const Transfer got = read(header); !got) return got.error();
  uint32_t length = 0;
  std::memcpy(&length, &header[1], sizeof(length));
  if (length > kMaxPayload) return too_large(length);
  std::string payload(length, '\0');
  if (const Transfer got = read(payload); !got) return got.error();

  std::optional<Message> message = decode(static_cast<uint8_t>(header[0]), payload);
  if (!message) return Failure{Failure::Kind::kBroken, "a message was malformed"};
  if (auto* command = std::get_if<Command>(&*message)) {
    command->file = std::move(descriptor);
  } else if (auto* grant = std::get_if<Grant>(&*message)) {
    grant->file = std::move(descriptor);
  }
  return std::move(*message);
}

bool Connection::is_open() const {
  return socket_ && !wait_until_ready(fd(), POLLRDHUP, std::chrono::steady_clock::now());
}

}  // namespace belay::wire
