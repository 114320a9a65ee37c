#include "agent/resident/image.h"

#include <linux/memfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "safety/platform/machine.h"
#include "safety/platform/sanitizer.h"

extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) own_elf_header asm("__ehdr_start");

namespace belay::resident {
namespace {

using machine::page_start;

// One page that stays mapped from the file. The loader knows a library by its inode too, so that number must
// not be freed for another file to reuse.
alignas(machine::kLargestPageSize) constexpr std::array<char, machine::kLargestPageSize> kFilePage{};

void* pointer_to(uintptr_t address) { return reinterpret_cast<void*>(address); }

struct Pages {
  uintptr_t begin;
  uintptr_t end;

  size_t size() const { return end - begin; }
};

Pages file_pages(const Image& image, const ElfW(Phdr) & segment) {
  const uintptr_t begin = image.bias + segment.p_vaddr;
  return {page_start(begin), page_start(begin + segment.p_filesz + machine::page_size() - 1)};
}

template <typename Visit>
void for_each_constant_range(const Image& image, Visit visit) {
  const auto kept = reinterpret_cast<uintptr_t>(&kFilePage);
  for (const auto& segment : image.segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    const int protection = PROT_READ | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    const Pages all = file_pages(image, segment);
    for (const Pages part : {Pages{all.begin, std::min(all.end, kept)},
                             Pages{std::max(all.begin, kept + kFilePage.size()), all.end}}) {
      if (part.begin < part.end) visit(part, protection);
    }
  }
}

// A failed mmap or mremap over live code may leave a hole, so pages are made elsewhere and then moved in.
void move_into(Pages place, void* made) {
  if (made == MAP_FAILED) return;
  if (mremap(made, place.size(), place.size(), MREMAP_MAYMOVE | MREMAP_FIXED, place.begin) == MAP_FAILED) {
    munmap(made, place.size());
  }
}

void copy_constants(const Image& image) {
  const auto memory = static_cast<int>(syscall(SYS_memfd_create, "libbelay.so", MFD_CLOEXEC));
  if (memory < 0) return;
  for_each_constant_range(image, [&](Pages pages, int protection) {
    const auto offset = static_cast<off_t>(pages.begin - image.bias);
    if (pwrite(memory, pointer_to(pages.begin), pages.size(), offset) == static_cast<ssize_t>(pages.size())) {
      move_into(pages, mmap(nullptr, pages.size(), protection, MAP_SHARED, memory, offset));
    }
  });
  close(memory);
}

// With an old size of zero, mremap maps the same shared pages again.
void share_constants(const Image& image, uintptr_t twin) {
  for_each_constant_range(image, [&](Pages pages, int /*protection*/) {
    move_into(pages, mremap(pointer_to(pages.begin - image.bias + twin), 0, pages.size(), MREMAP_MAYMOVE));
  });
}

// Truncating a file discards even the pages that were copied on write.
void copy_variables(const Image& image) {
  for (const auto& segment : image.segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    const Pages pages = file_pages(image, segment);
    void* copy = mmap(nullptr, pages.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy != MAP_FAILED) std::memcpy(copy, pointer_to(pages.begin), pages.size());
    move_into(pages, copy);
  }
  for (const auto& segment : image.segments) {
    if (segment.p_type != PT_GNU_RELRO) continue;
    const uintptr_t begin = image.bias + segment.p_vaddr;
    mprotect(pointer_to(page_start(begin)), page_start(begin + segment.p_memsz) - page_start(begin),
             PROT_READ);
  }
}

}  // namespace

Image Image::own() {
  const auto header = reinterpret_cast<uintptr_t>(&own_elf_header);
  return {header,
          {reinterpret_cast<const ElfW(Phdr)*>(header + own_elf_header.e_phoff), own_elf_header.e_phnum}};
}

std::string_view Image::note(NoteKind kind) const {
  for (const auto& notes : segments) {
    const auto maps_notes = [&](const ElfW(Phdr) & load) {
      return load.p_type == PT_LOAD && (load.p_flags & PF_R) != 0 && load.p_vaddr <= notes.p_vaddr &&
             notes.p_vaddr + notes.p_filesz <= load.p_vaddr + load.p_filesz;
    };
    if (notes.p_type != PT_NOTE || notes.p_align != 4 || !std::ranges::any_of(segments, maps_notes)) continue;
    const std::string_view bytes(reinterpret_cast<const char*>(bias + notes.p_vaddr), notes.p_filesz);
    if (const std::string_view found = find_note(bytes, notes.p_align, kind); !found.empty()) return found;
  }
  return {};
}

BuildName own_build_name() {
  constexpr size_t kBytesShown = 6;
  uint64_t id = 0;
  for (const char byte : Image::own().note(kBuildIdNote).substr(0, kBytesShown))
    id = (id << 8) | static_cast<uint8_t>(byte);
  BuildName name{};
  (void)std::snprintf(name.data(), name.size(), "%s (%012lx)", BELAY_VERSION, id);
  return name;
}

void detach_from_file(uintptr_t twin) {
  if constexpr (sanitizer::kEnabled) return;  // A sanitizer names frames by the file.
  const Image image = Image::own();
  if (twin != 0) {
    share_constants(image, twin);
  } else {
    copy_constants(image);
  }
  copy_variables(image);
}

void release_touched_code(uintptr_t bias) {
  const Image image = Image::own();
  uintptr_t end = 0;
  for_each_constant_range(image, [&](Pages pages, int /*protection*/) { end = pages.end; });
  // One call, and the last: each page touched after it brings its fifteen neighbours back too.
  madvise(pointer_to(bias), end - image.bias, MADV_DONTNEED);
}

}  // namespace belay::resident
