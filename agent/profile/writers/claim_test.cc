#include "agent/profile/writers/claim.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include "agent/profile/test_support.h"
#include "agent/profile/writers/jfr/growing_file.h"

namespace belay::profile::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

class ClaimTest : public testing::Test {
 protected:
  bool is_unfinished(const std::string& bytes) const {
    return is_unfinished_recording(Descriptor(directory.write("f", bytes), O_RDONLY));
  }
  static Claim claim(const std::string& path, const ClaimRules& rules = {}) {
    return *claim_file(AT_FDCWD, path, rules);
  }

  Directory directory;
};

TEST_F(ClaimTest, EveryInstantOfAStreamButItsLastIsUnfinished) {
  const std::vector<Instant> instants = every_instant_of_a_stream();
  for (size_t i = 0; i < instants.size(); ++i) {
    EXPECT_EQ(is_unfinished(instants[i].bytes), instants[i].bytes != instants.back().bytes) << i;
  }
  const std::string finished = instants.back().bytes;
  EXPECT_TRUE(is_unfinished(finished.substr(0, finished.size() - 1)));
  EXPECT_FALSE(is_unfinished("a;b 1\n"));
}

TEST_F(ClaimTest, AClosedFileIsFinishedWhereverItEnds) {
  for (size_t size = 3850; size < 4050; ++size) {
    jfr::GrowingFile growing;
    growing.start_chunk({}, std::string(size, '\0'));
    growing.close();
    const Descriptor file(directory.write("f", ""), O_RDWR);
    ASSERT_TRUE(apply_writes(file.get(), growing.take_writes(), "f"));
    EXPECT_FALSE(is_unfinished_recording(file)) << size;
  }
}

TEST_F(ClaimTest, ANewcomerGoesBesideAFileInUseAndOverwritesNothingThere) {
  const std::string path = directory.write("my.app.pb.gz", "first");
  const std::string bystander = directory.write("my.app.1.pb.gz", "bystander");
  const Claim first = claim(path);
  const Claim second = claim(path);
  EXPECT_EQ(first.name, path);
  EXPECT_THAT(second.name, EndsWith("/my.app.2.pb.gz"));
  EXPECT_THAT(second.notes, ElementsAre(HasSubstr("is in use")));
  EXPECT_EQ(contents_of(path) + contents_of(bystander), "firstbystander");
  mark_unused(first.file.get());
  EXPECT_EQ(claim(path).name, path);
  EXPECT_THAT(claim(path, {.replaces = false}).name, EndsWith("/my.app.3.pb.gz"));
}

TEST_F(ClaimTest, AnUnfinishedRecordingIsMovedAsideUnlessItIsRefused) {
  const std::string crashed = every_instant_of_a_stream().front().bytes;
  const std::string path = directory.write("recording", crashed);
  EXPECT_EQ(
      claim_file(AT_FDCWD, path, {.vet = [](const struct stat&) { return Error{"no"}; }}).error().message,
      "no");
  EXPECT_EQ(contents_of(path), crashed);
  EXPECT_EQ(claim(path).name, path);
  EXPECT_EQ(contents_of(path), "");
  EXPECT_EQ(contents_of(path + ".unfinished"), crashed);
}

}  // namespace
}  // namespace belay::profile::test
