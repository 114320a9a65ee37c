#include "agent/profile/readers/unpack.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/readers/readers.h"

namespace belay::profile {
namespace {

struct Packing {
  std::string_view magic;
  std::string_view name;
  int filter;
};

constexpr auto kPackings = std::to_array<Packing>({{"\x1f\x8b", "gzip", ARCHIVE_FILTER_GZIP},
                                                   {"PK\x03\x04", "zip", ARCHIVE_FILTER_NONE},
                                                   {"\x04\x22\x4d\x18", "lz4", ARCHIVE_FILTER_LZ4},
                                                   {"\x28\xb5\x2f\xfd", "zstd", ARCHIVE_FILTER_ZSTD},
                                                   {"\3757zXZ", "xz", ARCHIVE_FILTER_XZ}});
constexpr size_t kUnpackingStep = size_t{64} << 10;
constexpr size_t kKeptUnmeasured = size_t{16} << 20;

const Packing* packing_of(std::string_view start) {
  const auto* found = std::ranges::find_if(
      kPackings, [&](const Packing& packing) { return start.starts_with(packing.magic); });
  return found == kPackings.end() ? nullptr : found;
}

struct Source {
  std::string_view bytes;
  uint64_t outer_size = 0;  // Of the file that they were unpacked from, if any.
  size_t taken = 0;
};

la_ssize_t next_block(archive* /*reader*/, void* from, const void** block) {
  auto& source = *static_cast<Source*>(from);
  const std::string_view bytes = source.bytes.substr(source.taken, kUnpackingStep);
  source.taken += bytes.size();
  *block = bytes.data();
  return std::ssize(bytes);
}

// One pass over one layer. The filter is named and not guessed, or libarchive would stack up layers that no
// limit sees.
class Pass {
 public:
  explicit Pass(Source source) : source_(source), packing_(*packing_of(source.bytes)) {}

  // It keeps the first `room` bytes, and goes on to the end or to `enough`.
  Result<Unpacked> run(size_t room, size_t enough) {
    archive* reader = reader_.get();
    const bool zip = packing_.filter == ARCHIVE_FILTER_NONE;
    // A mere warning means that it would run another program.
    if (reader == nullptr ||
        (zip ? archive_read_support_format_zip(reader) : archive_read_support_format_raw(reader)) !=
            ARCHIVE_OK ||
        (!zip && archive_read_append_filter(reader, packing_.filter) != ARCHIVE_OK))
      return Error{formatted("this libarchive cannot read {}. Unpack it first", packing_.name)};
    if (archive_read_open(reader, &source_, nullptr, next_block, nullptr) != ARCHIVE_OK) return damaged();
    if (room > kKeptUnmeasured) out_.bytes.reserve(room);
    std::string block(kUnpackingStep, '\0');
    for (bool found = false;;) {
      archive_entry* entry = nullptr;
      const int status = archive_read_next_header(reader, &entry);
      if (status == ARCHIVE_EOF) return std::move(out_);
      if (status < ARCHIVE_WARN) return damaged();
      const bool wanted = !is_incidental(archive_entry_pathname(entry));
      if (wanted && found)
        return Error{"it holds more than one file. Unpack it, and name them or their folder"};
      found = found || wanted;
      while (const la_ssize_t count = archive_read_data(reader, block.data(), block.size())) {
        if (count < 0) return damaged();
        if (total_ += static_cast<uint64_t>(count); total_ > limit()) return too_large();
        if (wanted)
          out_.bytes.append(block, 0, std::min(static_cast<size_t>(count), room - out_.bytes.size()));
        if (out_.bytes.size() >= enough) return std::move(out_);
      }
    }
  }

  uint64_t total() const { return total_; }

 private:
  uint64_t limit() const {
    const uint64_t packed = source_.outer_size != 0 ? source_.outer_size : source_.taken;
    return std::min(kUnpackedAllowance + (kMostExpansion * packed), kLargestChunkRead);
  }

  // Folders, and the hidden files that macOS adds.
  static bool is_incidental(const char* path) {
    return path != nullptr && (base_name(path).empty() || base_name(path).starts_with('.'));
  }

  static Error too_large() {
    return {formatted(
        "it unpacks to more than the limit: {} and {} times its own size, up to {}. If you trust it, "
        "unpack it first",
        readable_size(kUnpackedAllowance), kMostExpansion, readable_size(kLargestChunkRead))};
  }

  Result<Unpacked> damaged() {
    if (archive_errno(reader_.get()) == ENOMEM) return Error{"there is no memory left to unpack it"};
    const char* why = archive_error_string(reader_.get());
    out_.damage = formatted("its {} data is cut short or cannot be unpacked", packing_.name);
    if (why != nullptr) out_.damage += formatted(" ({})", trimmed(why));
    return std::move(out_);
  }

  Source source_;
  const Packing& packing_;
  std::unique_ptr<archive, decltype(&archive_read_free)> reader_{archive_read_new(), archive_read_free};
  Unpacked out_;
  uint64_t total_ = 0;
};

// A large one is measured first, so that refusing it takes no memory.
Result<Unpacked> unpack_layer(const Source& source, size_t enough) {
  Pass first(source);
  Result<Unpacked> unpacked = first.run(kKeptUnmeasured, enough);
  if (!unpacked || first.total() <= kKeptUnmeasured) return unpacked;
  return Pass(source).run(first.total(), enough);
}

}  // namespace

bool is_packed(std::string_view start) { return packing_of(start) != nullptr; }

Result<Unpacked> unpack_file(std::string_view bytes, size_t enough) {
  Result<Unpacked> outer = unpack_layer({bytes}, std::max(enough, 4 * kUnpackingStep));
  if (!outer || !is_packed(outer->bytes)) return outer;
  Result<Unpacked> inner = unpack_layer({outer->bytes, bytes.size()}, enough);
  if (inner && is_packed(inner->bytes))
    return Error{"it is compressed more than twice over. Unpack it first"};
  if (inner && !outer->damage.empty()) inner->damage = outer->damage;
  return inner;
}

}  // namespace belay::profile
