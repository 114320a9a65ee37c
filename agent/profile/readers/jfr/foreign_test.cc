// Recordings as async-profiler and the JDK write them, made here with only the fields that matter.

#include <gmock/gmock.h>

#include <map>

#include "agent/plumbing/varint.h"
#include "agent/profile/encoding/jfr_types.h"
#include "agent/profile/readers/input.h"
#include "agent/profile/test_support.h"

namespace belay::profile::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr uint64_t kMegabyte = 1 << 20;

// A type's fields are those of its first event. One whose name ends in "hread" is a thread with that Java id.
class ForeignChunk {
 public:
  struct Field {
    std::string name;
    uint64_t number = 0;
    std::optional<std::string> text;
  };

  explicit ForeignChunk(bool async_profiler = false) {
    declare("long", {});
    declare("java.lang.String", {});
    declare("java.lang.Thread", {{"javaThreadId"}});
    if (async_profiler) declare("profiler.Log", {});
  }

  ForeignChunk& event(const std::string& type, std::vector<Field> fields = {}, uint64_t at_ms = 1) {
    fields.insert(fields.begin(), {"startTime", at_ms * kMillisecond});
    std::string bytes;
    for (const Field& field : fields)
      field.text ? jfr::put_string(bytes, *field.text) : put_varint(bytes, field.number);
    jfr::put_event(events_, static_cast<jfr::TypeId>(declare(type, fields)), bytes);
    return *this;
  }
  ForeignChunk& setting(const std::string& of, const std::string& name, const std::string& value,
                        uint64_t at_ms = 0) {
    return event("jdk.ActiveSetting", {{"id", declare(of, {})}, {"name", 0, name}, {"value", 0, value}},
                 at_ms);
  }
  ForeignChunk& sample(const std::string& state, uint64_t at_ms = 1) {
    return event("jdk.ExecutionSample", {{"state", 0, state}}, at_ms);
  }
  ForeignChunk& allocation(uint64_t thread, uint64_t megabytes, uint64_t at_ms) {
    return event("jdk.ObjectAllocationSample", {{"eventThread", thread}, {"weight", megabytes * kMegabyte}},
                 at_ms);
  }

  std::string bytes(const std::string& prefix = "") {
    std::string strings;
    std::string tree;
    uint64_t count = 0;
    const auto element = [&](const std::vector<std::string>& texts, size_t children) {
      for (size_t i = 0; i < texts.size(); ++i) {
        jfr::put_string(strings, texts[i]);
        put_varint(tree, count++);
        if (i == 0) put_varint(tree, texts.size() / 2);
      }
      put_varint(tree, children);
    };
    element({"root"}, types_.size());
    for (const auto& [name, type] : types_) {
      element(
          {"class", "id", std::to_string(type.id), "name", (name.starts_with("jdk.") ? prefix : "") + name},
          type.fields.size());
      for (const Field& field : type.fields) {
        const char* holds = field.name.ends_with("hread") ? "java.lang.Thread"
                            : field.text                  ? "java.lang.String"
                                                          : "long";
        element({"field", "name", field.name, "class", std::to_string(types_.at(holds).id), "constantPool",
                 field.name == "stackTrace" ? "true" : "false"},
                0);
      }
    }
    std::string fields(3, '\0');
    put_varint(fields, count);
    std::string body;
    jfr::put_event(body, jfr::TypeId::kMetadata, fields + strings + tree);
    body += events_;
    return jfr::ChunkHeader{.size = jfr::kHeaderBytes + body.size(),
                            .start_wall_ns = kStartWall,
                            .duration_ns = 1000 * kMillisecond}
               .bytes() +
           body;
  }

 private:
  struct Type {
    uint64_t id;
    std::vector<Field> fields;
  };

  uint64_t declare(const std::string& name, const std::vector<Field>& fields) {
    Type& type = types_.try_emplace(name, Type{types_.size() + 2, {}}).first->second;
    if (type.fields.empty()) type.fields = fields;
    return type.id;
  }

  std::map<std::string, Type> types_;
  std::string events_;
};

class ForeignJfr : public testing::Test {
 protected:
  Result<Notes> read(const std::string& bytes) {
    profile = Profile();
    return read_into(profile, directory.write("in", bytes));
  }
  uint64_t milliseconds(Metric metric) const { return profile.totals(metric).weight / kMillisecond; }

