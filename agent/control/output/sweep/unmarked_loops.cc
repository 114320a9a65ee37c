#include "agent/control/output/sweep/unmarked_loops.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "agent/control/output/sweep/listing.h"
#include "agent/control/output/sweep/loop_mark.h"
#include "agent/plumbing/varint.h"
#include "agent/profile/encoding/jfr_types.h"

namespace belay::control {
namespace {

namespace jfr = profile::jfr;

constexpr uint64_t kSecond = jfr::kTicksPerSecond;

struct Period {
  uint64_t pid = 0;
  uint64_t start = 0;  // By the monotonic clock.
  uint64_t end = 0;
  std::string name;
  bool of_a_loop = false;

  auto operator<=>(const Period&) const = default;
};

uint64_t nanoseconds(const timespec& time) { return (time.tv_sec * kSecond) + time.tv_nsec; }

// Of the JVM, if Belay wrote the file as the samples arrived. A dump has all its constants in one checkpoint.
std::optional<uint64_t> pid_of_stream(const Descriptor& file, uint64_t last_checkpoint) {
  const std::string head = file.read_at(jfr::kHeaderBytes, 32 << 10);
  if (head.find("belay.Recording") == std::string::npos) return std::nullopt;
  for (size_t offset = 0; offset < head.size();) {
    ByteCursor event(std::string_view(head).substr(offset));
    const uint64_t size = event.varint();
    const auto type = static_cast<jfr::TypeId>(event.varint());
    if (size == 0 || size > head.size() || jfr::kHeaderBytes + offset == last_checkpoint) break;
    event.varint();  // Its time.
    if (type == jfr::TypeId::kRecording) return event.varint();
    offset += size;
  }
  return std::nullopt;
}

// A copy was written later than its recording ends, and a renaming changes the ctime alone.
std::optional<Period> untouched_period(const Descriptor& file, const struct stat& status) {
  Period period;
  uint64_t wall_end = 0;
  for (uint64_t chunk = 0, left = status.st_size; left > 0;) {
    const std::string bytes = file.read_at(chunk, jfr::kHeaderBytes);
    if (!bytes.starts_with(jfr::kMagic)) return std::nullopt;
    ByteCursor header(bytes);
    const auto next = [&] { return header.big_endian(sizeof(uint64_t)); };
    next();  // The magic and the version.
    const uint64_t size = next();
    const uint64_t last_checkpoint = next();
    next();  // The metadata.
    const uint64_t wall_start = next();
    const uint64_t duration = next();
    const uint64_t start = next();
    if (size < jfr::kHeaderBytes || size > left) return std::nullopt;
    if (chunk == 0) {
      const std::optional<uint64_t> pid = pid_of_stream(file, last_checkpoint);
      if (!pid) return std::nullopt;
      period = {.pid = *pid, .start = start};
    }
    period.end = start + duration;
    wall_end = wall_start + duration;
    chunk += size;
    left -= size;
  }
  const uint64_t written = nanoseconds(status.st_mtim);
  const bool in_time = std::max(written, wall_end) - std::min(written, wall_end) < kSecond;
  return in_time && written == nanoseconds(status.st_ctim) ? std::optional(period) : std::nullopt;
}

}  // namespace

void adopt_unmarked_loops(const profile::Folder& folder, uid_t owner) {
  std::vector<Period> periods;
  for_each_entry(folder.path(), [&](const std::string& name, const struct stat& status) {
    if (!name.ends_with(".jfr") || !S_ISREG(status.st_mode) || status.st_uid != owner) return;
    if (is_marked(folder, name, status)) return;
    if (std::optional<Period> period = untouched_period(open_to_inspect(folder.path_of(name)), status)) {
      period->name = name;
      periods.push_back(*std::move(period));
    }
  });
  // Only in a loop does one JVM's recording begin just before another has ended.
  std::ranges::sort(periods);
  for (size_t i = 1; i < periods.size(); ++i) {
    Period& earlier = periods[i - 1];
    Period& later = periods[i];
    if (earlier.pid == later.pid && earlier.start < later.start && later.start <= earlier.end &&
        earlier.end - later.start < kSecond) {
      earlier.of_a_loop = later.of_a_loop = true;
    }
  }
  for (const Period& period : periods) {
    const std::string path = folder.path_of(period.name);
    if (period.of_a_loop) LoopMark(path).update(open_to_inspect(path));
  }
}

}  // namespace belay::control
