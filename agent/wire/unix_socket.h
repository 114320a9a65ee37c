#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <optional>
#include <string_view>

#include "agent/plumbing/descriptor.h"

namespace belay::wire {

inline Descriptor new_socket() {
  return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

// `call` is bind or connect.
inline bool at_address(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket,
                       std::string_view path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

// The kernel's word for who is at the other end. The pid is 0 for a process outside this pid namespace.
inline std::optional<ucred> peer_of(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

inline bool leads_to(const Descriptor& socket, pid_t pid) {
  const std::optional<ucred> peer = peer_of(socket);
  return peer && peer->pid == pid;
}

}  // namespace belay::wire
