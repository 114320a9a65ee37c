#include "agent/plumbing/descriptor.h"

#include <sys/file.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "agent/plumbing/deadline.h"
#include "agent/plumbing/formatted.h"
#include "safety/platform/libc.h"

namespace belay {
namespace {

ssize_t read_uninterrupted(int descriptor, char* to, size_t most) {
  for (;;) {
    if (const ssize_t count = read(descriptor, to, most); count >= 0 || errno != EINTR) return count;
  }
}

}  // namespace

std::string error_text(int error) {
  std::array<char, 128> buffer{};
  return libc::describe_error(error, buffer.data(), buffer.size());
}

Error system_error(std::string_view action, std::string_view name) {
  return {formatted("{} {}: {}", action, name, error_text(errno))};
}

std::optional<std::string> read_all(int descriptor) {
  constexpr size_t kLargestFile = size_t{256} << 20;
  std::string content;
  std::array<char, 16384> block;
  while (content.size() <= kLargestFile) {
    const ssize_t count = read_uninterrupted(descriptor, block.data(), block.size());
    if (count <= 0) return count == 0 ? std::optional(std::move(content)) : std::nullopt;
    content.append(block.data(), static_cast<size_t>(count));
  }
  errno = EFBIG;
  return std::nullopt;
}

std::optional<std::string> read_file_at(int folder, const std::string& path) {
  const Descriptor file(path, O_RDONLY, folder);
  return file ? read_all(file.get()) : std::nullopt;
}

std::optional<std::string> read_link_at(int folder, const std::string& path) {
  std::array<char, PATH_MAX> text;
  const ssize_t size = readlinkat(folder, path.c_str(), text.data(), text.size());
  return size < 0 ? std::nullopt : std::optional(std::string(text.data(), static_cast<size_t>(size)));
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      wait_until_ready(descriptor, POLLOUT, Deadline::max());
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool write_at(int descriptor, uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    bytes.remove_prefix(static_cast<size_t>(written));
    offset += static_cast<uint64_t>(written);
  }
  return true;
}

std::string path_through(int descriptor) { return formatted("/proc/self/fd/{}", descriptor); }

std::optional<FileId> file_id(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return std::nullopt;
  return FileId::of(status);
}

std::optional<FileId> file_id(const std::string& name, int folder) {
  struct stat status{};
  if (fstatat(folder, name.c_str(), &status, 0) != 0) return std::nullopt;
  return FileId::of(status);
}

bool is_unchanged(const struct stat& now, const struct stat& then) {
  return FileId::of(now) == FileId::of(then) && now.st_size == then.st_size &&
         now.st_mtim.tv_sec == then.st_mtim.tv_sec && now.st_mtim.tv_nsec == then.st_mtim.tv_nsec;
}

bool is_unchanged(const std::string& name, const struct stat& then) {
  struct stat now{};
  return stat(name.c_str(), &now) == 0 && is_unchanged(now, then);
}

Descriptor::Descriptor(const std::string& path, int flags, int folder)
    : descriptor_(openat(folder, path.c_str(), flags | O_CLOEXEC)) {}

void Descriptor::close() {
  if (descriptor_ >= 0) ::close(release());
}

std::optional<struct stat> Descriptor::status() const {
  struct stat status{};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) return std::nullopt;
  return status;
}

bool Descriptor::locked_by_another() const {
  if (flock(descriptor_, LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  flock(descriptor_, LOCK_UN);
  return false;
}

bool Descriptor::is_at(int folder, const std::string& name) const {
  const std::optional<FileId> own = file_id(descriptor_);
  return own && own == file_id(name, folder);
}

size_t Descriptor::read_some(uint64_t offset, std::span<std::byte> to) const {
  size_t done = 0;
  while (done < to.size()) {
    const ssize_t count = pread(descriptor_, &to[done], to.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    done += static_cast<size_t>(count);
  }
  return done;
}

std::string Descriptor::read_at(uint64_t offset, size_t most) const {
  std::string bytes(most, '\0');
  bytes.resize(read_some(offset, std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

bool Descriptor::read_at(uint64_t offset, std::span<std::byte> to) const {
  return read_some(offset, to) == to.size();
}

constexpr size_t kReadStep = size_t{64} << 10;

bool StreamReader::fill() {
  if (descriptor_ < 0) return false;
  buffer_.erase(0, std::exchange(start_, 0));
  const size_t held = buffer_.size();
  buffer_.resize(held + kReadStep);
  const ssize_t count = read_uninterrupted(descriptor_, &buffer_[held], kReadStep);
  if (count < 0) error_ = errno;
  buffer_.resize(held + static_cast<size_t>(std::max<ssize_t>(count, 0)));
  return count > 0;
}

std::string_view StreamReader::peek(size_t count) {
  // Growing by doubling would copy a large part, and hold it twice meanwhile.
  if (struct stat status{};
      count > buffer_.capacity() && descriptor_ >= 0 && fstat(descriptor_, &status) == 0) {
    buffer_.erase(0, std::exchange(start_, 0));
    buffer_.reserve(std::min(count, static_cast<size_t>(status.st_size)) + (2 * kReadStep));
  }
  while (unread().size() < count && fill()) {
  }
  return unread().substr(0, count);
}

void StreamReader::skip(size_t count) {
  count = std::min(count, unread().size());
  start_ += count;
  position_ += count;
}

std::optional<std::string_view> StreamReader::next_line(size_t most) {
  size_t end = unread().find('\n');
  while (end == std::string_view::npos && unread().size() <= most) {
    const size_t searched = unread().size();
    if (!fill()) break;
    end = unread().find('\n', searched);
  }
  if (unread().empty()) return std::nullopt;
  const std::string_view line = unread().substr(0, std::min(end, most + 1));
  skip(line.size() + (line.size() == end ? 1 : 0));
  return line;
}

}  // namespace belay
