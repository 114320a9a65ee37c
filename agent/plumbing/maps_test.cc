#include "agent/plumbing/maps.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <filesystem>

namespace belay {
namespace {

std::vector<std::string> paths_in(std::string_view text) {
  const Descriptor file(memfd_create("maps", MFD_CLOEXEC));
  EXPECT_TRUE(write_at(file.get(), 0, text));
  std::vector<std::string> paths;
  const std::vector<FileMapping> mappings = read_file_mappings(file).value();
  for (const FileMapping& mapping : mappings) paths.push_back(mapping.path);
  return paths;
}

TEST(ParseMapping, KeepsTheWholePath) {
  const auto mapping = parse_mapping("7f00-8f00 r-xp 00026000 fe:01 1234       /a  b/lib (1).so (deleted)");
  ASSERT_TRUE(mapping);
  EXPECT_EQ(mapping->path, "/a  b/lib (1).so");
  EXPECT_EQ(mapping->range.end, Address(0x8f00));
  EXPECT_EQ(mapping->offset, 0x26000);
  EXPECT_EQ(mapping->inode, 1234);
  EXPECT_TRUE(mapping->readable && mapping->executable);
}

TEST(ParseMapping, PassesOverAllButFilesAndTheVdso) {
  EXPECT_TRUE(parse_mapping("1-2 r-xp 0 00:00 0 [vdso]"));
  for (const char* line : {"", "1-2 rwxp 0 00:00 0 ", "1-2 r--p 0 00:00 0 [vvar]", "2-1 r-xp 0 0:0 1 /a",
                           "1-2 r 0 0:0 1 /a", "1-2x r-xp 0 0:0 1 /a", "1-2 r-xp"}) {
    EXPECT_FALSE(parse_mapping(line)) << line;
  }
}

TEST(FileMappings, ALaterLineReplacesThoseThatItOverlaps) {
  EXPECT_EQ(paths_in("1-2 r--p 0 0:0 1 /kept\n2-4 r--p 0 0:0 2 /old\n4-5 r--p 0 0:0 2 /older\n"
                     "3-6 r--p 0 0:0 3 /new\n6-7 rw-p 0 0:0 0 [anon:a/b]\n7-8 r--p 0 0:0 4 /last\n"),
            (std::vector<std::string>{"/kept", "/new", "/last"}));
}

TEST(FileMappings, APathMayBeLongerThanOneRead) {
  const std::string path = "/" + std::string(100'000, 'a');
  EXPECT_TRUE(paths_in("1-2 r--p 0 0:0 1 " + path + "\n") == std::vector{path});
}

TEST(FileMappings, AFailedReadIsNotAnEmptyList) {
  EXPECT_FALSE(read_file_mappings(Descriptor()));
  EXPECT_FALSE(read_file_mappings(Descriptor("/", O_RDONLY)));
  EXPECT_EQ(errno, EISDIR);
}

TEST(FileMappings, OurOwnCodeIsInOurOwnProgram) {
  const auto mappings = own_file_mappings();
  ASSERT_TRUE(mappings);
  const auto found = std::ranges::find_if(*mappings, [](const FileMapping& mapping) {
    return mapping.range.contains(Address::of(reinterpret_cast<void*>(&paths_in)));
  });
  ASSERT_NE(found, mappings->end());
  EXPECT_TRUE(found->executable);
  EXPECT_EQ(found->path, std::filesystem::read_symlink("/proc/self/exe"));
}

}  // namespace
}  // namespace belay
