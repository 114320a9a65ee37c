#include "agent/profile/readers/input.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/profile/encoding/gzip.h"
#include "agent/profile/readers/readers.h"
#include "agent/profile/recordings.h"
#include "agent/profile/test_support.h"
#include "agent/profile/writers/diff/diff.h"
#include "agent/profile/writers/jfr/stream.h"
#include "agent/profile/writers/protobuf/message.h"

namespace belay::profile::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class InputTest : public testing::Test {
 protected:
  Result<Notes> read_more(std::string_view bytes) { return read_into(profile, directory.write("in", bytes)); }
  Result<Notes> read(std::string_view bytes) {
    profile = Profile();
    return read_more(bytes);
  }
  std::string collapsed() const { return written(profile, {.format = Format::kCollapsed}); }

  Directory directory;
  Profile profile;
};

TEST_F(InputTest, CollapsedStacksComeBackUnchanged) {
  const std::string text =
      "[main tid=1];a/B.c_[j];a/B.d(Lx/Y|)V:7_[i];libc.so.6;JVM::run;itable stub;sys_read_[k] 3\n"
      "a.B.\xf0\x9f\x98\x80;byte[]_[i] 9000000000\n";
  EXPECT_THAT(*read(text), IsEmpty());
  EXPECT_EQ(collapsed(), text);
  EXPECT_THAT(written(profile, {.format = Format::kCollapsed, .simple = true}),
              HasSubstr(";B.c_[j];B.d(Lx/Y|)V:7_[i];libc.so.6;"));
}

TEST_F(InputTest, CollapsedStacksReadTheSameHoweverTheyWereSaved) {
  for (const char* text : {"a;b 1\r\na;c d 2\r\n", "\uFEFFa;b 1\na;c d 2", "\n a;b\t1 \n\n\na;c d  2\n\n",
                           "a;b 1\ra;c d 2\r", "a;b 1\na;c d 1\na;z 0\na;c d 1\n"}) {
    EXPECT_THAT(*read(text), IsEmpty()) << text;
    EXPECT_EQ(collapsed(), "a;b 1\na;c d 2\n");
  }
}

// A recording with so many live objects, each larger than the interval by far.
std::string live_recording(uint32_t pid, uint64_t from_second, uint64_t to_second, uint64_t objects) {
  Profile recording;
  recording.info() = example_info();
  recording.info().pid = pid;
  recording.info().start_wall_ns += from_second * 1000 * kMillisecond;
  recording.info().duration_ns = ((to_second - from_second) * 1000 * kMillisecond) + kMillisecond;
  const Sample object{.event = record::Event::kLive,
                      .stack = stack_of(recording, {"a/B.c"}),
                      .time = kStart + 1,
                      .weight = 1 << 20,
                      .detail = 1 << 20};
  for (uint64_t i = 0; i < objects; ++i) recording.add(object);
  return written(recording, {.format = Format::kJfr});
}

TEST_F(InputTest, OnlyTheLastLiveObjectsOfEachProcessCount) {
  const std::vector<std::pair<std::vector<std::string>, uint64_t>> cases = {
      {{live_recording(1, 0, 10, 5), live_recording(1, 10, 20, 7), live_recording(1, 30, 31, 3)}, 3},
      {{live_recording(1, 0, 10, 5) + live_recording(1, 10, 20, 7)}, 7},
      {{live_recording(1, 0, 10, 5), live_recording(1, 0, 20, 7)}, 7},
      {{live_recording(1, 0, 10, 5), live_recording(1, 10, 20, 0)}, 0},
      {{live_recording(1, 0, 10, 5), live_recording(2, 10, 20, 7), live_recording(1, 10, 20, 3)}, 10},
      {{live_recording(1, 0, 10, 5), live_recording(1, 3, 13, 7)}, 12},
      {{live_recording(1, 0, 10, 5), "a;b 100\n", live_recording(1, 10, 20, 7)}, 107},
  };
  for (auto [files, objects] : cases) {
    std::ranges::sort(files);
    for (bool more = true; more; more = std::ranges::next_permutation(files).found) {
      profile = Profile();
      for (const std::string& file : files)
        ASSERT_TRUE(read_into(profile, directory.write("in", file), Metric::kLive));
      EXPECT_EQ(profile.totals(Metric::kLive).count, objects);
    }
  }
}