  static ForeignChunk async_profiler(const std::string& event) {
    return ForeignChunk(true)
        .setting("jdk.ActiveRecording", "event", event)
        .setting(kSample, "interval", "7000000");
  }

  static constexpr const char* kSample = "jdk.ExecutionSample";
  Directory directory;
  Profile profile;
};

TEST_F(ForeignJfr, AsyncProfilersSettingsTellCpuFromWall) {
  ASSERT_TRUE(read(async_profiler("itimer").sample("STATE_RUNNABLE").bytes()));  // As release 2.9 does.
  EXPECT_THAT(profile.metrics(), ElementsAre(Metric::kCpu));
  EXPECT_EQ(milliseconds(Metric::kCpu), 7);
  ASSERT_TRUE(read(async_profiler("wall").sample("STATE_RUNNABLE").sample("STATE_SLEEPING").bytes()));
  EXPECT_THAT(profile.metrics(), ElementsAre(Metric::kWall));
  EXPECT_EQ(milliseconds(Metric::kWall), 14);
  ASSERT_TRUE(read(async_profiler("cpu")
                       .setting(kSample, "wall", "200000000")
                       .sample("STATE_DEFAULT")
                       .sample("STATE_RUNNABLE")
                       .bytes()));
  EXPECT_EQ(milliseconds(Metric::kCpu), 7);
  EXPECT_EQ(milliseconds(Metric::kWall), 200);
  ASSERT_TRUE(read(async_profiler("cpu-cycles").sample("STATE_DEFAULT").bytes()));
  EXPECT_EQ(milliseconds(Metric::kCpu), 0);
  EXPECT_THAT(profile.metrics(), ElementsAre(Metric::kCounter));
  EXPECT_EQ(profile.totals(Metric::kCounter).weight, 7'000'000);
}

TEST_F(ForeignJfr, AFileOfTwoRecordersOpensOnTheProfilersEvent) {
  const std::string jdk = ForeignChunk().allocation(1, 1, 1).event("jdk.NativeMethodSample").bytes();
  ASSERT_TRUE(read(jdk + async_profiler("cpu").sample("STATE_DEFAULT").bytes()));
  EXPECT_THAT(profile.metrics(), ElementsAre(Metric::kCpu, Metric::kWall, Metric::kAlloc));
}

TEST_F(ForeignJfr, EachOfTheJdksSamplesWeighsThePeriodOfItsTypeAndTime) {
  ForeignChunk chunk;
  chunk.setting(kSample, "period", "20 ms").setting("jdk.NativeMethodSample", "period", "50 ms");
  chunk.setting(kSample, "period", "1 ns", 100).setting(kSample, "period", "everyChunk", 900);
  chunk.sample("STATE_RUNNABLE", 50).sample("STATE_RUNNABLE", 150).event("jdk.NativeMethodSample");
  for (const char* prefix : {"", "com.oracle."}) {
    EXPECT_THAT(*read(chunk.bytes(prefix)), IsEmpty());
    EXPECT_EQ(milliseconds(Metric::kCpu), 21);
    EXPECT_EQ(milliseconds(Metric::kWall), 50);
    EXPECT_THAT(profile.quality().notes, ElementsAre(HasSubstr("native methods")));
  }
}

TEST_F(ForeignJfr, CpuTimeSamplesHaveTheirOwnPeriodAndTheirLosses) {
  for (const char* throttle : {"3ms", "500/s"}) {
    ForeignChunk chunk;
    chunk.setting(kSample, "period", "20 ms")
        .sample("STATE_RUNNABLE")
        .setting("jdk.CPUTimeSample", "throttle", throttle);
    for (const uint64_t period : {6U, 3U})
      chunk.event("jdk.CPUTimeSample", {{"samplingPeriod", period * kMillisecond}});
    ASSERT_TRUE(read(chunk.event("jdk.CPUTimeSamplesLost", {{"lostSamples", 5}}).bytes()));
    EXPECT_EQ(profile.info().events.at(0).interval, 3 * kMillisecond);
    EXPECT_EQ(profile.quality().lost_total(), 5);
    EXPECT_EQ(milliseconds(Metric::kCpu), 9);
    ASSERT_TRUE(read(written(profile, {.format = Format::kJfr})));
    EXPECT_EQ(milliseconds(Metric::kCpu), 9);
  }
}

