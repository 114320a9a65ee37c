#include "agent/profile/readers/input.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/blackbox/layout.h"
#include "agent/profile/encoding/jfr_types.h"
#include "agent/profile/encoding/protobuf_fields.h"
#include "agent/profile/readers/protobuf/fields.h"
#include "agent/profile/readers/readers.h"
#include "agent/profile/readers/unpack.h"

namespace belay::profile {
namespace {

using namespace std::string_view_literals;

using WholeReader = Result<Notes> (*)(Profile&, std::string_view);

// Neither has a magic number, but both have control characters, and their first messages differ.
WholeReader protobuf_reader_for(std::string_view start) {
  if (std::ranges::none_of(start, [](char c) { return static_cast<uint8_t>(c) < '\t'; })) return nullptr;
  const Fields fields(start);
  if (fields.state() == Fields::State::kMalformed) return nullptr;
  const Fields first = fields.child(pprof::pb::Table::kSampleType);
  if (first.number(ValueTypeField::kType) != 0) return read_pprof;
  return first.child(otlp::pb::ResourceProfiles::kScopeProfiles).empty() ? nullptr : read_otlp;
}

WholeReader whole_reader_for(std::string_view start) {
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  const std::string opening = lowercase(trimmed(start.substr(0, 64)));
  if (opening.starts_with("<!doctype html") || opening.starts_with("<html")) return read_report;
  return protobuf_reader_for(start);
}

// As Windows PowerShell saves a command's output.
std::string from_utf16(std::string_view bytes) {
  const size_t high = bytes.starts_with('\xff') ? 1 : 0;
  std::string text;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2)
    append_utf8(text,
                (static_cast<uint8_t>(bytes[at + high]) * 256U) + static_cast<uint8_t>(bytes[at + 1 - high]));
  return to_utf8(text);
}

Result<std::string_view> whole_of(StreamReader& input) {
  const std::string_view bytes = input.peek(kLargestChunkRead + 1);
  if (bytes.size() <= kLargestChunkRead) return bytes;
  return Error{"it is larger than the limit of " + readable_size(kLargestChunkRead)};
}

struct InputReader {
  Result<Notes> of_any(StreamReader& input) const {
    if (!is_packed(input.peek(16))) return of_unpacked(input);
    const Result<std::string_view> packed = whole_of(input);
    if (!packed) return packed.error();
    Result<Unpacked> unpacked = unpack_file(*packed);
    if (!unpacked) return unpacked.error();
    const std::string& damage = unpacked->damage;
    std::string& bytes = unpacked->bytes;
    // The last line of collapsed stacks may have lost digits.
    if (!damage.empty() && bytes.find_first_of("\0\1\2\10"sv) == kNowhere)
      bytes.resize(bytes.rfind('\n') + 1);
    if (!damage.empty() && bytes.empty()) return Error{damage};
    StreamReader contents(std::move(bytes));
    Result<Notes> notes = of_unpacked(contents);
    if (damage.empty()) return notes;
    if (!notes) return Error{formatted("{}; of what came out, {}", damage, notes.error().message)};
    notes->insert(notes->begin(), damage + "; read what came out");
    return notes;
  }

  Result<Notes> of_unpacked(StreamReader& input) const {
    constexpr size_t kEnoughToTell = size_t{64} << 10;
    const std::string_view start = input.peek(kEnoughToTell);
    if (start.starts_with(jfr::kMagic)) return read_jfr(profile, input, being_written);
    if (start.starts_with({blackbox::kMagic.data(), blackbox::kMagic.size()}))
      return Error{"it is a blackbox file. Use `belay recover`"};
    const bool utf16 = start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
    const WholeReader read_whole = utf16 ? nullptr : whole_reader_for(start);
    if (!utf16 && read_whole == nullptr) return read_collapsed(profile, input, collapsed_metric);
    const Result<std::string_view> bytes = whole_of(input);
    if (!bytes) return bytes.error();
    if (!utf16) return read_whole(profile, *bytes);
    StreamReader text(from_utf16(*bytes));  // In UTF-8 now, so this goes no deeper.
    return of_unpacked(text);
  }

  Profile& profile;
  Metric collapsed_metric;
  bool being_written;
};

}  // namespace

Result<Notes> read_into(Profile& profile, const std::string& path, Metric collapsed_metric) {
  const Descriptor file(path, O_RDONLY);
  if (!file) return system_error("Could not open", path);
  StreamReader input(file);
  Result<Notes> notes = InputReader{profile, collapsed_metric, file.locked_by_another()}.of_any(input);
  errno = input.error();
  if (errno != 0) return system_error("Could not read", path);
  if (!notes) return Error{formatted("Could not read {}: {}", path, notes.error().message)};

  Quality& quality = profile.quality();
  quality.attempted = quality.recorded + quality.lost_total();
  for (std::string& note : *notes) quality.note(note = printable(formatted("{}: {}", path, note)));
  return notes;
}

}  // namespace belay::profile