TEST_F(InputTest, ARecordingThatIsStillOpenReplacesNoLiveObjects) {
  Profile open;
  open.info() = example_info();
  open.info().start_wall_ns += 10'000 * kMillisecond;
  std::string bytes;
  for (const FileWrite& write : JfrStream(open, {}).flush(kStart + (1000 * kMillisecond))) {
    bytes.resize(std::max<size_t>(bytes.size(), write.offset + write.bytes.size()));
    bytes.replace(write.offset, write.bytes.size(), write.bytes);
  }
  ASSERT_TRUE(read(live_recording(open.info().pid, 0, 10, 5)));
  ASSERT_TRUE(read_more(bytes));
  EXPECT_EQ(profile.totals(Metric::kLive).count, 5);
  EXPECT_THAT(profile.quality().notes, ElementsAre(HasSubstr("never closed")));
}

TEST_F(InputTest, SaysWhichCollapsedLinesItSkipped) {
  EXPECT_THAT(*read("a 1\nb\nc -1\nd 1,5\ne 2\nf nan\n"),
              ElementsAre(HasSubstr("skipped 4 lines without a stack and a count, from line 2")));
  EXPECT_EQ(collapsed(), "a 1\ne 2\n");
  EXPECT_THAT(*read("caf\xe9 1\n"), ElementsAre(HasSubstr("not UTF-8")));
}

TEST_F(InputTest, CollapsedCountsKeepTheirProportionsWhateverTheirFractions) {
  EXPECT_THAT(*read("a 12.0\nb 1e3\n"), IsEmpty());
  EXPECT_EQ(collapsed(), "a 12\nb 1000\n");
  EXPECT_THAT(*read("a 0.25\nb 1.5\n"), ElementsAre(HasSubstr("multiplied by 100")));
  EXPECT_EQ(collapsed(), "a 25\nb 150\n");
  EXPECT_THAT(*read("a 70000.333333\nb 9.75\n"), ElementsAre(HasSubstr("rounded")));
  EXPECT_EQ(collapsed(), "a 70000\nb 10\n");
}

TEST_F(InputTest, OfTwoColumnsTheSecondIsReadButAFrameCanEndInANumber) {
  EXPECT_THAT(*read("a;b 10 20\na;c 7 0\na;d e 0 3\n"), ElementsAre(HasSubstr("two counts")));
  EXPECT_EQ(collapsed(), "a;b 20\na;d e 3\n");
  EXPECT_THAT(*read("a;worker 1 20\na;c 7\n"), IsEmpty());
  EXPECT_EQ(collapsed(), "a;worker 1 20\na;c 7\n");
}

TEST_F(InputTest, CollapsedStacksCanBeUtf16) {
  for (const std::string_view bytes : {std::string_view("\xff\xfe\x3d\xd8\x00\xde \0"
                                                        "7\0\r\0\n\0",
                                                        14),
                                       std::string_view("\xfe\xff\xd8\x3d\xde\x00\0 \0"
                                                        "7",
                                                        10)}) {
    EXPECT_THAT(*read(bytes), IsEmpty());
    EXPECT_EQ(collapsed(), "\U0001F600 7\n");
  }
}

TEST_F(InputTest, UnpacksEachKindOfCompressedFile) {
  const auto packed = [](const std::string& name) { return contents_of(BELAY_TESTDATA "/packed/" + name); };
  for (const std::string& bytes :
       {Gzip().compress("a;b 1\na;c") + Gzip().compress(" d 2\n"), packed("one.zip"), packed("gzipped.zip"),
        packed("stacks.lz4"), packed("stacks.xz"), packed("stacks.zst")}) {
    EXPECT_THAT(*read(bytes), IsEmpty());
    EXPECT_EQ(collapsed(), "a;b 1\na;c d 2\n");
  }
  EXPECT_THAT(read(packed("two.zip")).error().message, HasSubstr("more than one file"));
  EXPECT_THAT(read(Gzip().compress(packed("gzipped.zip"))).error().message, HasSubstr("more than twice"));
}

TEST_F(InputTest, AFolderCountsARecordingAndItsCompressedCopyOnce) {
  const std::string jfr = written(example(), {.format = Format::kJfr});
  directory.write("a.jfr.gz", Gzip().compress(jfr));
  for (const size_t warnings : {0U, 1U}) {
    Recordings recordings({});
    ASSERT_TRUE(recordings.add(directory.path()));
    EXPECT_EQ(recordings.read({}, {})->totals(Metric::kCpu).count, 100);
    EXPECT_EQ(recordings.take_warnings().size(), warnings);
    directory.write("a.jfr", jfr);
  }
}

TEST_F(InputTest, AnEmptyFileIsAnErrorUnlessAnotherCanBeRead) {
  Recordings recordings({});
  ASSERT_TRUE(recordings.add(directory.write("idle", "")));
  EXPECT_THAT(recordings.read({}, {}).error().message, HasSubstr("idle: it is empty"));
  ASSERT_TRUE(recordings.add(directory.write("busy", "a 3\n")));
  EXPECT_THAT(written(*recordings.read({}, {}), {}),
              testing::AllOf(HasSubstr("3 samples"), HasSubstr("idle: it is empty")));
}

