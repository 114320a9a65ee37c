#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <tuple>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/blackbox/blackbox.h"
#include "agent/profile/blackbox/layout.h"
#include "agent/profile/encoding/gzip.h"
#include "agent/profile/readers/decoder.h"
#include "agent/profile/readers/input.h"
#include "agent/profile/readers/readers.h"
#include "safety/mapping.h"

namespace belay::profile {
namespace {

using blackbox::BlockHeader;
using blackbox::FileHeader;

constexpr uint32_t kLargestBlock = 256U << 20;

struct Box {
  std::string path;
  FileHeader header;
  Info info;
};

Descriptor open_box(const std::string& path) { return {path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK}; }

Result<Box> read_header(const std::string& path) {
  const Descriptor file = open_box(path);
  if (!file) return system_error("Could not open", path);
  const auto header = file.read_as<FileHeader>(0);
  if (!header || header->magic != blackbox::kMagic) return Error{path + " is not a blackbox file"};
  if (header->version == 0 || header->version > blackbox::kVersion) {
    return Error{formatted("{} is a blackbox file of version {}, and this build reads up to version {}", path,
                           header->version, blackbox::kVersion)};
  }
  const auto info =
      blackbox::decode_info(file.read_at(sizeof *header, Blackbox::kStoreOffset - sizeof *header));
  if (!info || !header->shape.valid()) return Error{path + " has a damaged header"};
  if (!file.read_as<char>(Blackbox::kStoreOffset + header->shape.bytes() - 1))
    return Error{path + " is cut short"};
  return Box{path, *header, *info};
}

Result<std::vector<std::string>> list_boxes(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
  if (!directory && errno == ENOTDIR) return std::vector{path};
  if (!directory) return system_error("Could not open", path);
  std::vector<std::string> paths;
  while (const dirent* entry = readdir(directory.get())) {
    const std::string_view name = entry->d_name;
    if (name.ends_with(blackbox::kSuffix)) paths.push_back(formatted("{}/{}", path, name));
  }
  if (paths.empty()) return Error{formatted("No blackbox files in {}; a clean stop removes them", path)};
  return paths;
}

SamplingSettings settings_of(const Info& info) {
  SamplingSettings settings;
  settings.narrowing = info.narrowing;
  for (const EventInfo& event : info.events) {
    settings.events.push_back(event.metric);
    settings.intervals[static_cast<size_t>(event.metric)] = event.interval;
  }
  return settings;
}

// Reads one generation into the profile: the journal, then what the rings hold beyond it.
class Replay {
 public:
  Replay(const Descriptor& file, const Box& box, const record::Store& store, Profile& profile,
         Symbols& symbols)
      : file_(file),
        box_(box),
        store_(store),
        profile_(profile),
        decoder_(store, profile, symbols, box.header.version == 1 ? nullptr : &reweigher_) {}

  // Samples and damaged records, those of sessions that ran beside this one too.
  uint64_t found() const { return found_; }

  // Returns whether the journal had overwritten its oldest part.
  bool run(const Pin& pin) {
    const uint64_t journal = Blackbox::kStoreOffset + box_.header.shape.bytes();
    std::array halves{journal, journal + box_.header.half_bytes};
    const auto first_sequence = [&](uint64_t half) {
      return block_at(half).value_or(BlockHeader{}).sequence;
    };
    const bool wrapped = first_sequence(journal) > 1;
    std::ranges::sort(halves, {}, first_sequence);
    for (const uint64_t half : halves) read_half(pin, half);
    for (size_t i = 0; i < box_.header.shape.ring_count; ++i) {
      const record::Ring ring = store_.ring(pin, i);
      ring.read(pin, std::max(ring.consumed(pin), journaled_[i]), [&](auto bytes) { decode(pin, bytes); });
    }
    if (StreamReader outline(std::move(outline_)); !outline.peek(1).empty())
      (void)read_jfr(profile_, outline, true);
    return wrapped;
  }

