#include "agent/profile/symbols/elf_names.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "safety/safe_access.h"

namespace belay::profile {

ElfNames::ElfNames(const File& file, uint64_t offset, uint64_t size) {
  constexpr uint64_t kLeastMapped = 64 << 10;
  constexpr uint64_t kMostCopied = 16 << 20;
  const auto status = file.status();
  const uint64_t file_size = status ? status->st_size : 0;
  const uint64_t slack = offset % getpagesize();
  // Other tools take a mapping of a file's first page for a loaded library.
  if (size >= kLeastMapped && offset > slack && offset <= file_size && size <= file_size - offset) {
    void* pages = mmap(nullptr, slack + size, PROT_READ, MAP_PRIVATE, file.descriptor(),
                       static_cast<off_t>(offset - slack));
    if (pages != MAP_FAILED) {
      bytes_ = {static_cast<const char*>(pages) + slack,
                [=](const char* /*bytes*/) { munmap(pages, slack + size); }};
      size_ = size;
      return;
    }
  }
  const auto copy = std::make_shared<std::string>(file.read_at(offset, std::min(size, kMostCopied)));
  bytes_ = {copy, copy->data()};
  size_ = copy->size();
}

std::string ElfNames::at(uint32_t offset) const {
  constexpr size_t kLongestName = 4096;
  if (offset >= size_) return {};
  for (const size_t most : {size_t{256}, kLongestName}) {
    std::string text(std::min(most, size_ - offset), '\0');
    if (!SafeAccess::copy(Address::of(bytes_.get() + offset), text.data(), text.size())) break;
    // A version follows an @.
    const size_t end = text.find_first_of(std::string_view("\0@", 2));
    if (end != std::string::npos || text.size() == kLongestName) return text.substr(0, end);
  }
  return {};
}

}  // namespace belay::profile
