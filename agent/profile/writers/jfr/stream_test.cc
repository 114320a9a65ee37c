#include "agent/profile/writers/jfr/stream.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <set>

#include "agent/plumbing/descriptor.h"
#include "agent/profile/readers/input.h"
#include "agent/profile/readers/jfr/chunk.h"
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

// A dump is a chunk that does not read as events, as the JDK's do not.
TEST(JfrStream, AKillLeavesAnInsertedChunkWholeOrHidden) {
  const Directory directory;
  Profile other;
  other.info() = example_info();
  other.jvm_log().assign(500, JvmEvent::stop(JvmEvent::Kind::kPause, kStart + 1, 1));
  const std::string chunk = written(other, {.format = Format::kJfr});
  const FilePart inserted{std::make_shared<Descriptor>(directory.write("other", chunk), O_RDONLY), 0,
                          chunk.size()};
  size_t pauses = 0;
  const std::vector<Instant> instants = every_instant_of_a_stream(inserted);
  for (const Instant& instant : instants) {
    Profile profile;
    const Result<Notes> notes = read_into(profile, directory.write("f", instant.bytes));
    ASSERT_TRUE(notes) << notes.error().message;
    ASSERT_THAT(*notes, IsEmpty());
    ASSERT_GE(profile.quality().recorded, instant.least);
    ASSERT_THAT(profile.jvm_log().size(), testing::AnyOf(pauses, pauses + 500));
    pauses = profile.jvm_log().size();
  }
  EXPECT_EQ(pauses, 1000);

  // Mission Control skips all but the first of the chunks that start at one time.
  std::set<uint64_t> starts;
  std::string_view rest = instants.back().bytes;
  while (const auto header = jfr::parse_header(rest)) {
    EXPECT_TRUE(header->start_wall_ns == kStartWall || starts.insert(header->start_wall_ns).second);
    rest.remove_prefix(header->size);
  }
}

