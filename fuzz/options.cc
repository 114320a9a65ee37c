// An option string, as -agentpath takes it.

#include "agent/options/options.h"

#include "agent/options/moments.h"
#include "fuzz/target.h"

void belay::fuzz::fuzz(std::string_view input) {
  const auto parsed = options::parse(options::split(input));
  require(parsed || !parsed.error().message.empty(), "a refusal gives a reason");
  // The command sends a time on in this form.
  if (const auto moment = options::parse_moment(input); moment && moment->kind == Moment::Kind::kTimeOfDay) {
    const auto again = options::parse_moment(options::spelled(*moment));
    require(again && *again == *moment, "a time of day is read back as it was");
  }
  const auto path = options::expand_file_pattern(input, 1234, 7, 0);
  if (input.find('%') == std::string_view::npos) require(path && *path == input, "a plain path is kept");
}
