#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string>

#include "agent/cli/failure.h"

namespace belay::cli {

inline Descriptor new_socket() {
  return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

// `call` is bind or connect.
inline bool at_address(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket,
                       const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

// The kernel's word for who is at the other end; 0 for a process outside this pid namespace.
inline pid_t peer_of(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}

}  // namespace belay::cli
