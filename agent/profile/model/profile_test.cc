#include "agent/profile/model/profile.h"

#include <gmock/gmock.h>

#include "agent/plumbing/text.h"
#include "agent/profile/symbols/names.h"
#include "agent/profile/test_support.h"

namespace belay::profile::test {
namespace {

using record::Event;
using testing::HasSubstr;

std::vector<Sample> samples_of(const Profile& profile, Metric metric) {
  std::vector<Sample> samples;
  profile.for_each_sample(metric, [&](const Sample& sample) { samples.push_back(sample); });
  return samples;
}

TEST(Profile, ReturnsSamplesExactlyAsAdded) {
  Profile profile;
  std::vector<Sample> added;
  for (uint64_t i = 0; i < 3000; ++i) {
    const uint64_t wide = UINT64_MAX >> (i % 64);
    added.push_back({.stack = static_cast<StackId>(wide / 2 % INT32_MAX),
                     .time = wide * i,
                     .count = wide,
                     .weight = wide,
                     .detail = wide,
                     .labels = static_cast<StringId>(i % 2),
                     .trace = {wide * (i % 3), 0, 0, wide * (i % 3), 0}});
    profile.add(added.back());
  }
  EXPECT_EQ(samples_of(profile, Metric::kCpu), added);
}

std::string in_full(const Profile& profile) {
  std::string text;
  for (const Metric metric : profile.metrics()) {
    text +=
        written(profile,
                {.format = Format::kCollapsed, .event = metric, .threads = true, .sig = true, .lines = true});
  }
  return text;
}

void add_numbered(Profile& profile, const std::string& kind, int count) {
  for (int i = 1; i <= count; ++i) {
    const std::string name = kind + std::to_string(i);
    profile.add({.stack = stack_of(profile, {"a/App.main:5", "a/App." + name}),
                 .thread = profile.name_thread(1000 + i, i, name, true),
                 .time = static_cast<uint64_t>(i)});
  }
}

TEST(Profile, ACopyAndItsOriginalGrowApart) {
  Profile original = example();
  add_numbered(original, "shared", 700);
  Profile copy = original;
  add_numbered(original, "first", 700);
  add_numbered(copy, "second", 700);
  for (const auto& [profile, kind] : {std::pair{&original, "first"}, {&copy, "second"}}) {
    Profile alone = example();
    add_numbered(alone, "shared", 700);
    add_numbered(alone, kind, 700);
    EXPECT_EQ(in_full(*profile), in_full(alone));
  }
}

TEST(Profile, PruningForgetsOnlyWhatNothingNeeds) {
  Profile profile;
  add_numbered(profile, "dropped", 3000);
  profile.logs() = {};
  add_numbered(profile, "earlier", 300);
  const std::string earlier_text = in_full(profile);
  SampleLogs earlier = std::exchange(profile.logs(), {});
  Sample held{.stack = stack_of(profile, {"a/App.held"}), .class_name = profile.intern("a/Held")};
  profile.merge(example());
  const Profile copy = profile;
  const std::string text = in_full(profile);

  profile.prune(earlier, std::array{&held}, [](uint32_t os_id) { return os_id == 2000; });
  EXPECT_EQ(in_full(profile), text);
  EXPECT_EQ(in_full(copy), text);
  EXPECT_LT(profile.bytes(), copy.bytes() / 2);
  EXPECT_FALSE(profile.strings().find("dropped1001"));
  EXPECT_EQ(profile.strings()[profile.threads()[profile.thread_with(2000)].name], "dropped1000");
  EXPECT_EQ(held.stack, stack_of(profile, {"a/App.held"}));
  EXPECT_EQ(profile.strings()[held.class_name], "a/Held");
  profile.logs() = earlier;
  profile.info() = {};
  EXPECT_EQ(in_full(profile), earlier_text);
}

TEST(Profile, LiveSamplesAreNotCountedAsRecordedAndCanBeCleared) {
  Profile profile = example();
  EXPECT_EQ(profile.quality().recorded, 124);
  profile.clear_event(Event::kLive);
  EXPECT_EQ(profile.totals(Metric::kLive).count, 0);
  EXPECT_EQ(profile.totals(Metric::kAlloc).weight, 4096);
}

TEST(Quality, StatesEveryFactAsTextAndAsMetrics) {
  Quality quality{.attempted = 10, .recorded = 7, .fault = "SIGSEGV"};
  quality.contained_faults = 1;
  quality.profiler_cpu_ns = 2'500'000;
  quality.memory_bytes = 4096;
  quality.lose(record::Loss::kMemoryLimit, 3);
  quality.broken[0] = 2;
  quality.note("two\nlines");
  quality.note("two\nlines");
  EXPECT_EQ(quality_text({.events = {example_info().events[0]}}, quality),
            "Event cpu: ctimer, every 10 ms (fallback: perf_event_open was refused)\n"
            "Samples: 10 attempted, 7 recorded, 3 lost (memory_limit 3)\n"
            "Broken stacks: 2 (truncated 2)\n"
            "Contained faults: 1 (SIGSEGV)\n"
            "Profiler's own use: 2.5 ms of CPU, 4 KB of memory\n"
            "two\\u000alines\n");
  for (const char* line :
       {"samples_total 10\n", "samples_skipped_total 3\n", "samples_recorded_total 7\n",
        "samples_lost_memory_limit_total 3\n", "broken_stacks_total 2\n", "mem_total_kb 4\n"}) {
    EXPECT_THAT(quality_metrics(quality), HasSubstr(line));
  }
}

TEST(Text, TurnsModifiedUtf8IntoUtf8AndReplacesTheRest) {
  EXPECT_EQ(to_utf8("\xed\xa0\xbd\xed\xb8\x80"), "\xf0\x9f\x98\x80");
  EXPECT_EQ(to_utf8("\xc0\x80"), std::string(1, '\0'));
  EXPECT_EQ(to_utf8(kHostile), kHostile);
  EXPECT_EQ(to_utf8("\xed\xa0\xbdx"), "\uFFFDx");
  EXPECT_EQ(to_utf8("\xc1\x81\xe2\x82"), "\uFFFD\uFFFD\uFFFD\uFFFD");
}

TEST(Text, RoundsNumbers) {
  EXPECT_EQ(percent(1, 3000, 2), "0.03%");
  EXPECT_EQ(percent(0, 0, 1), "0.0%");
  EXPECT_EQ(readable_size(1536), "1.5 KB");
  EXPECT_EQ(readable_duration(90'000 * kMillisecond), "90 s");
}

TEST(Names, SpellsHiddenClassesAndArrays) {
  EXPECT_EQ(stored_class_name("a/B$$Lambda+0x00007f01ab"), "a/B$$Lambda.0x00007f01ab");
  EXPECT_EQ(stored_class_name("a/B$$Lambda$3/0x0000000800c01/77"), "a/B$$Lambda$3.0x0000000800c01.77");
  EXPECT_EQ(stable_class_name("a/B$$Lambda$3.0x0000000800c01"), "a/B$$Lambda");
  EXPECT_EQ(stable_class_name("a/B$$Lambda$3"), "a/B$$Lambda");
  EXPECT_EQ(stable_class_name("[La/Form$MH.0x0000000800c01;"), "[La/Form$MH;");
  EXPECT_EQ(stable_class_name("a/Box0x12345678"), "a/Box0x12345678");
  EXPECT_EQ(source_class_name("[[J"), "long[][]");
  EXPECT_EQ(source_class_name("B"), "B");
}

TEST(Names, SplitsCppParametersFromNames) {
  const NativeName call = demangle("_ZNK3FooclEPFviE.cold");
  EXPECT_EQ(call.name, "Foo::operator()");
  EXPECT_EQ(call.parameters, "(void (*)(int)) const");
  EXPECT_EQ(demangle("_ZN12_GLOBAL__N_11fEv").name, "(anonymous namespace)::f");
  EXPECT_EQ(demangle("_Z?").name, "_Z?");
  EXPECT_FALSE(demangle("read").is_cpp);
}

}  // namespace
}  // namespace belay::profile::test
