#include "agent/plumbing/elf_notes.h"

#include <gtest/gtest.h>

#include <string>

#include "agent/plumbing/descriptor.h"
#include "safety/test_memory.h"

namespace belay {
namespace {

std::string note(const std::string& owner, uint32_t type, const std::string& contents, size_t alignment = 4) {
  const Elf64_Nhdr header{static_cast<uint32_t>(owner.size() + 1), static_cast<uint32_t>(contents.size()),
                          type};
  std::string bytes(bytes_of(header));
  for (const std::string& part : {owner + '\0', contents}) {
    bytes += part;
    bytes.resize((bytes.size() + alignment - 1) / alignment * alignment);
  }
  return bytes;
}

std::string build_id(std::string_view notes, size_t alignment = 4) {
  return std::string(find_note(notes, alignment, kBuildIdNote));
}

TEST(ElfNotes, BothTheOwnerAndTheTypeMustMatch) {
  const std::string others = note("GNU", NT_GNU_ABI_TAG, "type") + note("XYZ", NT_GNU_BUILD_ID, "owner") +
                             note("GNUs", NT_GNU_BUILD_ID, "longer owner");
  EXPECT_EQ(build_id(others), "");
  EXPECT_EQ(build_id(others + note("GNU", NT_GNU_BUILD_ID, "right")), "right");
}

TEST(ElfNotes, PaddingFollowsTheAlignment) {
  for (const size_t alignment : {4, 8}) {
    const std::string notes =
        note("Belay", 1, "abc", alignment) + note("GNU", NT_GNU_BUILD_ID, "id", alignment);
    EXPECT_EQ(find_note(notes, alignment, {"Belay", 1}), "abc");
    EXPECT_EQ(build_id(notes, alignment), "id");
  }
  // A section may leave its alignment unsaid.
  EXPECT_EQ(build_id(note("Belay", 1, "abc") + note("GNU", NT_GNU_BUILD_ID, "id"), 0), "id");
}

TEST(ElfNotes, ANoteThatIsCutShortIsAbsent) {
  const std::string whole = note("GNU", NT_GNU_BUILD_ID, "12345678");
  for (size_t size = 0; size < whole.size(); ++size) EXPECT_EQ(build_id({whole.data(), size}), "") << size;
}

TEST(ElfNotes, HugeSizesEndTheSearch) {
  const std::string id = note("GNU", NT_GNU_BUILD_ID, "id");
  for (const Elf64_Nhdr& header : {Elf64_Nhdr{UINT32_MAX, 0, 0}, Elf64_Nhdr{0, UINT32_MAX, 0}})
    EXPECT_EQ(build_id(std::string(bytes_of(header)) + id), "");
  EXPECT_EQ(build_id(note("GNU", 0, std::string(kMostNoteBytes, 'x')) + id), "");
}

TEST(ElfNotes, AFailedReadIsNotAnAbsentNote) {
  constexpr Address kNotes(0x1000);
  const std::string notes = note("GNU", NT_GNU_ABI_TAG, "type") + note("GNU", NT_GNU_BUILD_ID, "id");
  SnapshotMemory whole;
  whole.put(kNotes, {notes.begin(), notes.end()});
  for (uint64_t read = 0;; ++read) {
    FailingMemory memory(read, whole);
    const auto found = find_note(memory, kNotes, notes.size(), 4, kBuildIdNote);
    ASSERT_EQ(found.has_value(), !memory.failed()) << read;
    if (!found) continue;
    EXPECT_EQ(found->begin, kNotes + static_cast<int64_t>(notes.rfind("id")));
    EXPECT_EQ(found->size(), 2);
    break;
  }
}

}  // namespace
}  // namespace belay
