#include "agent/control/output/open_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "agent/plumbing/cut_witness.h"
#include "agent/plumbing/deadline.h"
#include "agent/profile/writers/claim.h"
#include "safety/platform/machine.h"

namespace belay::control {
namespace {

constexpr uint64_t kRoomToGoOn = 256 << 10;
// Shells and daemons take low numbers without asking. From 64 on, the kernel stalls to grow its table.
constexpr int kLeastDescriptor = 48;

bool in_shared_directory(const std::string& path) {
  struct stat directory{};
  const std::string parent = path.substr(0, path.rfind('/') + 1) + ".";
  return stat(parent.c_str(), &directory) == 0 && (directory.st_mode & S_IWOTH) != 0;
}

// Where anyone can write, a link or a file under this name may have been planted.
Status refuse_planted(const struct stat& status) {
  if (S_ISLNK(status.st_mode)) return Error{"it is a link in a folder that anyone can write to"};
  if ((status.st_uid == geteuid() || status.st_uid == 0) && status.st_nlink <= 1) return Ok{};
  return Error{"it is another user's, or has a second name, in a folder that anyone can write to"};
}

// Through /dev/stdout we would overwrite what the application has printed.
std::optional<int> standard_stream_at(const struct stat& status) {
  for (const int standard : {STDOUT_FILENO, STDERR_FILENO}) {
    if (file_id(standard) == FileId::of(status)) return standard;
  }
  return std::nullopt;
}

// It is the target that may be moved aside, and the link must go on leading to the recording.
std::string behind_link(const std::string& path) {
  struct stat named{};
  std::array<char, PATH_MAX> target{};
  const bool is_link = lstat(path.c_str(), &named) == 0 && S_ISLNK(named.st_mode);
  return is_link && realpath(path.c_str(), target.data()) != nullptr ? target.data() : path;
}

Result<Descriptor> open_for_appending(const std::string& path, const profile::ClaimRules& rules) {
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | rules.open_flags;
  Descriptor file(::open(path.c_str(), flags, rules.mode));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0)
    return Error{errno == ENXIO ? "nothing reads from it" : error_text(errno)};
  if (Status trusted = rules.vet(status); !trusted) return trusted.error();
  return file;
}

}  // namespace

Status OpenFile::open(std::string path, std::optional<FileId> unless) {
  facts_.name = std::move(path);
  if (!unless || file_id(facts_.name) != unless) return open_by_name();
  facts_.id = unless;
  return Ok{};
}

Status OpenFile::open_by_name() {
  const std::string& path = facts_.name;
  const auto refuse = [&](const Error& why) {
    return Error{formatted("Could not open output file {}: {}", path, why.message)};
  };
  profile::ClaimRules rules{.replaces = mode_ == Mode::kReplace};
  struct stat named{};
  if (in_shared_directory(path)) {
    rules.open_flags = O_NOFOLLOW;
    rules.vet = refuse_planted;
    if (lstat(path.c_str(), &named) == 0) {
      if (Status trusted = refuse_planted(named); !trusted) return refuse(trusted.error());
    }
  }
  const bool is_stream =
      stat(path.c_str(), &named) == 0 && (!S_ISREG(named.st_mode) || standard_stream_at(named));
  if (is_stream || mode_ == Mode::kAppend) {
    auto file = open_for_appending(path, rules);
    return file ? take(*std::move(file)) : refuse(file.error());
  }
  const std::string target = rules.open_flags == 0 ? behind_link(path) : path;
  auto claim = profile::claim_file(AT_FDCWD, target, rules);
  if (!claim) return refuse(claim.error());
  through_link_ = through_link_ || target != path;
  mark_.reset();
  facts_.name = claim->name;
  notes_.insert(notes_.end(), claim->notes.begin(), claim->notes.end());
  created_ = claim->created;
  written_ = false;
  return take(Descriptor(claim->file.release()));
}

Status OpenFile::adopt(Descriptor descriptor) {
  Status taken = take(std::move(descriptor));
  can_open_ = facts_.rewritable && is_at_its_name();
  return taken;
}

