#include "agent/profile/writers/jfr/stream.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "agent/plumbing/descriptor.h"
#include "agent/profile/readers/input.h"
#include "agent/profile/readers/jfr_chunk.h"
#include "agent/profile/test_support.h"
#include "agent/profile/writers/jfr/growing_file.h"

namespace belay::profile::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

// tools_test.cc gives the same files to each JDK.
TEST(JfrStream, AKillAtAnyInstantLeavesAllThatWasFlushed) {
  const Directory directory;
  const std::vector<Instant> instants = every_instant_of_a_stream();
  for (size_t i = 0; i < instants.size(); ++i) {
    Profile profile;
    const Result<Notes> notes = read_into(profile, directory.write("f", instants[i].bytes));
    ASSERT_TRUE(notes) << i << ": " << notes.error().message;
    EXPECT_THAT(*notes, IsEmpty()) << i;
    EXPECT_GE(profile.quality().recorded, instants[i].least) << i;
    EXPECT_LE(profile.quality().recorded, instants[i].most) << i;
  }
}

// Grafana's parser needs that. The JDK's, in tools_test.cc, shows that the checkpoint is complete.
TEST(JfrStream, EachFinishedChunkPointsAtACheckpointThatLeadsToNoOther) {
  const std::string file = every_instant_of_a_stream().back().bytes;
  int chunks = 0;
  std::string_view rest = file;
  while (const auto header = jfr::parse_header(rest)) {
    ByteCursor checkpoint(rest.substr(header->last_checkpoint));
    for (int field = 0; field < 4; ++field) checkpoint.varint();
    EXPECT_EQ(checkpoint.varint(), 0);
    ++chunks;
    rest.remove_prefix(header->size);
  }
  EXPECT_GT(chunks, 2);
}

TEST(JfrStream, TheFirstWriteIsOnePageEvenWithContextFields) {
  EXPECT_EQ(JfrStream(example(), {.context_fields = true}).flush(kStart).front().bytes.size(), 4096);
}

TEST(JfrStream, HeadsAndHeadersNeverCrossAPage) {
  jfr::GrowingFile file;
  for (size_t i = 0; i < 5000; ++i) {
    if (i % 3 == 0) file.start_chunk({}, std::string(100, 'm'));
    file.append(std::string(100 + (i % 61), 'e'));
  }
  for (const auto& [offset, bytes] : file.take_writes()) {
    if (bytes.size() > jfr::kHeaderBytes) continue;
    ASSERT_EQ(offset / 4096, (offset + bytes.size() - 1) / 4096);
  }
}

class JfrStreamTest : public testing::Test {
 protected:
  void add_all() {
    for (const Metric metric : profile.metrics()) {
      profile.for_each_sample(metric, [&](const Sample& sample) { stream.add(sample); });
    }
  }
  Status apply(const std::vector<FileWrite>& writes) const {
    return apply_writes(file.get(), writes, "f.jfr");
  }
  Profile read_back() const {
    Profile copy;
    EXPECT_THAT(*read_into(copy, path), IsEmpty());
    return copy;
  }

  Directory directory;
  std::string path = directory.write("f.jfr", "");
  Descriptor file{path, O_WRONLY};
  Profile profile = example();
  JfrStream stream{profile, {.chunk_ns = 500 * kMillisecond}};
};

TEST_F(JfrStreamTest, AFinishedStreamReadsAsADumpDoes) {
  ASSERT_TRUE(apply(stream.flush(kStart + (600 * kMillisecond))));
  add_all();
  ASSERT_TRUE(apply(stream.finish(kStart + (1000 * kMillisecond))));
  EXPECT_EQ(listing(read_back()), listing(profile));
  EXPECT_EQ(written(read_back(), {}), written(profile, {}));
  EXPECT_LT(contents_of(path).size(), 3 * written(profile, {.format = Format::kJfr}).size());
}

TEST_F(JfrStreamTest, AWriteThatFailsPartWayLeavesAValidFile) {
  add_all();
  ASSERT_TRUE(apply(stream.flush(kStart)));
  for (int i = 0; i < 20; ++i) add_all();
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{contents_of(path).size() + 5000, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Status status = apply(stream.flush(kStart));
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(status.error().message, HasSubstr("f.jfr: File too large"));
  EXPECT_EQ(listing(read_back()), listing(profile));
}

}  // namespace
}  // namespace belay::profile::test