TEST_F(InputTest, ACompressedFileThatIsCutShortGivesItsWholeLines) {
  std::string text;
  for (int i = 0; i < 20'000; ++i) text += formatted("a;{:x} 1000000\n", i * 7919);
  const std::string whole = Gzip().compress(text);
  EXPECT_THAT(*read(whole.substr(0, whole.size() / 2)), ElementsAre(HasSubstr("gzip data is cut short")));
  EXPECT_GT(collapsed().size(), text.size() / 4);
  EXPECT_TRUE(text.starts_with(collapsed()));
}

TEST_F(InputTest, RefusesWhatExpandsPastTheLimit) {
  const std::string member = Gzip().compress(std::string(4 << 20, 'x'));
  std::string bomb;
  for (int i = 0; i < 100; ++i) bomb += member;
  EXPECT_THAT(read(Gzip().compress(bomb)).error().message,
              HasSubstr("more than the limit: 64 MB and 200 times"));

  std::string large;
  for (int i = 0; i < 20; ++i) large += Gzip().compress(std::string(1 << 20, ' ') + "a 1\n");
  EXPECT_THAT(*read(large), IsEmpty());
  EXPECT_EQ(collapsed(), "a 20\n");

  // Each sample of a few bytes has a label of 100 KB.
  const std::vector<uint64_t> one = {1};
  Message pprof;
  pprof.child(1, Message().number(1, 1).number(2, 2));
  for (const std::string& text : std::vector<std::string>{"", "samples", "count", std::string(100'000, 'x')})
    pprof.text(6, text);
  for (int i = 0; i < 1000; ++i)
    pprof.child(2, Message().numbers(2, one).child(3, Message().number(1, 1).number(2, 3)));
  EXPECT_THAT(read(pprof.bytes()).error().message, HasSubstr("expand to more than the limit"));
}

// As Go's runtime writes one: the tables are not numbered from one, and a location has its inlined calls.
TEST_F(InputTest, ReadsAnotherProgramsPprofOrNamesItsTypes) {
  const auto pprof = [](const char* type, uint64_t value) {
    const std::vector<uint64_t> values = {value};
    Message out;
    out.child(11, Message().number(1, 1).number(2, 2))
        .number(12, 10)
        .child(1, Message().number(1, 1).number(2, 2));
    out.child(2, Message().number(1, 70).number(1, 71).numbers(2, values));
    out.child(4, Message().number(1, 70).child(4, Message().number(1, 9)).child(4, Message().number(1, 8)));
    out.child(4, Message().number(1, 71).number(3, 0xabc));
    out.child(5, Message().number(1, 8).number(2, 3)).child(5, Message().number(1, 9).number(2, 4));
    for (const char* text : {"", type, "milliseconds", "example.org/x.Outer", "main.main.func1"})
      out.text(6, text);
    return out.bytes();
  };
  EXPECT_THAT(*read(pprof("cpu", 30)), IsEmpty());
  EXPECT_EQ(collapsed(), "0xabc;example.org/x.Outer;main.main.func1 3\n");
  EXPECT_EQ(profile.totals(Metric::kCpu).weight, 30 * kMillisecond);
  EXPECT_THAT(read(pprof("gpu", 30)).error().message, HasSubstr("does not read: gpu/milliseconds"));
  EXPECT_THAT(read(pprof("cpu", ~uint64_t{0})).error().message, HasSubstr("negative"));
}

TEST_F(InputTest, NamesTheCauseOfEachRefusal) {
  StringSink comparison;
  const Profile both = example();
  ASSERT_TRUE(write_diff({both, both}, {.format = Format::kFlameGraph}, {}, comparison));
  const std::string otlp = written(example(), {.format = Format::kOtlp});
  const std::string pprof = written(example(), {.format = Format::kPprof});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"just some words\n", "not JFR, pprof, OTLP, a report of Belay's or collapsed stacks"},
      {"", "it is empty"},
      {" \r\n", "it is empty"},
      {"\x1f\x8b", "gzip data is cut short"},
      {"<!DOCTYPE html>\n<p>Error 404", "web page"},
      {comparison.take(), "comparison"},
      {otlp + otlp, "joined together"},
      {pprof + pprof, "a value of each type"},
      {"a 9223372036854775807\nb 1\n", "line 2: the counts add up to more than the limit"},
      {"a 99999999999999999999\n", "more than the limit"},
      {std::string(kMostFramesRead, ';') + " 1\n", "limit of 65536 frames"},
      {std::string(kLongestLineRead + 1, 'x'), "limit of 16 MB"},
      {std::string("FLR\0\0\2", 6), "ends within the JFR header"}};
  for (const auto& [bytes, cause] : cases) EXPECT_THAT(read(bytes).error().message, HasSubstr(cause));
  EXPECT_THAT(read_into(profile, directory.path()).error().message, HasSubstr("Is a directory"));
  EXPECT_THAT(read_into(profile, directory.path() + "/none").error().message, HasSubstr("No such file"));
}

TEST_F(InputTest, CountsTooLargeForJfrAreRefusedBeforeWriting) {
  ASSERT_TRUE(read("a 9000000000\n"));
  StringSink sink;
  EXPECT_THAT(write_profile(profile, {.format = Format::kJfr}, sink).error().message, HasSubstr("limit"));
  EXPECT_EQ(sink.take(), "");
}

TEST_F(InputTest, JfrKeepsEverySampleAndTheQualityStatement) {
  for (Profile (*make)() : {example, hostile_example}) {
    Profile original = make();
    original.quality().attempted = original.quality().recorded + original.quality().lost_total();
    EXPECT_THAT(*read(written(original, {.format = Format::kJfr})), IsEmpty());
    EXPECT_EQ(listing(profile), listing(original));
    EXPECT_EQ(written(profile, {.format = Format::kJson}), written(original, {.format = Format::kJson}));
  }
}

TEST_F(InputTest, JfrWithGrafanasFieldsKeepsTheSame) {
  ASSERT_TRUE(read(written(example(), {.format = Format::kJfr, .jfr_context = true})));
  EXPECT_EQ(listing(profile), listing(example()));
}

TEST_F(InputTest, JfrKeepsNativeKernelAndBrokenFrames) {
  const std::string text = "[break_native];read;JVM::run;a/B.c_[1];sys_read_[k] 2\n";
  ASSERT_TRUE(read(text));
  ASSERT_TRUE(read(written(profile, {.format = Format::kJfr})));
  EXPECT_EQ(written(profile, {.format = Format::kCollapsed, .ann = true}), text);
}

TEST_F(InputTest, MergesFilesAndConcatenatedChunks) {
  Profile earlier = example();
  earlier.info().start_wall_ns -= 2000 * kMillisecond;
  const std::string later = written(example(), {.format = Format::kJfr});
  ASSERT_TRUE(read(later + later));
  ASSERT_TRUE(read_more(written(earlier, {.format = Format::kJfr})));
  ASSERT_TRUE(read_more("a/App.main;a/App.hash 5\n"));
  EXPECT_EQ(profile.totals(Metric::kCpu).count, 305);
  EXPECT_EQ(profile.info().duration_ns, 3000 * kMillisecond);
  EXPECT_EQ(profile.quality().lost_total(), 9);
  EXPECT_THAT(listing(profile), testing::IsSupersetOf({listing(earlier)[0], listing(example())[0]}));
}

TEST_F(InputTest, AJfrFileCutAnywhereGivesOnlyTrueSamplesAndSaysSo) {
  const std::vector<std::string> all = listing(example());
  const std::string whole = written(example(), {.format = Format::kJfr});
  // The batch of wall samples is two events, and the first lacks one sample.
  Profile possible = example();
  Sample most;
  possible.for_each_sample(Metric::kWall, [&](const Sample& batch) { most = batch; });
  most.time += 50 * kMillisecond;
  most.weight = --most.count * 50 * kMillisecond;
  possible.add(most);
  const std::vector<std::string> true_samples = listing(possible);
  size_t saved = 0;
  for (size_t size = 4; size < whole.size(); size += 7) {
    const Result<Notes> notes = read(whole.substr(0, size));
    if (!notes) continue;
    EXPECT_THAT(*notes, testing::Contains(HasSubstr("cut short"))) << size;
    const std::vector<std::string> found = listing(profile);
    EXPECT_TRUE(std::ranges::includes(true_samples, found)) << size;
    EXPECT_GE(found.size(), std::exchange(saved, found.size()));
  }
  EXPECT_EQ(saved, all.size() - 1);
}

TEST_F(InputTest, DamageInOneChunkSparesTheNext) {
  const std::string chunk = written(example(), {.format = Format::kJfr});
  for (size_t at = 4; at < chunk.size(); at += 13) {
    std::string damaged = chunk;
    damaged.replace(at, 3, at % 2 == 0 ? "\xff\xff\x7f" : "\x01\x02\x03");
    ASSERT_TRUE(read(damaged + chunk)) << at;
    EXPECT_GE(profile.totals(Metric::kCpu).count, 100) << at;
  }
  EXPECT_THAT(*read(chunk + "garbage" + chunk), ElementsAre(HasSubstr("skipped 7 bytes")));
  EXPECT_EQ(profile.totals(Metric::kCpu).count, 200);
}

}  // namespace
}  // namespace belay::profile::test
