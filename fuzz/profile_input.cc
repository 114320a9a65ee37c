// A profile in any format, compressed or not, as `belay convert` reads it.

#include "agent/profile/readers/input.h"
#include "fuzz/every_format.h"
#include "fuzz/target.h"

void belay::fuzz::fuzz(std::string_view input) {
  profile::Profile profile;
  const auto notes = profile::read_into(profile, as_file(input));
  require(notes || !notes.error().message.empty(), "a refusal gives a reason");
  if (notes) write_every_format(profile, input);
}
