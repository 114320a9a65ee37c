// Preloaded, this makes four kinds of folder misbehave, with no need to mount anything. A file in one named
// "full-disk" cannot grow past 128 KB. A write to a file in one named "stalled-disk" never returns once the
// file has 16 KB. No file in one named "shared-disk" can grow while that folder has a file named "FULL".
// Listing a folder named "stalled-listing" never returns.
//
// A file named "shared-disk.cut", beside that folder, is used up by the next write that would make a file in
// the folder grow. Just before that write the file loses its second half, as if to another program.

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

namespace {

constexpr off_t kCapacity = 128 << 10;
constexpr off_t kStallsAt = 16 << 10;

// Cuts `size` down to what fits at `offset`. False, with errno set, if nothing does.
bool admit(int descriptor, off_t offset, size_t& size) {
  if (offset < 0) return true;  // Not a file.
  std::array<char, 32> link{};
  std::array<char, 1024> path{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
  if (readlink(link.data(), path.data(), path.size() - 1) < 0) return true;
  while (offset >= kStallsAt && std::strstr(path.data(), "/stalled-disk/") != nullptr) pause();
  off_t capacity = kCapacity;
  if (char* shared = std::strstr(path.data(), "/shared-disk/")) {
    struct stat status{};
    if (fstat(descriptor, &status) != 0) return true;
    std::snprintf(shared, path.end() - shared, "/shared-disk.cut");
    if (offset >= status.st_size && unlink(path.data()) == 0 &&
        ftruncate(descriptor, status.st_size / 2) != 0)
      return false;
    std::snprintf(shared, path.end() - shared, "/shared-disk/FULL");
    if (access(path.data(), F_OK) != 0) return true;
    capacity = status.st_size;
  } else if (std::strstr(path.data(), "/full-disk/") == nullptr) {
    return true;
  }
  if (offset >= capacity) {
    errno = ENOSPC;
    return false;
  }
  size = std::min<size_t>(size, capacity - offset);
  return true;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.
extern "C" {

ssize_t write(int descriptor, const void* bytes, size_t size) {
  if (!admit(descriptor, lseek(descriptor, 0, SEEK_CUR), size)) return -1;
  return syscall(SYS_write, descriptor, bytes, size);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  if (!admit(descriptor, offset, size)) return -1;
  return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
}

ssize_t pwrite64(int descriptor, const void* bytes, size_t size, off_t offset) {
  return pwrite(descriptor, bytes, size, offset);
}

DIR* opendir(const char* path) {
  while (std::strstr(path, "/stalled-listing/") != nullptr) pause();
  const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  return folder < 0 ? nullptr : fdopendir(folder);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
