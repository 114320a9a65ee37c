#include "agent/profile/blackbox/blackbox.h"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <numeric>

#include "agent/profile/readers/input.h"
#include "agent/profile/test_support.h"

namespace belay::profile::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class BlackboxTest : public testing::Test {
 protected:
  static constexpr uint64_t kJournalBytes = 8192;

  // Each sample's detail is its serial number.
  void take(int count) {
    for (int i = 0; i < count; ++i, ++taken) {
      ++recorder.store().counters(recorder.pin()).attempted;
      recorder.push(
          taken % 2,
          Recorder::sample(
              {.time = kStart + taken, .weight = 10 * kMillisecond, .detail = taken, .count = 1, .thread = 7},
              {{record::FrameKind::kC2, method, 0}}));
    }
  }

  // `between` runs where a kill would find a record in both the journal and its ring.
  Status drain(const std::function<void()>& between = [] {}) {
    Status status = Ok{};
    for (size_t i = 0; i < Recorder::kShape.ring_count; ++i) {
      const record::Ring ring = recorder.store().ring(recorder.pin(), i);
      const auto progress =
          ring.read(recorder.pin(), ring.consumed(recorder.pin()), [&](auto bytes) { box->append(bytes); });
      status = box->commit(i, progress.position, names);
      between();
      ring.consume(recorder.pin(), progress.position);
    }
    return status;
  }

  std::vector<uint64_t> recover(const std::string& path) {
    recovered = Profile();
    const Result<Notes> notes = recover_into(recovered, path);
    EXPECT_TRUE(notes) << notes.error().message;
    const Quality& quality = recovered.quality();
    EXPECT_EQ(quality.attempted, quality.recorded + quality.lost_total());
    std::vector<uint64_t> serials;
    recovered.for_each_sample(Metric::kCpu, [&](const Sample& sample) { serials.push_back(sample.detail); });
    std::ranges::sort(serials);
    return serials;
  }
  std::vector<uint64_t> serials_from(uint64_t first) const {
    std::vector<uint64_t> serials(taken - first);
    std::iota(serials.begin(), serials.end(), first);
    return serials;
  }

  Directory directory;
  std::unique_ptr<Blackbox> box =
      *Blackbox::create(directory.path(), example_info(), Recorder::kShape, kJournalBytes);
  Recorder recorder{box->descriptor(), Blackbox::kStoreOffset};
  Dictionary::Id method = recorder.method("a/App", "main");
  Profile names;
  ThreadId thread = names.name_thread(7, 1, "main", true);
  Profile recovered;
  uint64_t taken = 0;
};

TEST_F(BlackboxTest, GivesEachCommittedSampleOnceAtEveryStep) {
  const auto check = [&] { EXPECT_EQ(recover(directory.path()), serials_from(0)); };
  for (int round = 0; round < 4; ++round) {
    take(101);
    check();
    ASSERT_TRUE(drain(check));
    check();
  }
  EXPECT_EQ(written(recovered, {.format = Format::kCollapsed, .threads = true}),
            "[main tid=7];a/App.main 404\n");
  EXPECT_EQ(quality_lines(recovered.info(), {}), quality_lines(example_info(), {}));
  EXPECT_EQ(recovered.info().start_wall_ns, kStartWall);
  EXPECT_EQ(recovered.info().duration_ns, 403);
}

TEST_F(BlackboxTest, ATornBlockFallsBackOnTheRing) {
  take(20);
  const Directory copies;
  ASSERT_TRUE(drain([&, first = true]() mutable {
    const std::string whole = contents_of(box->path());
    for (size_t size = box->mapped_bytes(); first && size < whole.size(); size += 5) {
      EXPECT_EQ(recover(copies.write("torn.blackbox", whole.substr(0, size))), serials_from(0)) << size;
    }
    first = false;
  }));
}

TEST_F(BlackboxTest, AtItsLimitKeepsTheNewestAndCountsTheRest) {
  for (int round = 0; round < 60; ++round) {
    take(50);
    ASSERT_TRUE(drain());
  }
  const std::vector<uint64_t> serials = recover(directory.path());
  EXPECT_THAT(serials, testing::IsSupersetOf(serials_from(taken - 200)));
  EXPECT_EQ(std::ranges::adjacent_find(serials), serials.end());
  EXPECT_EQ(recovered.quality().lost_total(), taken - serials.size());
  EXPECT_THAT(recovered.quality().notes, Contains(HasSubstr("overwrote the oldest")));
  EXPECT_EQ(recovered.strings()[recovered.threads().back().name], "main");
  EXPECT_LE(contents_of(box->path()).size(), box->mapped_bytes() + kJournalBytes);
}

TEST_F(BlackboxTest, AFullDiskCostsOnlyWhatCouldNotBeWritten) {
  take(10);
  ASSERT_TRUE(drain());
  take(30);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{contents_of(box->path()).size() + 40, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  const Status status = drain();
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(status.error().message, HasSubstr(box->path()));
  take(10);
  ASSERT_TRUE(drain());
  EXPECT_EQ(recover(directory.path()).size(), 20);
  EXPECT_EQ(recovered.quality().lost[static_cast<size_t>(record::Loss::kUnrecovered)], 30);
}

// As when the cut comes after the worker's look and before its write.
TEST_F(BlackboxTest, KnowsOfACutThatItsOwnWriteHasGrownBack) {
  const std::vector<std::byte> record(8);
  for (const int earlier_commits : {0, 1}) {
    for (const int bytes_cut : {20, 100'000}) {
      const auto other = *Blackbox::create(directory.path(), example_info(), Recorder::kShape);
      const auto commit = [&] {
        other->append(record);
        ASSERT_TRUE(other->commit(0, 0, names));
      };
      for (int i = 0; i < earlier_commits; ++i) commit();
      EXPECT_TRUE(other->intact());
      const auto size = static_cast<off_t>(contents_of(other->path()).size());
      ASSERT_EQ(truncate(other->path().c_str(), std::max<off_t>(size - bytes_cut, Blackbox::kStoreOffset)),
                0);
      commit();
      EXPECT_FALSE(other->intact()) << earlier_commits << " " << bytes_cut;
    }
  }
}

TEST_F(BlackboxTest, IsPrivateAndGoneAfterACleanStop) {
  struct stat status{};
  ASSERT_EQ(stat(box->path().c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600);
  box->remove();
  EXPECT_THAT(recover_into(recovered, directory.path()).error().message, HasSubstr("No blackbox files"));
  EXPECT_THAT(Blackbox::create("/no/such", {}, Recorder::kShape).error().message,
              HasSubstr("/no/such: No such file"));
}

TEST_F(BlackboxTest, SkipsFilesThatItCannotTrustAndSaysWhy) {
  take(5);
  std::string newer = contents_of(box->path());
  newer[8] = 99;
  directory.write("newer.blackbox", newer);
  directory.write("short.blackbox", contents_of(box->path()).substr(0, 5000));
  directory.write("other.blackbox", "text");
  EXPECT_EQ(recover(directory.path()), serials_from(0));
  for (const char* cause : {"of version 99", "is cut short", "is not a blackbox file"}) {
    EXPECT_THAT(recovered.quality().notes, Contains(HasSubstr(cause)));
  }
}

// A blackbox or a loop's file of an earlier release is recognised by this hash.
TEST(Place, KeepsItsStoredMeaning) { EXPECT_EQ(hash_bytes(1, "app.jfr"), 0x10145f2d31c7c6c2U); }

}  // namespace
}  // namespace belay::profile::test
