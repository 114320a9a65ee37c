#include "agent/bridge/fields.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstdint>

namespace belay::bridge {
namespace {

// `call` is send or recv.
bool transfer(auto call, int socket, auto* bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = call(socket, bytes + done, size - done, MSG_NOSIGNAL);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    done += static_cast<size_t>(count);
  }
  return true;
}

std::optional<size_t> receive_size(int socket) {
  size_t size = 0;
  if (!transfer(recv, socket, reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  return size;
}

}  // namespace

bool send_fields(int socket, const Fields& fields) {
  std::string message;
  const auto add_size = [&](size_t size) { message.append(reinterpret_cast<char*>(&size), sizeof size); };
  add_size(fields.size());
  for (const std::string& field : fields) {
    add_size(field.size());
    message += field;
  }
  return transfer(send, socket, message.data(), message.size());
}

std::optional<Fields> receive_fields(int socket) {
  const std::optional<size_t> count = receive_size(socket);
  if (!count) return std::nullopt;
  Fields fields(*count);
  for (std::string& field : fields) {
    const std::optional<size_t> size = receive_size(socket);
    if (!size) return std::nullopt;
    field.resize(*size);
    if (!transfer(recv, socket, field.data(), field.size())) return std::nullopt;
  }
  return fields;
}

}  // namespace belay::bridge
