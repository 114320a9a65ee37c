#include "agent/profile/blackbox/blackbox.h"
#include "agent/plumbing/words.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <optional>

#include "agent/plumbing/cut_witness.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"

namespace belay::profile {
namespace {

constexpr std::string_view kRandomPart = "XXXXXX";
constexpr size_t kPlaceOffset = Blackbox::kStoreOffset - sizeof(uint64_t);
static_assert(blackbox::kPulseOffset + sizeof(blackbox::Pulse) == kPlaceOffset);

// As records, the names of the profile's latest threads.
std::string thread_records(const Profile& profile) {
  constexpr size_t kMostThreads = 16384;
  constexpr size_t kLongestName = 1024;
  const size_t count = profile.threads().size();
  std::string records;
  for (size_t id = count > kMostThreads ? count - kMostThreads : 1; id < count; ++id) {
    const Thread& thread = profile.threads()[id];
    const std::string_view name = profile.strings()[thread.name].substr(0, kLongestName);
    const size_t size = (sizeof(record::ThreadRecord) + name.size() + 7) & ~size_t{7};
    const record::ThreadRecord record{.header = {static_cast<uint32_t>(size), record::RecordType::kThread,
                                                 static_cast<uint16_t>(name.size())},
                                      .java_id = thread.java_id,
                                      .thread = thread.os_id};
    records.append(bytes_of(record)).append(name).append(size - sizeof record - name.size(), '\0');
  }
  return records;
}

}  // namespace

Status Blackbox::write_block(uint32_t ring, uint64_t position, size_t record_bytes, std::string_view stored) {
  blackbox::BlockHeader head{.sequence = sequence_,
                             .position = position,
                             .ring = ring,
                             .stored_bytes = static_cast<uint32_t>(stored.size()),
                             .record_bytes = static_cast<uint32_t>(record_bytes)};
  head.check = head.expected_check();
  const std::string block = std::string(bytes_of(head)).append(stored);
  if (used_ + block.size() > header_.half_bytes)
    return Error{"The journal's limit is too small for " + path_};
  const uint64_t offset = mapped_bytes() + (half_ * header_.half_bytes) + used_;
  std::optional<CutWitness> last_block;
  if (offset + block.size() >= least_size_)
    last_block.emplace(file_, std::min(offset, least_size_), sizeof head);
  Status written =
      write_at(file_.get(), offset, block) ? Status(Ok{}) : system_error("Could not write", path_);
  grew_back_ = grew_back_ || (last_block && last_block->saw_a_cut());
  if (!written) return written;
  used_ += block.size();
  least_size_ = std::max(least_size_, offset + block.size());
  ++sequence_;
  return Ok{};
}

Result<std::unique_ptr<Blackbox>> Blackbox::create(const std::string& directory, const Info& info,
                                                   const record::StoreShape& shape, uint64_t journal_bytes) {
  std::unique_ptr<Blackbox> box(new Blackbox());
  // The C library picks the random part, and opens with O_EXCL and mode 0600, which follows no link.
  box->path_ = formatted("{}/belay-{}-{}{}", directory, info.pid, kRandomPart, blackbox::kSuffix);
  box->file_ =
      Descriptor(mkostemps(box->path_.data(), static_cast<int>(blackbox::kSuffix.size()), O_CLOEXEC));
  if (!box->file_) return system_error("Could not create a blackbox file in", directory);
  // Tells recovery and sweeps that the process lives. Where it fails, so does a sweep's.
  flock(box->descriptor(), LOCK_EX | LOCK_NB);
  if (struct statvfs disk{}; fstatvfs(box->descriptor(), &disk) == 0)
    journal_bytes = std::min(journal_bytes, journal_within(disk.f_blocks * disk.f_frsize));

  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  box->header_ = {.magic = blackbox::kMagic,
                  .version = blackbox::kVersion,
                  .shape = shape,
                  .half_bytes = journal_bytes / 2,
                  .created_ns = static_cast<uint64_t>(now.count()),
                  .boot_id = blackbox::this_boot_id()};
  std::string head = std::string(bytes_of(box->header_)) + blackbox::encode_info(info);
  if (const auto status = box->file_.status()) {
    head.resize(kPlaceOffset);
    head += bytes_of(Folder(directory).place_of(base_name(box->path_), *status));
  }
  const size_t size = box->least_size_ = box->mapped_bytes();
  // The header comes first, so that a JVM that is killed here leaves nothing large that no sweep knows.
  if (write_at(box->descriptor(), 0, head)) {
    // Without its blocks, a store into the mapping would raise SIGBUS on a full disk.
    do {
      errno = posix_fallocate(box->descriptor(), 0, static_cast<off_t>(size));
    } while (errno == EINTR);
    // An empty block, since the store's last bytes could witness no cut.
    if (errno == 0 && box->write_block(blackbox::kNoRing, 0, 0, box->gzip_->compress(""))) return box;
  }
  const Error error = system_error(formatted("Could not allocate {} for", readable_size(size)), box->path_);
  unlink(box->path_.c_str());
  return error;
}

uint64_t Blackbox::journal_within(uint64_t bytes) {
  constexpr uint64_t kLeast = uint64_t{4} << 20;
  return bytes == 0 ? kDefaultJournalBytes : std::clamp(bytes / 4, kLeast, kDefaultJournalBytes);
}

bool Blackbox::is_as_created(const Folder& folder, const std::string& name, const struct stat& status) {
  if (!name.starts_with("belay-") || !name.ends_with(blackbox::kSuffix)) return false;
  const Descriptor file(folder.path_of(name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  const auto header = file.read_as<blackbox::FileHeader>(0);
  const auto place = file.read_as<uint64_t>(kPlaceOffset);
  if (!header || !place || header->magic != blackbox::kMagic) return false;
  if (*place != 0) return *place == folder.place_of(name, status);
  const auto info = blackbox::decode_info(file.read_at(sizeof *header, kPlaceOffset - sizeof *header));
  if (!info) return false;
  const std::string start = formatted("belay-{}-", info->pid);
  return name.starts_with(start) &&
         name.size() == start.size() + kRandomPart.size() + blackbox::kSuffix.size();
}

// A read that fails says nothing either way.
bool Blackbox::intact() const {
  const auto status = file_.status();
  if (grew_back_ || (status && static_cast<uint64_t>(status->st_size) < least_size_)) return false;
  const std::string header = file_.read_at(0, sizeof header_);
  return header.empty() || header == bytes_of(header_);
}

bool Blackbox::has_name() const {
  const auto status = file_.status();
  return !status || status->st_nlink > 0;
}

void Blackbox::remove() {
  if (file_.is_at(AT_FDCWD, path_)) unlink(path_.c_str());
}

void Blackbox::append(std::span<const std::byte> record) {
  records_.append(reinterpret_cast<const char*>(record.data()), record.size());
}

Status Blackbox::commit(size_t ring, uint64_t position, const Profile& profile) {
  const std::string records = std::exchange(records_, {});
  return records.empty() ? Ok{} : journal(static_cast<uint32_t>(ring), position, records, profile);
}

void Blackbox::pulse(blackbox::Pulse pulse) const {
  (void)write_at(file_.get(), blackbox::kPulseOffset, bytes_of(pulse));
}

Status Blackbox::journal(uint32_t ring, uint64_t position, std::string_view records, const Profile& profile) {
  const std::string stored = gzip_->compress(records);
  if (used_ > 0 && used_ + sizeof(blackbox::BlockHeader) + stored.size() > header_.half_bytes) {
    half_ ^= 1;
    used_ = 0;
    half_has_names_ = false;
  }
  if (!half_has_names_) {
    const std::string names = thread_records(profile);
    Status written = write_block(blackbox::kNoRing, 0, names.size(), gzip_->compress(names));
    if (!written) return written;
    half_has_names_ = true;
  }
  return write_block(ring, position, records.size(), stored);
}

}  // namespace belay::profile