Status OpenFile::take(Descriptor opened) {
  if (!opened) return error(error_text(errno));
  descriptor_ = std::move(opened);
  const struct stat found = status();
  const std::optional<int> standard = S_ISREG(found.st_mode) ? standard_stream_at(found) : std::nullopt;
  if (standard) descriptor_ = Descriptor(fcntl(*standard, F_DUPFD_CLOEXEC, 0));
  if (Descriptor apart(fcntl(descriptor_.get(), F_DUPFD_CLOEXEC, kLeastDescriptor)); apart)
    descriptor_ = std::move(apart);
  facts_.rewritable = S_ISREG(found.st_mode) && !standard && mode_ != Mode::kAppend;
  facts_.can_try_again = facts_.rewritable;
  facts_.id = FileId::of(found);
  if (created_) facts_.creator = found.st_uid;
  had_name_ = found.st_nlink > 0;
  return Ok{};
}

// A program may close every descriptor, and get our number for a file of its own.
bool OpenFile::disown_if_closed() {
  if (!descriptor_ || file_id(descriptor_.get()) == facts_.id) return false;
  descriptor_.release();
  if (mode_ != Mode::kAppend) mode_ = is_at_its_name() ? Mode::kReplace : Mode::kNew;
  facts_.id.reset();
  forget_contents();
  facts_.can_try_again = can_open_;
  return true;
}

Status OpenFile::secure() {
  disown_if_closed();
  if (descriptor_ && facts_.rewritable) {
    const std::optional<struct stat> before = std::exchange(released_, std::nullopt);
    const bool is_free = !before || profile::mark_in_use(descriptor_.get());
    const bool untouched = !before || is_unchanged(status(), *before);
    if (was_deleted() || !is_free || !untouched) {
      if (!before) {
        notes_.push_back(facts_.name + " was deleted or replaced, so it is made anew");
        ++losses_;
      }
      drop_descriptor();
    }
  }
  if (descriptor_) return Ok{};
  return can_open_ ? open_by_name()
                   : error("it was deleted or replaced, and the JVM cannot reach its folder");
}

// What has the name now is someone else's, and the inode's number may go to any file.
void OpenFile::drop_descriptor() {
  profile::mark_unused(descriptor_.get());
  descriptor_.close();
  facts_.id.reset();
  forget_contents();
  facts_.can_try_again = can_open_;
  mode_ = Mode::kNew;
}

// By writing, since a quota or a size limit shows in no other way. The free space is asked first, so that the
// last of it is not taken from the application in vain.
Status OpenFile::try_growing(uint64_t bytes) {
  struct statvfs disk{};
  if (fstatvfs(descriptor_.get(), &disk) == 0 && disk.f_blocks != 0 && disk.f_bfree * disk.f_frsize < bytes) {
    return error(error_text(ENOSPC));
  }
  const off_t size = status().st_size;
  if (size == 0) return Ok{};  // There is nothing to protect.
  const CutWitness last_page(descriptor_, size, machine::kSmallestPageSize);
  const std::string zeros(std::min<uint64_t>(bytes, 64 << 10), '\0');
  int failure = 0;
  for (uint64_t done = 0; done < bytes && failure == 0; done += zeros.size()) {
    if (!write_at(descriptor_.get(), size + done, std::string_view(zeros).substr(0, bytes - done)))
      failure = errno;
    on_progress_();
  }
  if (ftruncate(descriptor_.get(), size) != 0 && failure == 0) failure = errno;
  if (last_page.saw_a_cut()) forget_contents();
  return failure == 0 ? Status(Ok{}) : error(error_text(failure));
}

Status OpenFile::check_room() {
  if (Status secured = secure(); !secured) return secured;
  return try_growing((facts_.can_go_on ? 0 : status().st_size) + kRoomToGoOn);
}