// Folders are searched by headers alone.
TEST(JfrStream, ChunksCoverTheFileAndItsPeriod) {
  const std::string file = every_instant_of_a_stream().back().bytes;
  int chunks = 0;
  uint64_t time = kStartWall;
  std::string_view rest = file;
  for (; const auto header = jfr::parse_header(rest); ++chunks) {
    EXPECT_EQ(header->start_wall_ns, time);
    time += header->duration_ns;
    rest.remove_prefix(header->size);
  }
  EXPECT_EQ(time, kStartWall + (6400 * kMillisecond));
  EXPECT_THAT(rest, IsEmpty());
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
  for (const auto& [offset, bytes, times, copied] : file.take_writes()) {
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

  // With the types of frames, but for the callers in an allocation's stack.
  std::vector<std::string> expected_listing() const {
    std::vector<std::string> lines = listing(profile);
    for (std::string& line : lines) {
      if (line.find(" [B ") != std::string::npos) line.erase(line.find("_[j]", line.find("App.main")), 4);
    }
    return lines;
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
  EXPECT_EQ(listing(read_back()), expected_listing());
  EXPECT_EQ(written(read_back(), {}), written(profile, {}));
  // It has two chunks, and each opens with metadata that a dump does without.
  EXPECT_LT(contents_of(path).size(),
            2 * (written(profile, {.format = Format::kJfr}).size() + jfr::opening_metadata_event(0).size()));
}

TEST_F(JfrStreamTest, AWriteThatFailsPartWayLeavesAValidFile) {
  add_all();
  ASSERT_TRUE(apply(stream.flush(kStart)));
  for (int i = 0; i < 40; ++i) add_all();
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{contents_of(path).size() + 5000, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Status status = apply(stream.flush(kStart));
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(status.error().message, HasSubstr("f.jfr: File too large"));
  EXPECT_EQ(listing(read_back()), expected_listing());
}

TEST_F(JfrStreamTest, NewIdsChangeNoByteOfTheFile) {
  const auto record = [&](bool renumbers) {
    profile = example();
    JfrStream own(profile, {});
    for (int round = 1; round <= 4; ++round) {
      for (const Metric metric : profile.metrics())
        profile.for_each_sample(metric, [&](const Sample& sample) { own.add(sample); });
      if (round % 2 == 0) {
        EXPECT_TRUE(apply(own.flush(kStart)));
      }
      if (!renumbers) continue;
      own.forget_ids();
      Profile next;
      next.info() = profile.info();
      next.name_thread(round, 9, "gone", true);
      stack_of(next, {"b/Gone.first", "b/Gone.second"});
      next.merge(profile);
      profile = std::move(next);
    }
    EXPECT_TRUE(apply(own.finish(kStart)));
    return contents_of(path);
  };
  const std::string plain = record(false);
  ASSERT_EQ(ftruncate(file.get(), 0), 0);
  EXPECT_TRUE(record(true) == plain);
}

TEST_F(JfrStreamTest, ALargeCountTakesLittleMemoryAndStillEndsChunks) {
  constexpr uint64_t kCount = 300'001;
  JfrStream own(profile, {.chunk_bytes = 1 << 20});
  const StackId stack = stack_of(profile, {"a/App.main"});
  own.add({.stack = stack, .time = kStart, .count = kCount, .weight = kCount * 10 * kMillisecond});
  own.add({.event = record::Event::kAlloc, .stack = stack, .time = kStart, .count = 5000, .weight = 999'999});
  EXPECT_LT(own.pending_bytes(), 600'000);
  ASSERT_TRUE(apply(own.finish(kStart)));
  EXPECT_LT(jfr::parse_header(contents_of(path))->size, 2 << 20);
  const Profile copy = read_back();
  EXPECT_EQ(copy.totals(Metric::kCpu).count, kCount);
  EXPECT_EQ(copy.totals(Metric::kAlloc).count, 5000);
  EXPECT_EQ(copy.totals(Metric::kAlloc).weight, 999'999);
}

// As at the least memlimit.
TEST_F(JfrStreamTest, EndlessNewStacksAndThreadsTakeNoMoreMemory) {
  constexpr uint64_t kLimit = (10 << 20) / 32;
  constexpr uint32_t kRounds = 60;
  constexpr uint32_t kEach = 500;
  const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const size_t before = heap();
  JfrStream own(profile, {.constant_bytes = kLimit});
  for (uint32_t i = 0; i < kRounds * kEach; ++i) {
    const std::string name = std::to_string(i);
    const ThreadId thread = profile.name_thread(1 + (i / 2), 1, std::to_string(i / 2), false);
    own.add({.stack = stack_of(profile, {"a/App.main", "a/C" + name + ".m" + name}), .thread = thread});
    if (i % kEach != kEach - 1) continue;
    ASSERT_TRUE(apply(own.flush(kStart)));
    own.forget_ids();
    profile = example();
    ASSERT_LT(heap(), before + (kLimit * 5 / 4)) << i;
  }
  ASSERT_TRUE(apply(own.finish(kStart)));
  const Profile copy = read_back();
  uint32_t i = 0;
  copy.for_each_sample(Metric::kCpu, [&](const Sample& sample) {
    const Function& leaf = copy.function_in(copy.stacks()[sample.stack].frame);
    ASSERT_EQ(copy.strings()[leaf.owner], "a/C" + std::to_string(i));
    ASSERT_EQ(copy.strings()[copy.threads()[sample.thread].name], std::to_string(i++ / 2));
  });
  EXPECT_EQ(i, kRounds * kEach);
}

// 2,000 stacks of 50 frames, whose callers are now compiled and now not. A frame needs four bytes at least.
TEST_F(JfrStreamTest, AStackIsWrittenOnceAndItsCommonFramesInFourBytes) {
  JfrStream own(profile, {});
  for (const FrameType type : {FrameType::kInterpreted, FrameType::kInlined}) {
    StackId callers = 0;
    for (int depth = 0; depth < 49; ++depth) {
      Frame frame = profile.frames()[profile.stacks()[stack_of(profile, {"a/App.call:9"})].frame];
      frame.type = type;
      frame.bytecode_index = 300;
      callers = profile.intern(StackNode{callers, profile.intern(frame)});
    }
    for (int i = 0; i < 2000; ++i) {
      const FrameId leaf = profile.stacks()[stack_of(profile, {"a/App.make:" + std::to_string(i)})].frame;
      own.add(
          {.event = record::Event::kAlloc, .stack = profile.intern(StackNode{callers, leaf}), .weight = 8});
    }
    ASSERT_TRUE(apply(own.flush(kStart)));
  }
  ASSERT_TRUE(apply(own.finish(kStart)));
  EXPECT_LT(contents_of(path).size(), (2000 * 50 * 4) + (4000 * 22));
  EXPECT_EQ(read_back().totals(Metric::kAlloc).count, 4000);
}

// From a real JVM, once stopped and once killed. The expected text is what release 0.1.0 reads in them.
TEST(Stored, RecordingsWithChainedConstantsOpenWhole) {
  for (const std::string name : {"v2", "v2-killed"}) {
    const std::string path = BELAY_TESTDATA "/stored/" + name;
    Profile profile;
    EXPECT_THAT(*read_into(profile, path + ".jfr"), IsEmpty());
    std::string all;
    for (const Metric metric : {Metric::kCpu, Metric::kWall, Metric::kAlloc, Metric::kLock})
      all += written(profile, {.format = Format::kCollapsed, .event = metric, .total = true, .lines = true});
    EXPECT_EQ(all, contents_of(path + ".collapsed"));
    EXPECT_EQ(jfr::GrowingFile::has_spare_room({path + ".jfr", O_RDONLY}, contents_of(path + ".jfr").size()),
              name != "v2");
  }
}

}  // namespace
}  // namespace belay::profile::test
