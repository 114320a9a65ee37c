#pragma once

// The command is static, so it cannot load the system's libraries. belay-bridge is a small program that does
// so for it, on either C library. It is run as `belay-bridge VERSION SERVICE`, with a socket as kChannel.
// Its first message is empty, or says why the service cannot be had. It then answers each request, until the
// socket closes. A message is a list of fields, and numbers are in decimal.

#include <optional>
#include <string>
#include <vector>

namespace belay::bridge {

using Fields = std::vector<std::string>;

inline constexpr int kChannel = 3;

// URL, timeout in ms, authorities' file, certificate's file, key's file, body, header lines...
// -> status or 0, the body's start or why none came, seconds of Retry-After
inline constexpr const char* kPost = "post";
// Raw build id -> 0 or an errno, path
inline constexpr const char* kDebugFile = "debug-file";
// Thread id, most frames, then the start and end of each mapped file
// -> what went wrong, then the pc, mangled name and offset of each frame
inline constexpr const char* kStack = "stack";
// User id -> name, which is empty if there is none
inline constexpr const char* kUser = "user";

bool send_fields(int socket, const Fields& fields);
// Nothing once the other side has gone.
std::optional<Fields> receive_fields(int socket);

}  // namespace belay::bridge
