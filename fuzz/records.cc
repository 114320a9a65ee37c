// Pieces, each after a byte that gives its length. Each is both a dictionary entry and a ring's record.

#include <vector>

#include "agent/profile/readers/decoder.h"
#include "fuzz/every_format.h"
#include "fuzz/target.h"

void belay::fuzz::fuzz(std::string_view input) {
  constexpr record::StoreShape kShape{.ring_count = 1, .ring_bytes = 4096, .dictionary_bytes = 8192};
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  std::vector<Line> region(kShape.bytes() / sizeof(Line));
  const record::Store store(kShape, std::as_writable_bytes(std::span(region)));
  Epochs epochs;
  const Pin pin = epochs.pin();
  profile::Profile profile;
  profile::Symbols symbols(profile::Symbols::Source::kEarlierBoot);
  profile::Decoder decoder(store, profile, symbols);

  for (std::string_view rest = input; !rest.empty();) {
    const std::string_view piece = rest.substr(1, static_cast<uint8_t>(rest[0]));
    rest.remove_prefix(1 + piece.size());
    static_cast<void>(store.dictionary().intern(pin, {rest.size()}, std::as_bytes(std::span(piece))));
    const profile::Decoded decoded = decoder.decode(pin, std::as_bytes(std::span(piece)));
    require(!decoded.sample || decoded.lost == 0, "no sample is both recorded and lost");
  }
  write_every_format(profile, input);
}
