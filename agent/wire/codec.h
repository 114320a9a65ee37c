#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/wire/wire.h"

namespace belay::wire {

// A message's payload. Its type byte is its index in Message. A Command's descriptor travels beside it.
std::string encode(const Message& message);

// Nothing if the type is unknown or the payload is not exactly one such message.
std::optional<Message> decode(uint8_t type, std::string_view payload);

}  // namespace belay::wire
