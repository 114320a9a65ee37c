#include "agent/profile/readers/decoder.h"

#include <gmock/gmock.h>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/formatted.h"
#include "agent/profile/test_support.h"

namespace belay::profile::test {
namespace {

using record::FrameKind;

class DecoderTest : public testing::Test {
 protected:
  Decoded decode(std::string_view bytes) {
    return decoder.decode(recorder.pin(), std::as_bytes(std::span(bytes)));
  }
  std::string collapsed() const {
    return written(profile, {.format = Format::kCollapsed, .threads = true, .ann = true, .lines = true});
  }

  Recorder recorder;
  Profile profile;
  Symbols symbols{Symbols::Source::kEarlierBoot};
  Decoder decoder{recorder.store(), profile, symbols};
};

TEST_F(DecoderTest, ASpanKeepsItsNameAndItsStrandIsMovedByTheOffset) {
  const auto span = [&](uint32_t strand) {
    const record::SampleRecord raw{.header = {.type = record::RecordType::kSampleInContext},
                                   .weight = 5,
                                   .count = 1,
                                   .thread = 7,
                                   .class_id = recorder.entry("GET /a+0x0000000800"),
                                   .event = record::Event::kSpan};
    return formatted("{}{}", bytes_of(raw), bytes_of(record::SampleContext{.strand = strand}));
  };
  const Sample sample = *decode(span(9)).sample;
  EXPECT_EQ(profile.strings()[sample.class_name], "GET /a+0x0000000800");
  EXPECT_EQ(sample.strand, 9);
  Decoder moving(recorder.store(), profile, symbols, nullptr, UINT32_MAX - 8);
  for (const auto& [strand, moved] : {std::pair{9U, 1U}, {0U, 0U}}) {
    const std::string bytes = span(strand);
    EXPECT_EQ(moving.decode(recorder.pin(), std::as_bytes(std::span(bytes))).sample->strand, moved);
  }
}

TEST_F(DecoderTest, ASampleOfManyUnmountedThreadsCoversOnlyItsOwnTime) {
  record::SampleRecord raw{.weight = 3000,
                           .detail = 30,
                           .count = 300,
                           .thread = record::kUnmountedThreads,
                           .event = record::Event::kWall};
  EXPECT_EQ(decode(Recorder::sample(raw, {})).sample->span(), 30);
  raw.event = record::Event::kPark;
  EXPECT_EQ(decode(Recorder::sample(raw, {})).sample->span(), 10);
  EXPECT_THAT(collapsed(), testing::StartsWith("[virtual threads];"));
}

TEST_F(DecoderTest, NamesEveryKindOfFrame) {
  const auto method =
      recorder.method("a/B$$Lambda+0x0000000800", "r\xed\xa0\xbd\xed\xb8\x80", {{9, 30}, {0, 10}, {4, 20}});
  const auto module = recorder.entry(formatted("{}/gone/libx.so", bytes_of(record::ModuleEntry{})));
  const Decoded decoded =
      decode(Recorder::sample({.count = 2,
                               .thread = 7,
                               .class_id = recorder.entry("[I"),
                               .event = record::Event::kAlloc,
                               .live_slot = 5},
                              {record::Frame::kernel(0xffffffff81000000),
                               {FrameKind::kNative, module, 0x1234},
                               {FrameKind::kStub, recorder.entry("itable stub"), 0},
                               {FrameKind::kInlined, method, 8},
                               {FrameKind::kC1, method, 9},
                               {FrameKind::kInterpreted, method, record::kNoBytecodeIndex},
                               record::Frame::broken(record::Break::kTruncated)}));
  EXPECT_EQ(decoded.lost, 0);
  const std::string name = "a/B$$Lambda.0x0000000800.r\xf0\x9f\x98\x80";
  EXPECT_EQ(collapsed(), formatted("[tid=7];[truncated];{}_[0];{}:30_[1];{}:20_[i];itable "
                                   "stub;libx.so+0x1234;[kernel]_[k];int[]_[i] 2\n",
                                   name, name, name));
  EXPECT_EQ(profile.quality().broken[0], 2);
}

TEST_F(DecoderTest, ReadsContextAndFoldsOurOwnFrames) {
  const auto own = recorder.entry(formatted("{}/memfd:libbelay.so", bytes_of(record::ModuleEntry{})));
  const record::Frame recursive(FrameKind::kC2, recorder.method("A", "b"), 0);
  std::string bytes = Recorder::sample(
      {.count = 1}, {{FrameKind::kNative, own, 1}, {FrameKind::kNative, own, 2}, recursive, recursive});
  const record::SampleContext context{1, 2, 3, 4, 5, recorder.entry({"k\0v\0", 4})};
  bytes.insert(sizeof(record::SampleRecord), bytes_of(context));
  bytes[offsetof(record::RecordHeader, type)] = static_cast<char>(record::RecordType::kSampleInContext);
  const Sample sample = decode(bytes).sample.value_or(Sample{});
  EXPECT_EQ(sample.trace, (TraceIds{1, 2, 3, 4, 5}));
  EXPECT_THAT(written(profile, {}), testing::HasSubstr("100.0%          k=v\n"));
  EXPECT_EQ(collapsed(), "A.b_[j];A.b_[j];[belay] 1\n");
}

TEST_F(DecoderTest, ANameReachesBackOnlyToTheThreadsStart) {
  const std::string sample = Recorder::sample({.count = 1, .thread = 7}, {});
  for (const std::string& bytes :
       {sample, Recorder::thread(7, "first", false), Recorder::thread(7, "second", true), sample, sample}) {
    decode(bytes);
  }
  EXPECT_EQ(collapsed(), "[first tid=7];[no_Java_frame] 1\n[second tid=7];[no_Java_frame] 2\n");
}

// A thread whose usual ring is busy puts its start in another, which may be read later.
TEST_F(DecoderTest, AStartThatIsReadLateNamesTheSamplesBeforeIt) {
  const std::string sample = Recorder::sample({.count = 1, .thread = 7}, {});
  for (const std::string& bytes : {sample, Recorder::thread(7, "late", true), sample}) decode(bytes);
  EXPECT_EQ(collapsed(), "[late tid=7];[no_Java_frame] 2\n");
}

TEST_F(DecoderTest, CountsDamagedRecordsAndMarksUnreadableNames) {
  const std::string whole = Recorder::sample(
      {.count = 1, .thread = 7}, {{FrameKind::kC2, 0xfffffff, 0}, {FrameKind::kC2, recorder.entry("x"), 0}});
  for (size_t size = 0; size < whole.size(); ++size) EXPECT_EQ(decode(whole.substr(0, size)).lost, 1) << size;
  EXPECT_EQ(
      decode(Recorder::sample({.count = 1, .event = static_cast<record::Event>(kEvents.size())}, {})).lost,
      1);
  EXPECT_TRUE(decode(whole).sample);
  EXPECT_EQ(collapsed(), "[tid=7];[unknown];[unknown] 1\n");
}

TEST_F(DecoderTest, GenerationsThatReuseAnIdKeepTheirOwnNames) {
  Recorder other;
  const auto id = recorder.method("A", "old");
  ASSERT_EQ(other.method("A", "new"), id);
  const std::string sample = Recorder::sample({.count = 1}, {{FrameKind::kC2, id, 0}});
  decode(sample);
  Decoder(other.store(), profile, symbols).decode(other.pin(), std::as_bytes(std::span(sample)));
  EXPECT_EQ(collapsed(), "A.old_[j] 1\nA.new_[j] 1\n");
}

}  // namespace
}  // namespace belay::profile::test