  // After the run. Nothing if the session went on without this file.
  std::optional<Ending> ending() const {
    using enum Ending::Cause;
    constexpr std::array kCauses = {kUnknown, kDied, kCrashed, kExited};  // By Pulse::State.
    const auto pulse = file_.read_as<blackbox::Pulse>(blackbox::kPulseOffset);
    if (!pulse || static_cast<size_t>(pulse->state) >= kCauses.size()) return std::nullopt;
    return Ending{kCauses[static_cast<size_t>(pulse->state)],
                  box_.info.wall_time_of({.time = std::max(pulse->time, last_time_)}), box_.info.pid};
  }

  // After the run.
  std::set<uint32_t> threads() const {
    std::set<uint32_t> threads = threads_;
    for (const Metric snapshot : {Metric::kLive, Metric::kLeak}) {
      profile_.for_each_sample(
          snapshot, [&](const Sample& thing) { threads.insert(profile_.threads()[thing.thread].os_id); });
    }
    return threads;
  }

 private:
  std::optional<BlockHeader> block_at(uint64_t offset) const {
    const auto block = file_.read_as<BlockHeader>(offset);
    const bool valid = block && block->sequence != 0 && block->check == block->expected_check() &&
                       std::max(block->stored_bytes, block->record_bytes) <= kLargestBlock;
    return valid ? block : std::nullopt;
  }

  void read_half(const Pin& pin, uint64_t start) {
    uint64_t sequence = 0;
    for (uint64_t offset = start; offset - start < box_.header.half_bytes;) {
      const std::optional<BlockHeader> block = block_at(offset);
      if (!block || (sequence != 0 && block->sequence != sequence + 1)) return;
      sequence = block->sequence;
      const std::string stored = file_.read_at(offset + sizeof *block, block->stored_bytes);
      offset += sizeof *block + block->stored_bytes;
      std::optional<std::string> records = Gzip::decompress(stored, block->record_bytes);
      if (!records) continue;
      if (block->ring == blackbox::kOutline) {
        outline_ = *std::move(records);
        continue;
      }
      if (block->ring == blackbox::kJvmEvents) {
        read_jvm_events(*records);
        continue;
      }
      if (block->ring < journaled_.size()) journaled_[block->ring] = block->position;
      decode_all(pin, std::as_bytes(std::span(*records)));
    }
  }

  void read_jvm_events(std::string_view bytes) {
    for (JvmEvent event; bytes.size() >= sizeof event; bytes.remove_prefix(sizeof event)) {
      std::memcpy(static_cast<void*>(&event), bytes.data(), sizeof event);
      event.time = profile_.info().sample_time_at(box_.info.wall_time_of({.time = event.time}));
      if (event.kind <= JvmEvent::Kind::kHeapAfterPause) profile_.jvm_log().push_back(event);
    }
  }

  void decode_all(const Pin& pin, std::span<const std::byte> records) {
    record::RecordHeader header;
    while (records.size() >= sizeof header) {
      std::memcpy(&header, records.data(), sizeof header);
      if (header.size < sizeof header || header.size > records.size()) return;
      decode(pin, records.first(header.size));
      records = records.subspan(header.size);
    }
  }

  void decode(const Pin& pin, std::span<const std::byte> bytes) {
    const Decoded decoded = decoder_.decode(pin, bytes, false);
    profile_.quality().lose(record::Loss::kDamagedRecord, decoded.lost);
    found_ += decoded.lost + sample_in(bytes).value_or(record::SampleRecord{}).count;
    if (!decoded.sample) return;
    // Each boot has its own monotonic clock, so times go by way of the wall clock.
    Sample sample = *decoded.sample;
    last_time_ = std::max(last_time_, sample.time);
    threads_.insert(profile_.threads()[sample.thread].os_id);
    const uint64_t wall = box_.info.wall_time_of(sample);
    profile_.info().merge({.start_wall_ns = wall});
    sample.time = profile_.info().sample_time_at(wall);
    profile_.add(sample);
  }

