// A message between the command and the library: its type byte, then its payload.

#include "agent/wire/codec.h"
#include "fuzz/target.h"

void belay::fuzz::fuzz(std::string_view input) {
  if (input.empty()) return;
  const auto message = wire::decode(input[0], input.substr(1));
  if (!message) return;
  const std::string payload = wire::encode(*message);
  const auto again = wire::decode(input[0], payload);
  require(again && wire::encode(*again) == payload, "a message survives a round trip");
}
