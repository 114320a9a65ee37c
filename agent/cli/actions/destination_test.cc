#include "agent/cli/actions/destination.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>

namespace belay::cli {
namespace {

Console console;

namespace fs = std::filesystem;
using testing::HasSubstr;

class Folder : public testing::Test {
 protected:
  Folder() { fs::create_directories(top + "/a/b"); }
  ~Folder() override { fs::remove_all(top); }

  std::string put(const std::string& name, std::string_view content) const {
    EXPECT_TRUE(Destination::open(top + name)->write(content, console));
    return top + name;
  }
  static std::string content_of(const std::string& path) {
    return read_file_at(AT_FDCWD, path).value_or("absent");
  }
  size_t entries() const { return static_cast<size_t>(std::distance(fs::directory_iterator(top), {})); }

  // As if `top` were a container's root.
  std::string read_inside(std::string_view path) const {
    const Result<FolderEntry> place = locate(Descriptor(open(top.c_str(), O_PATH)).get(), path);
    return place ? read_all(place->open(O_RDONLY).get()).value_or("absent") : place.error().message;
  }

  const std::string top = testing::TempDir() + "belay-test-" + random_name();
};

TEST_F(Folder, NoLinkLeadsOutOfARoot) {
  put("/a/b/file", "inside");
  fs::create_symlink("/a/b", top + "/a/absolute");
  fs::create_symlink("../../../../a/absolute/file", top + "/a/climbing");
  fs::create_symlink("/etc/passwd", top + "/escape");
  fs::create_symlink("loop", top + "/loop");
  EXPECT_EQ(read_inside("/a/absolute/.././b//file"), "inside");
  EXPECT_EQ(read_inside("/a/climbing"), "inside");
  EXPECT_THAT(read_inside("/escape"), HasSubstr("No such file"));
  EXPECT_THAT(read_inside("/loop"), HasSubstr("Too many levels"));
}

TEST_F(Folder, OpeningADestinationChangesNothing) {
  const std::string old = put("/old", "precious");
  EXPECT_TRUE(Destination::open(old));
  EXPECT_TRUE(Destination::open(top + "/new"));
  EXPECT_EQ(content_of(old), "precious");
  EXPECT_EQ(entries(), 2);
}

TEST_F(Folder, WhatCannotBeWrittenIsRefusedWithItsPath) {
  for (const std::string& path :
       {top + "/missing/out", top + "/a", top + "/a/", top + "/" + std::string(300, 'x')}) {
    EXPECT_THAT(Destination::open(path).error().cause, HasSubstr("Could not open output file " + path));
  }
  EXPECT_THAT(Destination::open("/dev/full")->write("x", console).error().cause,
              HasSubstr("/dev/full: No space left"));
}

TEST_F(Folder, AFailedWriteLeavesTheOldFile) {
  const std::string old = put("/old", "precious");
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit small{100, limit.rlim_max};
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Outcome<> written = Destination::open(old)->write(std::string(200, 'x'), console);
  setrlimit(RLIMIT_FSIZE, &limit);
  EXPECT_THAT(written.error().cause, HasSubstr(old + ": File too large"));
  EXPECT_EQ(content_of(old), "precious");
  EXPECT_EQ(entries(), 2);
}

TEST_F(Folder, ReplacingKeepsTheModeAndTheUsersOwnLink) {
  const std::string file = put("/file", "old");
  fs::permissions(file, fs::perms(0640));
  fs::create_symlink("file", top + "/link");
  put("/link", "new");
  EXPECT_EQ(content_of(file), "new");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms(0640));
}

TEST_F(Folder, ANewSharedFileGoesWithARefusedStart) {
  const std::string old = put("/old", "precious");
  for (const std::string& path : {old, top + "/new"}) {
    TemporaryFile created;
    EXPECT_TRUE(Destination::open(path)->share(created, console));
  }
  EXPECT_EQ(content_of(old), "precious");
  EXPECT_EQ(content_of(top + "/new"), "absent");
}

TEST_F(Folder, AnotherUsersEntriesInASharedFolderAreRefused) {
  fs::permissions(top, fs::perms(01777));
  fs::create_symlink(put("/a/victim", "precious"), top + "/to-file");
  fs::create_symlink("a", top + "/to-folder");
  put("/file", "");
  for (const char* name : {"/to-file", "/to-folder", "/file"}) {
    if (lchown((top + name).c_str(), 4321, 4321) != 0)
      GTEST_SKIP() << "needs root, to give files to another user";
  }
  for (const char* name : {"/to-file", "/to-folder/victim", "/file"}) {
    EXPECT_THAT(Destination::open(top + name).error().cause, HasSubstr("in a shared folder")) << name;
  }
}

}  // namespace
}  // namespace belay::cli
