// Linked into a copy of the command. Once it maps a part of the file that BELAY_CUT names, the file ends a
// page later.

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

extern "C" [[gnu::visibility("default")]] void* mmap(void* at, size_t size, int protection, int flags,
                                                     int file, off_t offset) {
  const long pages = syscall(SYS_mmap, at, size, protection, flags, file, offset);
  const char* path = file >= 0 ? std::getenv("BELAY_CUT") : nullptr;
  struct stat mapped{};
  struct stat named{};
  if (path != nullptr && fstat(file, &mapped) == 0 && stat(path, &named) == 0 &&
      mapped.st_dev == named.st_dev && mapped.st_ino == named.st_ino &&
      truncate(path, offset + getpagesize()) != 0) {
    std::abort();
  }
  return reinterpret_cast<void*>(pages);
}
