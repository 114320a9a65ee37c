#include "agent/profile/readers/input.h"

#include <fcntl.h>

#include <array>
#include <cerrno>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/blackbox/layout.h"
#include "agent/profile/encoding/jfr_types.h"
#include "agent/profile/readers/readers.h"

namespace belay::profile {
namespace {

// By their first bytes, files that people are likely to offer by mistake.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kOtherFormats = {{
    {"\x1f\x8b", "it is compressed with gzip. Unpack it first; pprof files cannot be read"},
    {"PK\x03\x04", "it is a zip archive. Unpack it first"},
    {"\xff\xfe", "it is UTF-16 text. Save it as UTF-8"},
    {"\xfe\xff", "it is UTF-16 text. Save it as UTF-8"},
    {"<!DOCTYPE", "it is a web page. Convert the recording that it was made from"},
    {{blackbox::kMagic.data(), blackbox::kMagic.size()}, "it is a blackbox file. Use `belay recover`"},
}};

Result<Notes> read_by_content(Profile& profile, StreamReader& input, bool being_written,
                              Metric collapsed_metric) {
  const std::string_view start = input.peek(16);
  if (start.starts_with(jfr::kMagic)) return read_jfr(profile, input, being_written);
  for (const auto& [magic, advice] : kOtherFormats) {
    if (start.starts_with(magic)) return Error{std::string(advice)};
  }
  return read_collapsed(profile, input, collapsed_metric);
}

}  // namespace

Result<Notes> read_into(Profile& profile, const std::string& path, Metric collapsed_metric) {
  const Descriptor file(path, O_RDONLY);
  if (!file) return system_error("Could not open", path);
  StreamReader input(file);
  Result<Notes> notes = read_by_content(profile, input, file.locked_by_another(), collapsed_metric);
  errno = input.error();
  if (errno != 0) return system_error("Could not read", path);
  if (!notes) return Error{formatted("Could not read {}: {}", path, notes.error().message)};

  Quality& quality = profile.quality();
  quality.attempted = quality.recorded + quality.lost_total();
  for (std::string& note : *notes) quality.note(note = printable(formatted("{}: {}", path, note)));
  return notes;
}

}  // namespace belay::profile
