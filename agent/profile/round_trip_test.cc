// Profiles drawn from a seed come back from each format that can be read, and stored files stay readable.

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <sstream>

#include "agent/profile/encoding/gzip.h"
#include "agent/profile/readers/input.h"
#include "agent/profile/test_requests.h"
#include "agent/profile/test_support.h"
#include "agent/profile/views/period.h"
#include "agent/profile/views/selection.h"
#include "agent/profile/views/spelling.h"
#include "agent/profile/writers/jfr/stream.h"

namespace belay::profile::test {
namespace {

using record::Event;
using testing::HasSubstr;
using testing::IsEmpty;

Profile random_profile(uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const auto word = [&] {
    return pick(std::to_array<std::string>({"a", "Zed$1", "caf\u00e9", "\U0001F600", "<init>"})) +
           std::to_string(random() % 4);
  };
  Profile profile;
  profile.info() = example_info();
  profile.info().events.push_back({Metric::kHolders, "owner fields", 5 * kMillisecond});
  for (uint32_t id = 1; id <= 3; ++id) profile.name_thread(id, id, word(), true);
  for (uint64_t left = random() % 200; left > 0; --left) {
    std::vector<std::string> frames(1 + (random() % 40));
    for (std::string& frame : frames)
      frame = "p/" + word() + "." + word() + ":" + std::to_string(1 + (random() % 70'000));
    Sample sample{
        .event = pick(std::array{Event::kCpu, Event::kAlloc, Event::kMonitor, Event::kPark, Event::kHolder}),
        .stack = stack_of(profile, frames),
        .thread = profile.thread_with(1 + (random() % 3)),
        .time = kStart + 1 + (random() % (1000 * kMillisecond)),
        .weight = 10 * kMillisecond};
    if (sample.event != Event::kCpu) {
      sample.class_name = profile.intern("p/" + word());
      sample.weight = 1 + (random() >> (16 + (random() % 48)));
    }
    if (sample.event == Event::kHolder) sample.count += random() % 1000;
    if (random() % 4 == 0) sample.labels = profile.intern(word() + '\0' + word() + '\0');
    profile.add(sample);
  }
  return profile;
}

Profile read_back(const std::string& bytes, Metric metric = Metric::kCpu) {
  const Directory directory;
  Profile profile;
  EXPECT_TRUE(read_into(profile, directory.write("in", bytes), metric));
  return profile;
}

class RoundTrip : public testing::TestWithParam<uint64_t> {};

TEST_P(RoundTrip, ThroughJfr) {
  const Profile profile = random_profile(GetParam());
  const std::string jfr = written(profile, {.format = Format::kJfr, .jfr_context = GetParam() % 2 == 0});
  EXPECT_EQ(listing(read_back(jfr)), listing(profile));
}

TEST_P(RoundTrip, ThroughCollapsedStacks) {
  const std::string text = written(random_profile(GetParam()), {.format = Format::kCollapsed,
                                                                .event = Metric::kLock,
                                                                .total = true,
                                                                .threads = true,
                                                                .ann = true,
                                                                .lines = true});
  EXPECT_EQ(written(read_back(text, Metric::kLock), {.format = Format::kCollapsed}), text);
}

// With every event and kind of frame, and weights that no interval explains.
Profile varied_profile(uint64_t seed) {
  std::mt19937_64 random(seed);
  Profile profile = random_profile(seed);
  const auto on = [&](StackId caller, std::string_view name, Origin origin, FrameType type) {
    const Function function{.name = profile.intern(name), .origin = origin};
    return profile.intern(
        StackNode{caller, profile.intern(Frame{.function = profile.intern(function), .type = type})});
  };
  for (const Event event : kEveryEvent) {
    for (int i = 0; i < 4; ++i) {
      StackId stack =
          stack_of(profile, {"a/B$$Lambda.0x00007f0123456789.run", "a/B.c:" + std::to_string(random() % 3)});
      if (random() % 2 == 0) stack = on(stack, "break_native", Origin::kProblem, FrameType::kNative);
      if (random() % 2 == 0) stack = on(stack, "JVM::run", Origin::kNative, FrameType::kCpp);
      if (random() % 2 == 0) stack = on(stack, "sys_read.isra.0", Origin::kKernel, FrameType::kKernel);
      const Metric metric = metric_of(event);
      const char* type = i % 2 == 0 ? "[[La/B$$Lambda.0x00007f0123456789;" : "[I";
      profile.add({.event = event,
                   .stack = event == Event::kSpan || event == Event::kProcess || i == 0 ? 0 : stack,
                   .thread = profile.thread_with(i == 1 ? record::kUnmountedThreads : 1 + (random() % 4)),
                   .class_name = (traits_of(metric).has_classes() &&
                                  traits_of(event).jfr_field(JfrField::Holds::kClass).empty()) ||
                                         event == Event::kWindow
                                     ? 0
                                     : profile.intern(traits_of(metric).has_classes() ? type : "GET /a.b"),
                   .time = kStart + 1 + (random() % (900 * kMillisecond)),
                   .count = 1 + (random() % 5),
                   .weight = 1 + (random() % (90 * kMillisecond))});
    }
  }
  return profile;
}

// Each event's counts and weights, by thread, labels and stack. Every format keeps the line of the top frame.
std::map<std::string, std::pair<uint64_t, uint64_t>> sums_of(const Profile& profile, bool every_line) {
  const OutputSettings plain{.format = Format::kCollapsed, .lines = every_line};
  const Spelling spelling(profile, plain);
  std::map<std::string, std::pair<uint64_t, uint64_t>> sums;
  for (const Metric metric : profile.metrics()) {
    profile.for_each_sample(metric, [&](const Sample& sample) {
      std::string key = std::string(name_of(metric)) + spelling.of_thread(sample.thread) +
                        spelling.of_class(sample.class_name, metric) +
                        std::to_string(profile.frames()[profile.stacks()[sample.stack].frame].line);
      for (const auto& [name, value] : parse_labels(profile.strings()[sample.labels]))
        if (!value.empty()) key.append(name).append(value);  // To pprof, an empty one is none.
      for_each_shown_frame(profile, sample.stack,
                           [&](FrameId frame) { key += ";" + spelling.of_frame(frame); });
      sums[key].first += sample.count;
      sums[key].second += sample.weight;
    });
  }
  return sums;
}

TEST_P(RoundTrip, ThroughPprofOtlpAndTheReport) {
  const Profile profile = varied_profile(GetParam());
  const bool odd = GetParam() % 2 == 1;
  for (const Format format : {Format::kPprof, Format::kOtlp, Format::kFlameGraph}) {
    const Profile read = read_back(
        written(profile, {.format = format, .total = odd, .threads = odd, .ann = odd, .lines = odd}));
    const bool every_line = format != Format::kFlameGraph || odd;
    EXPECT_EQ(sums_of(read, every_line), sums_of(profile, every_line)) << name_of(format);
    EXPECT_EQ(read.metrics(), profile.metrics()) << name_of(format);
    EXPECT_EQ(read.info().duration_ns, profile.info().duration_ns) << name_of(format);
  }
}

TEST(ReadBack, KeepsWarningsAndOtlpKeepsTimesAndTraces) {
  for (const Format format : {Format::kPprof, Format::kOtlp, Format::kFlameGraph})
    EXPECT_THAT(written(read_back(written(example(), {.format = format})), {}), HasSubstr("rings_full"))
        << name_of(format);
  const auto moments = [](const Profile& profile) {
    std::vector<std::array<uint64_t, 3>> found;
    profile.spans().for_each([&](const Sample& span) {
      found.push_back({profile.info().wall_time_of(span), span.trace.trace_low, span.trace.span_id});
    });
    return found;
  };
  EXPECT_EQ(moments(read_back(written(requests(), {.format = Format::kOtlp}))), moments(requests()));
}

TEST(ReadBack, AFileCutAnywhereGivesOnlyTrueSamplesAndSaysSo) {
  const Directory directory;
  const auto all = sums_of(example(), false);
  for (const Format format : {Format::kPprof, Format::kOtlp, Format::kFlameGraph}) {
    std::string whole = written(example(), {.format = format});
    if (format == Format::kPprof)
      whole = *Gzip::decompress(
          whole, *Descriptor(directory.write("gz", whole), O_RDONLY).read_as<uint32_t>(whole.size() - 4));
    if (format == Format::kFlameGraph)
      whole = "<html>" +
              whole.substr(whole.find("<script id"), whole.find("}</script>") + 1 - whole.find("<script id"));
    size_t partial = 0;
    for (size_t size = 1; size < whole.size(); size += size + 400 < whole.size() ? 29 : 1) {
      Profile profile;
      const Result<Notes> notes = read_into(profile, directory.write("in", whole.substr(0, size)));
      if (!notes) continue;
      ++partial;
      EXPECT_THAT(*notes, testing::Not(IsEmpty())) << name_of(format) << size;
      EXPECT_TRUE(std::ranges::includes(all, sums_of(profile, false))) << name_of(format) << size;
    }
    EXPECT_GT(partial, 0) << name_of(format);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RoundTrip, testing::Range<uint64_t>(1, 21));

TEST(Spans, SurviveADumpAStreamOfManyChunksAndAMerge) {
  const Profile profile = requests();
  for (const bool context : {false, true})
    EXPECT_EQ(listing(read_back(written(profile, {.format = Format::kJfr, .jfr_context = context}))),
              listing(profile));
  EXPECT_EQ(read_back(written(profile, {.format = Format::kJfr, .include = {"a.Shop.*"}})).spans().entries(),
            315);
  Profile merged;
  merged.merge(profile);
  EXPECT_EQ(listing(merged), listing(profile));

  // A session learns of spans only when the first has ended.
  Profile growing = profile;
  growing.info().events.pop_back();
  const Directory directory;
  const std::string path = directory.write("stream.jfr", "");
  const Descriptor file(path, O_WRONLY);
  JfrStream stream(growing, {.chunk_ns = 2 * kMillisecond});
  growing.info() = profile.info();
  uint64_t now = kStart;
  for (const Metric metric : profile.metrics()) {
    profile.for_each_sample(metric, [&](const Sample& sample) { stream.add(sample); });
    ASSERT_TRUE(apply_writes(file.get(), stream.flush(now += kMillisecond), path));
    EXPECT_EQ(read_back(contents_of(path)).info().events.back().interval, kMillisecond);
  }
  EXPECT_EQ(listing(read_back(contents_of(path))), listing(profile));
}

TEST(Spans, OneEventStandsForManyThreadsOrThinnedSpans) {
  Profile profile;
  profile.info() = example_info();
  for (const Event event : {Event::kWall, Event::kPark, Event::kSpan}) {
    profile.add(
        {.event = event,
         .state = event == Event::kWall ? record::ThreadState::kSleeping : record::ThreadState::kUnspecified,
         .thread = profile.thread_with(record::kUnmountedThreads),
         .time = kStart,
         .count = 1'000'000,
         .weight = 50'000'000 * kMillisecond,
         .detail = 100 * kMillisecond});
  }
  const std::string jfr = written(profile, {.format = Format::kJfr});
  EXPECT_LT(jfr.size(), 10'000);
  const Profile read = read_back(jfr);
  for (const Metric metric : {Metric::kWall, Metric::kLock, Metric::kSpan}) {
    EXPECT_EQ(read.totals(metric).count, 1'000'000);
    EXPECT_EQ(read.totals(metric).weight, 50'000'000 * kMillisecond);
  }
  EXPECT_EQ(extent_of(read)->length(), 1000 * kMillisecond);
}

// These two hold a new row of the schema to the same as the others.
TEST(Schema, EveryEventShowsInEveryFormat) {
  for (const Event event : kEveryEvent) {
    if (event == Event::kWindow) continue;  // It has neither a stack nor a name.
    Profile profile;
    const bool named = event == Event::kSpan || event == Event::kProcess;
    profile.add({.event = event,
                 .stack = named ? 0 : stack_of(profile, {"a/App.busy:3"}),
                 .class_name = named ? profile.intern("busy") : 0,
                 .weight = 64});
    for (size_t number = 0; number < kFormats.size(); ++number) {
      std::string bytes = written(profile, {.format = static_cast<Format>(number), .flat = 1});
      if (bytes.starts_with("\x1f\x8b")) {
        uint32_t size = 0;
        std::memcpy(&size, &bytes[bytes.size() - sizeof size], sizeof size);
        bytes = Gzip::decompress(bytes, size).value_or("");
      }
      EXPECT_THAT(bytes, HasSubstr("busy")) << traits_of(event).jfr_name << " as " << kFormats[number].name;
    }
  }
}

TEST(Schema, APerfEventKeepsItsNameAndIsNeverCpuTime) {
  for (const bool with_cpu : {false, true}) {
    Profile profile;
    profile.info().events = {{Metric::kCounter, "page-faults", 10}};
    if (with_cpu) profile.info().events.push_back({Metric::kCpu, "ctimer", 64});
    const StackId stack = stack_of(profile, {"a/App.busy:3"});
    for (const auto& [name, weight] :
         {std::pair("page-faults", 20U), {"page-faults", 901U}, {"malloc", 7U}}) {
      profile.add({.event = Event::kCounter,
                   .stack = stack,
                   .class_name = profile.intern(name),
                   .count = 2,
                   .weight = weight});
    }
    const Profile read = read_back(written(profile, {.format = Format::kJfr}), Metric::kCounter);
    EXPECT_EQ(read.totals(Metric::kCpu).count, 0);
    EXPECT_EQ(read.totals(Metric::kCounter).count, 6);
    EXPECT_EQ(written(read, {.format = Format::kCollapsed, .event = Metric::kCounter, .total = true}),
              "a/App.busy;page-faults 921\na/App.busy;malloc 7\n");
  }
}

TEST(Schema, EveryEventReadsBackAsItsMetric) {
  for (const Event event : kEveryEvent) {
    const Metric metric = metric_of(event);
    Profile profile;
    profile.info().events = {{metric, "test", traits_of(metric).is_timer() ? 64U : 0U}};
    const StackId stack = event == Event::kWindow ? 0 : stack_of(profile, {"a/App.busy:3"});
    const StringId name =
        event == Event::kSpan || event == Event::kProcess ? profile.intern("a/App.busy") : 0;
    profile.add(
        {.event = event, .stack = stack, .class_name = name, .count = 2, .weight = 128, .detail = 64});
    const OutputSettings totals{.format = Format::kCollapsed, .event = metric, .total = true};
    for (const OutputSettings& settings : {OutputSettings{.format = Format::kJfr}, totals}) {
      EXPECT_EQ(written(read_back(written(profile, settings), metric), totals),
                stack == 0 ? "[no_Java_frame] 128\n" : "a/App.busy 128\n")
          << traits_of(event).jfr_name << " from " << name_of(settings.format);
    }
  }
}

// testdata/stored holds what each version of a format wrote on a real JVM. Add files there; never change one.
void expect_stored_samples(const Profile& profile) {
  std::string all;
  for (const Metric metric : profile.metrics()) {
    all += written(
        profile,
        {.format = Format::kCollapsed, .event = metric, .total = true, .threads = true, .lines = true});
  }
  EXPECT_EQ(all, contents_of(BELAY_TESTDATA "/stored/v1.collapsed"));
  EXPECT_EQ(profile.quality().lost_total(), 0);
  EXPECT_THAT(profile.info().jvm, HasSubstr("17.0"));
}

TEST(Stored, ARecordingOfVersion1OpensWhole) {
  Profile profile;
  EXPECT_THAT(*read_into(profile, BELAY_TESTDATA "/stored/v1.jfr"), IsEmpty());
  expect_stored_samples(profile);
}

TEST(Stored, ABlackboxOfVersion1OpensWhole) {
  const Directory directory;
  const std::string box = directory.path() + "/v1.blackbox";
  ASSERT_EQ(std::system(("gunzip <'" BELAY_TESTDATA "/stored/v1.blackbox.gz' >'" + box + "'").c_str()), 0);
  Profile profile;
  EXPECT_THAT(*recover_into(profile, box), IsEmpty());
  expect_stored_samples(profile);
}

// By the program's own clock, the third of its five requests took 281 ms. The JVM was killed.
TEST(Stored, FilesWithSpansSayWhyOneWasSlow) {
  const Directory directory;
  const std::string box = directory.path() + "/v2.blackbox";
  ASSERT_EQ(std::system(("gunzip <'" BELAY_TESTDATA "/stored/v2-spans.blackbox.gz' >'" + box + "'").c_str()),
            0);
  Profile recovered;
  Profile recorded;
  EXPECT_THAT(*recover_into(recovered, box), IsEmpty());
  EXPECT_THAT(*read_into(recorded, BELAY_TESTDATA "/stored/v2-spans.jfr"), IsEmpty());
  for (const Profile* profile : {&recovered, &recorded}) {
    const std::string summary = written(*select(*profile, {.slower_than_ns = 200 * kMillisecond}), {});
    for (const char* part :
         {"1 of 5 spans", "281 ms  POST /buy  tenant=acme", "trace 4bf92f3577b34da60000000000000003",
          "NonfairSync) in Shop.reserve:4, held in Shop.audit:3"}) {
      EXPECT_THAT(summary, HasSubstr(part));
    }
  }
}

// The program allocated 24 blocks of a megabyte and kept 8, waited 5 times, made 7 calls and had 3 windows.
// The JVM's own allocations and faults come on top. It was killed.
TEST(Stored, FilesHaveNativeEventsCallsCountersWindowsAndProcesses) {
  const Directory directory;
  const std::string box = directory.path() + "/v2.blackbox";
  ASSERT_EQ(std::system(("gunzip <'" BELAY_TESTDATA "/stored/v2-events.blackbox.gz' >'" + box + "'").c_str()),
            0);
  Profile recovered;
  Profile recorded;
  ASSERT_TRUE(recover_into(recovered, box));
  EXPECT_THAT(*read_into(recorded, BELAY_TESTDATA "/stored/v2-events.jfr"), IsEmpty());
  EXPECT_EQ(recovered.totals(Metric::kCounter).count, 2726);
  EXPECT_EQ(recorded.totals(Metric::kCounter).count, 2722);
  for (const Profile* profile : {&recovered, &recorded}) {
    const auto megabytes = [&](Metric event) {
      uint64_t bytes = 0;
      std::istringstream lines(
          written(*profile, {.format = Format::kCollapsed, .event = event, .total = true}));
      for (std::string line; std::getline(lines, line);)
        bytes += line.find("EachWay") != line.npos ? std::stoull(line.substr(line.rfind(' '))) : 0;
      return bytes >> 20;
    };
    EXPECT_EQ(megabytes(Metric::kNativeMem), 24);
    EXPECT_EQ(megabytes(Metric::kLeak), 8);
    for (const auto& [metric, count] :
         {std::pair(Metric::kNativeLock, 5), {Metric::kTrace, 7}, {Metric::kWindow, 3}, {Metric::kProc, 6}})
      EXPECT_EQ(profile->totals(metric).count, count) << name_of(metric);
  }
}

// One JVM wrote both, and was killed. The blackbox also has the wall samples of a session that ran beside.
TEST(Stored, FilesOfVersion2TellOfTheirJvmsDeath) {
  const Directory directory;
  const std::string box = directory.path() + "/v2.blackbox";
  ASSERT_EQ(
      std::system(("gunzip <'" BELAY_TESTDATA "/stored/v2-post-mortem.blackbox.gz' >'" + box + "'").c_str()),
      0);
  Profile recovered;
  Profile recorded;
  EXPECT_THAT(*recover_into(recovered, box), IsEmpty());
  EXPECT_THAT(*read_into(recorded, BELAY_TESTDATA "/stored/v2-post-mortem.jfr"), IsEmpty());
  EXPECT_EQ(recovered.totals(Metric::kAlloc).weight, 1347028162);
  EXPECT_EQ(recorded.totals(Metric::kAlloc).weight, 1284083482);
  for (const Profile* profile : {&recovered, &recorded}) {
    EXPECT_EQ(profile->totals(Metric::kLive).weight, 8404634);
    EXPECT_EQ(profile->totals(Metric::kWall).count, 0);
    const std::string summary = written(*profile, {});
    EXPECT_THAT(summary, testing::StartsWith("The JVM (pid 3927) died at "));
    EXPECT_THAT(summary, HasSubstr("2.1 s  [http-3 tid=3952]  Shop.reserve"));
  }
}

}  // namespace
}  // namespace belay::profile::test