Status OpenFile::make_way_for(uint64_t bytes) {
  if (Status secured = secure(); !secured || !facts_.rewritable) return secured;
  written_ = false;
  if (Status fits = try_growing(bytes); !fits) return fits;
  forget_contents();
  size_ = 0;
  const int file = descriptor_.get();
  return ftruncate(file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0 ? Status(Ok{}) : error(error_text(errno));
}

Status OpenFile::clear() {
  Status cleared = make_way_for(std::min<uint64_t>(status().st_size, kRoomToGoOn));
  facts_.can_go_on = static_cast<bool>(cleared);
  return cleared;
}

Status OpenFile::replace(const Spool& contents) {
  uint64_t size = contents.size();
  if (size == 0 && contents.deferred() && facts_.rewritable && status().st_size != 0) {
    (void)contents.read([&](std::string_view bytes) -> Status {
      size += bytes.size();
      on_progress_();
      return Ok{};
    });
  }
  if (Status cleared = make_way_for(size); !cleared) return cleared;
  Status written = contents.read([&](std::string_view bytes) { return write(bytes); });
  written_ = static_cast<bool>(written);
  if (!written && facts_.rewritable && ftruncate(descriptor_.get(), 0) != 0) {
    return Error{written.error().message + "; it has a part of the profile"};
  }
  return written;
}

Status OpenFile::append(std::string_view text) {
  if (Status secured = disown_if_closed() ? secure() : Ok{}; !secured) return secured;
  if (facts_.rewritable) lseek(descriptor_.get(), 0, SEEK_END);
  Status written = write(text);
  written_ = static_cast<bool>(written);
  return written;
}

void OpenFile::queue(std::vector<profile::FileWrite> writes, uint64_t samples) {
  if (!facts_.can_go_on || writes.empty()) return;
  const uint64_t before = queued_.empty() ? facts_.samples_on_disk : queued_.back().second;
  for (profile::FileWrite& write : writes) queued_.emplace_back(std::move(write), before);
  queued_.back().second = samples;
}

Status OpenFile::patch() {
  const auto lost = [&](const char* how) {
    forget_contents();
    return error(formatted("something else has {} it", how));
  };
  written_ = false;
  if (disown_if_closed()) return lost("closed");
  if (!facts_.can_go_on || !has_our_size()) return lost("truncated or overwritten");
  Status applied = Ok{};
  for (; !queued_.empty(); queued_.pop_front()) {
    const auto& [write, samples] = queued_.front();
    std::optional<CutWitness> last_page;
    if (write.cuts() || write.end() >= size_) {
      last_page.emplace(descriptor_, std::min(write.offset, size_), machine::kSmallestPageSize);
      if (!has_our_size()) return lost("truncated or overwritten");
    }
    applied = profile::apply_writes(descriptor_.get(), {&write, 1}, facts_.name);
    if (last_page && last_page->saw_a_cut()) return lost("truncated");
    if (!applied) break;
    size_ = write.cuts() ? write.offset : std::max(size_, write.end());
    facts_.samples_on_disk = samples;
  }
  if (!has_our_size()) return lost("truncated or overwritten");
  if (was_deleted()) {
    drop_descriptor();
    return lost("deleted or replaced");
  }
  written_ = static_cast<bool>(applied);
  return applied;
}

void OpenFile::forget_contents() {
  facts_.samples_on_disk = 0;
  facts_.can_go_on = false;
  queued_.clear();
}

// A file that was there before is not the loop's until it is written over, and a link's target never is.
void OpenFile::update_mark() {
  disown_if_closed();
  if (!of_a_loop_ || !descriptor_ || !facts_.rewritable || through_link_ || released_) return;
  if (!created_ && !written_) return;
  if (!mark_) mark_.emplace(facts_.name);
  mark_->update(descriptor_);
}

void OpenFile::release(bool failed) {
  disown_if_closed();
  if (!descriptor_ || !facts_.rewritable || released_) return;
  released_ = status();
  if (created_ && !written_ && released_->st_size == 0 && is_at_its_name()) unlink(facts_.name.c_str());
  if (!failed || !of_a_loop_) profile::mark_unused(descriptor_.get());
}

Status OpenFile::write(std::string_view bytes) {
  constexpr std::chrono::seconds kReaderGone{60};
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_.get(), bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
      on_progress_();
    } else if (errno == EAGAIN) {
      if (!wait_until_ready(descriptor_.get(), POLLOUT, after(kReaderGone))) {
        return error(error_text(ETIMEDOUT));
      }
    } else if (errno != EINTR) {
      return error(error_text(errno));
    }
  }
  return Ok{};
}

}  // namespace belay::control
