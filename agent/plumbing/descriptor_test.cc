#include "agent/plumbing/descriptor.h"

#include <gmock/gmock.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <thread>

namespace belay {
namespace {

Descriptor file_with(std::string_view bytes) {
  Descriptor file(memfd_create("test", MFD_CLOEXEC));
  EXPECT_TRUE(write_at(file.get(), 0, bytes));
  return file;
}

bool is_open(int descriptor) { return fcntl(descriptor, F_GETFD) >= 0; }

TEST(Descriptor, ClosesWhatItOwnsAndNothingElse) {
  Descriptor kept = file_with("");
  Descriptor moved = file_with("");
  const int replaced = kept.get();
  const int number = moved.get();
  kept = std::move(moved);
  EXPECT_FALSE(is_open(replaced));
  EXPECT_EQ(Descriptor(std::move(kept)).release(), number);
  EXPECT_TRUE(is_open(number));
  EXPECT_TRUE(Descriptor(number));
  EXPECT_FALSE(is_open(number));
}

TEST(Descriptor, OpeningByPathHidesItFromChildrenOrSaysWhyNot) {
  EXPECT_EQ(fcntl(Descriptor("/dev/null", O_RDONLY).get(), F_GETFD), FD_CLOEXEC);
  const Descriptor none("/dev/null/x", O_RDONLY);
  EXPECT_FALSE(none.status());
  EXPECT_EQ(system_error("Could not open", "x").message, "Could not open x: Not a directory");
  EXPECT_FALSE(none);
}

TEST(Descriptor, AReadPastTheEndIsShortOrFails) {
  const Descriptor file = file_with("abcdef");
  EXPECT_EQ(file.read_at(4, 10), "ef");
  EXPECT_EQ(file.read_as<char>(5), 'f');
  EXPECT_EQ(file.read_as<uint32_t>(3), std::nullopt);
}

TEST(Descriptor, AFileIsKnownUnderAnotherNameUntilItIsWritten) {
  const Descriptor file = file_with("a");
  const std::string name = path_through(file.get());
  EXPECT_TRUE(file.is_at(AT_FDCWD, name));
  EXPECT_FALSE(file_with("a").is_at(AT_FDCWD, name));
  EXPECT_FALSE(Descriptor().is_at(AT_FDCWD, "/dev/null/x"));
  const struct stat before = *file.status();
  EXPECT_TRUE(is_unchanged(name, before));
  ASSERT_TRUE(write_at(file.get(), 1, "b"));
  EXPECT_FALSE(is_unchanged(name, before));
}

TEST(Descriptor, FilesAndLinksAreReadWhole) {
  const std::string bytes(100'000, 'x');
  const Descriptor file = file_with(bytes);
  EXPECT_TRUE(read_file_at(AT_FDCWD, path_through(file.get())) == bytes);
  EXPECT_EQ(read_file_at(AT_FDCWD, "/"), std::nullopt);
  EXPECT_EQ(read_link_at(AT_FDCWD, "/proc/self"), std::to_string(getpid()));
  EXPECT_EQ(read_link_at(AT_FDCWD, "/"), std::nullopt);
}

TEST(Descriptor, WritingWaitsForAFullPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const Descriptor from(ends[0]);
  Descriptor to(ends[1]);
  fcntl(to.get(), F_SETFL, O_NONBLOCK);
  const std::string bytes(size_t{8} << 20, 'x');
  std::string received;
  std::thread reader([&] { received = read_all(from.get()).value_or(""); });
  EXPECT_TRUE(write_all(to.get(), bytes));
  to.close();
  reader.join();
  EXPECT_TRUE(received == bytes);
  EXPECT_FALSE(write_all(from.get(), "x"));
}

TEST(StreamReader, LinesCrossItsBufferAndLongOnesAreCut) {
  const std::string wide(100'000, 'x');
  const Descriptor file = file_with(wide + "\n\nabcdef\nlast");
  StreamReader reader(file);
  EXPECT_TRUE(reader.next_line(wide.size()) == wide);
  EXPECT_EQ(reader.next_line(10), "");
  EXPECT_EQ(reader.next_line(3), "abcd");
  EXPECT_EQ(reader.next_line(10), "ef");
  EXPECT_EQ(reader.next_line(10), "last");
  EXPECT_EQ(reader.next_line(10), std::nullopt);
}

TEST(StreamReader, PeekingDoesNotMoveAndAnErrorIsKept) {
  const Descriptor file = file_with("abcdef");
  StreamReader reader(file);
  EXPECT_EQ(reader.peek(2), "ab");
  reader.skip(1);
  EXPECT_EQ(reader.peek(10), "bcdef");
  reader.skip(10);
  EXPECT_EQ(reader.position(), 6);
  EXPECT_EQ(reader.error(), 0);

  const Descriptor folder("/", O_RDONLY);
  StreamReader failing(folder);
  EXPECT_EQ(failing.peek(1), "");
  EXPECT_EQ(failing.error(), EISDIR);
}

}  // namespace
}  // namespace belay