TEST_F(ForeignJfr, AThreadsFirstAllocationSampleCountsOnlyFromTheStartOfTheRecording) {
  const auto megabytes_of = [&](const std::string& bytes) {
    EXPECT_TRUE(read(bytes));
    return profile.totals(Metric::kAlloc).weight / kMegabyte;
  };
  ForeignChunk chunk;
  chunk.allocation(1, 10, 30).allocation(1, 2000, 10).allocation(1, 30, 20);
  EXPECT_EQ(megabytes_of(chunk.bytes()), 30 + 40);
  EXPECT_THAT(profile.quality().notes, ElementsAre(HasSubstr("left out 1.9 GB")));
  EXPECT_EQ(megabytes_of(chunk.bytes() + ForeignChunk().allocation(1, 500, 1).bytes()), 70 + 500);
  EXPECT_EQ(megabytes_of(ForeignChunk(chunk).allocation(2, 900, 1).bytes()), 70 + 20);
  EXPECT_EQ(megabytes_of(ForeignChunk(chunk).event("jdk.ThreadStart", {{"thread", 1}}).bytes()), 2040);
  for (const uint64_t counter : {1995U, 2040U})
    chunk.event("jdk.ThreadAllocationStatistics", {{"allocated", counter * kMegabyte}, {"thread", 1}});
  EXPECT_EQ(megabytes_of(chunk.bytes()), 45);
}

TEST_F(ForeignJfr, ASampleWhoseStackWasNeverWrittenStillCounts) {
  EXPECT_THAT(*read(ForeignChunk().event(kSample, {{"stackTrace", 7}}).bytes()),
              ElementsAre(HasSubstr("1 sample")));
  EXPECT_EQ(written(profile, {.format = Format::kCollapsed}), "[unknown] 1\n");
}

TEST_F(ForeignJfr, BlocksArePairedWithFreesByTimeAndAcrossChunks) {
  const auto malloc_at = [](ForeignChunk& chunk, uint64_t address, uint64_t size, uint64_t at_ms) {
    chunk.event("profiler.Malloc", {{"address", address}, {"size", size}}, at_ms);
  };
  ForeignChunk first = async_profiler("").setting("profiler.Malloc", "nativemem", "100");
  ForeignChunk second = first;
  malloc_at(first, 16, 1000, 3);
  malloc_at(first, 16, 2000, 1);
  malloc_at(first, 32, 4000, 1);
  malloc_at(first, 48, 7, 1);
  const std::string without_frees = first.bytes();
  first.event("profiler.Free", {{"address", 16}}, 2);
  second.event("profiler.Free", {{"address", 32}}, 5);
  ASSERT_THAT(*read(first.bytes() + second.bytes()), IsEmpty());
  EXPECT_EQ(profile.totals(Metric::kNativeMem).weight, 7100);
  EXPECT_EQ(profile.totals(Metric::kLeak).weight, 1100);
  ASSERT_TRUE(read(without_frees));
  EXPECT_THAT(profile.metrics(), ElementsAre(Metric::kNativeMem));
}

TEST_F(ForeignJfr, OnlyAProcessThatWasProfiledIsCalledIdle) {
  ForeignChunk idle = async_profiler("cpu").setting(kSample, "enabled", "true");
  ASSERT_TRUE(read(idle.bytes()));
  EXPECT_THAT(written(profile, {}), HasSubstr("idle"));
  for (const std::string type : {"profiler.Other", "datadog.ExecutionSample"}) {
    ForeignChunk other = ForeignChunk(idle).event(type, {{"stackTrace"}});
    EXPECT_THAT(read(other.bytes()).error().message, HasSubstr("does not read: 1 " + type));
    EXPECT_THAT(*read(other.sample("STATE_DEFAULT").bytes()),
                ElementsAre(HasSubstr("does not read: 1 " + type)));
  }
  EXPECT_THAT(read(ForeignChunk().event("jdk.GarbageCollection").bytes()).error().message,
              HasSubstr("Its events are 1 jdk.GarbageCollection"));
  EXPECT_THAT(read(idle.bytes().replace(4, 4, std::string("\0\0\0\x09", 4))).error().message,
              HasSubstr("format 0.9"));
}

}  // namespace
}  // namespace belay::profile::test
