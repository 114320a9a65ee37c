#include "safety/mapping.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "safety/platform/sanitizer.h"

namespace belay {
namespace {

Result<std::byte*> map_pages(size_t size, int flags, int descriptor) {
  void* begin = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (begin == MAP_FAILED) return Error{std::string("mmap failed: ") + std::strerror(errno)};
  // A huge page would have the first sample zero two megabytes inside a signal handler.
  madvise(begin, size, MADV_NOHUGEPAGE);
  return static_cast<std::byte*>(begin);
}

void unmap(std::span<std::byte> bytes) {
  if (bytes.empty()) return;
  sanitizer::unpoison(bytes.data(), bytes.size());
  munmap(bytes.data(), bytes.size());
}

}  // namespace

Mapping::~Mapping() {
  if (!bytes_.empty()) mapper_->release(bytes_);
}

Mapper::~Mapper() {
  for (const auto bytes : quarantine_) unmap(bytes);
}

Result<std::byte*> reserve_for_good(size_t size) {
  return map_pages(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

Result<Mapping> Mapper::map(size_t size, int descriptor) {
  if (!budget_.try_take(size)) return Error{"the memory limit is spent"};
  const auto begin = map_pages(size, descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, descriptor);
  if (!begin) {
    budget_.give_back(size);
    return begin.error();
  }
  return Mapping(*this, {*begin, size});
}

void Mapper::release(std::span<std::byte> bytes) {
  // One call drops the pages and keeps the addresses. If it fails they merely stay readable a while longer.
  (void)mmap(bytes.data(), bytes.size(), PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
             -1, 0);
  sanitizer::poison(bytes.data(), bytes.size());
  budget_.give_back(bytes.size());
  unmap(std::exchange(quarantine_[releases_++ % kQuarantined], bytes));
}

}  // namespace belay
