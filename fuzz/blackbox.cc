// A blackbox file, as `belay recover` reads it.

#include <unistd.h>

#include <filesystem>

#include "agent/profile/readers/input.h"
#include "fuzz/every_format.h"
#include "fuzz/target.h"

void belay::fuzz::fuzz(std::string_view input) {
  // Recovery follows no link, so a file in memory will not do.
  std::string path = std::filesystem::temp_directory_path() / "belay-fuzz-XXXXXX";
  const int file = mkstemp(path.data());
  require(write(file, input.data(), input.size()) == std::ssize(input) && close(file) == 0,
          "the input can be written to a file");
  profile::Profile profile;
  const auto notes = profile::recover_into(profile, path);
  unlink(path.c_str());
  require(notes || !notes.error().message.empty(), "a refusal gives a reason");
  if (notes) write_every_format(profile, input);
}