  const Descriptor& file_;
  const Box& box_;
  const record::Store& store_;
  Profile& profile_;
  Reweigher reweigher_{settings_of(box_.info)};
  Decoder decoder_;
  uint64_t found_ = 0;
  uint64_t last_time_ = 0;
  std::set<uint32_t> threads_;
  std::string outline_;
  std::array<uint64_t, record::StoreShape::kMostRings> journaled_{};
};

// Adds the store's counters, and returns how many attempted samples are neither lost nor among the `found`.
uint64_t add_counters(Quality& quality, const record::Counters& counters, uint64_t found) {
  uint64_t known = found;
  for (size_t i = 0; i < quality.lost.size(); ++i) {
    quality.lost[i] += counters.lost[i];
    known += counters.lost[i];
  }
  const uint64_t attempted = std::max<uint64_t>(counters.attempted, known);
  quality.lose(record::Loss::kUnrecovered, attempted - known);
  quality.attempted = quality.recorded + quality.lost_total();
  return attempted - known;
}

Status recover_box(Profile& profile, const Box& box, Symbols& symbols, Notes& notes) {
  const Descriptor file = open_box(box.path);
  Budget budget(SIZE_MAX);
  Mapper mapper(budget);
  const Result<Mapping> copy = mapper.map(box.header.shape.bytes());
  if (!copy) return copy.error();
  if (!file.read_at(Blackbox::kStoreOffset, copy->bytes())) return Error{"Could not read " + box.path};
  const bool being_written = file.locked_by_another();
  if (being_written) {
    notes.push_back(box.path + " is still being written; its newest samples may be missing or unnamed.");
  }
  const record::Store store(box.header.shape, copy->bytes());
  const auto epochs = std::make_unique<Epochs>();
  const Pin pin = epochs->owner_pin();
  Quality& quality = profile.quality();
  profile.info().merge(box.info);
  if (box.info.narrowing.any()) quality.note(box.info.narrowing.note());
  Replay replay(file, box, store, profile, symbols);
  const bool wrapped = replay.run(pin);
  if (const std::optional<Ending> ending = being_written ? std::nullopt : replay.ending()) {
    profile.info().merge({.start_wall_ns = ending->wall_ns, .ending = ending});
    profile.info().owners.add(ending->pid, replay.threads(), ending->wall_ns);
  }
  const uint64_t missing = add_counters(quality, store.counters(pin), replay.found());
  if (missing > 0) {
    notes.push_back(formatted(
        "{} lacks {}: {}", box.path, counted(missing, "sample"),
        wrapped ? "the journal reached its limit and overwrote the oldest."
                : "still being taken when the process died, or left out by a full or damaged disk."));
  }
  return Ok{};
}

}  // namespace

Result<Notes> recover_into(Profile& profile, const std::string& path) {
  const Result<std::vector<std::string>> paths = list_boxes(path);
  if (!paths) return paths.error();
  Notes notes;
  std::vector<Box> boxes;
  for (const std::string& one : *paths) {
    if (const Result<Box> box = read_header(one)) {
      boxes.push_back(*box);
    } else {
      notes.push_back(box.error().message);
    }
  }
  if (boxes.empty()) return Error{notes.front()};
  std::ranges::sort(boxes, {},
                    [](const Box& box) { return std::tuple(box.info.start_wall_ns, box.header.created_ns); });
  if (std::ranges::any_of(boxes, [&](const Box& box) { return box.info.pid != boxes[0].info.pid; })) {
    notes.push_back(
        path + " holds the files of several processes, which were merged. Name one file to get it alone.");
  }

  Symbols this_boot(Symbols::Source::kDeadProcess);
  Symbols earlier_boot(Symbols::Source::kEarlierBoot);
  for (const Box& box : boxes) {
    Symbols& symbols = box.header.boot_id == blackbox::this_boot_id() ? this_boot : earlier_boot;
    if (const Status read = recover_box(profile, box, symbols, notes); !read)
      notes.push_back(read.error().message);
  }
  for (std::string& note : notes) profile.quality().note(note = printable(note));
  return notes;
}

}  // namespace belay::profile
