#include "agent/profile/symbols/elf_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "safety/platform/machine.h"
#include "safety/safe_access.h"

namespace belay::profile {
namespace {

std::shared_ptr<const void> unmap_later(Address start, uint64_t size) {
  return {reinterpret_cast<void*>(start.value()), [size](void* pages) { munmap(pages, size); }};
}

}  // namespace

ElfBytes::ElfBytes(Descriptor file) : file_(std::move(file)) {
  if (const auto status = file_.status()) size_ = status->st_size;
}

ElfBytes::ElfBytes(std::string bytes) : size_(bytes.size()) {
  const auto held = std::make_shared<std::string>(std::move(bytes));
  memory_ = Address::of(held->data());
  owner_ = held;
}

// The file raises no fault, but a process that is not dumpable cannot open its own.
ElfBytes ElfBytes::of_own_memory() { return of_memory(Descriptor("/proc/self/mem", O_RDONLY)); }

ElfBytes ElfBytes::of_memory(Descriptor mem) {
  ElfBytes bytes;
  bytes.file_ = std::move(mem);
  bytes.size_ = INT64_MAX;
  return bytes;
}

ElfBytes ElfBytes::of_mapping(Address start, uint64_t size) {
  const int page = machine::page_size();
  ElfBytes bytes(start, size,
                 size > static_cast<uint64_t>(page) ? unmap_later(start + page, size - page) : nullptr);
  bytes.first_page_ = unmap_later(start, page);
  return bytes;
}

bool ElfBytes::read(uint64_t offset, std::span<std::byte> to) const {
  if (!holds(offset, to.size())) return false;
  if (to.empty()) return true;
  if (file_) return file_.read_at(offset, to);
  return SafeAccess::copy(Address(memory_.value() + offset), to.data(), to.size());
}

std::string ElfBytes::text(uint64_t offset, uint64_t size) const {
  std::string bytes(holds(offset, size) ? size : 0, '\0');
  return read(offset, std::as_writable_bytes(std::span(bytes))) ? std::move(bytes) : std::string();
}

std::string ElfBytes::name_at(uint64_t offset) const {
  constexpr uint64_t kLongestName = 4096;
  if (offset >= size_) return {};
  for (const uint64_t most : {uint64_t{256}, kLongestName}) {
    const std::string name = text(offset, std::min(most, size_ - offset));
    // A version follows an @.
    const size_t end = name.find_first_of(std::string_view("\0@", 2));
    if (end != std::string::npos || name.size() == kLongestName) return name.substr(0, end);
  }
  return {};
}

ElfBytes ElfBytes::keep(uint64_t offset, uint64_t size, size_t& room) const {
  constexpr uint64_t kLeastMapped = 64 << 10;
  constexpr uint64_t kMostCopied = 16 << 20;
  if (!holds(offset, size)) return {};
  const uint64_t slack = offset % machine::page_size();
  // Other tools take a mapping of a file's first page for a loaded library.
  if (size >= kLeastMapped && offset > slack) {
    if (first_page_) return {Address(memory_.value() + offset), size, owner_};
    void* pages = file_ ? mmap(nullptr, slack + size, PROT_READ, MAP_PRIVATE, file_.get(),
                               static_cast<off_t>(offset - slack))
                        : MAP_FAILED;
    const Address start = Address::of(pages);
    if (pages != MAP_FAILED) return {Address(start.value() + slack), size, unmap_later(start, slack + size)};
  }
  ElfBytes copy(text(offset, std::min({size, kMostCopied, room})));
  room -= copy.size();
  return copy;
}

}  // namespace belay::profile
