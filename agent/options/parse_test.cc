#include <gmock/gmock.h>

#include "agent/options/options.h"
#include "agent/options/table.h"
#include "agent/plumbing/words.h"

namespace belay::options {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Options accepted(std::string_view text) {
  const Result<Options> options = parse(split(text));
  EXPECT_TRUE(options) << text << ": " << options.error().message;
  return options ? *options : Options{};
}

TEST(Split, CutsAtCommasAndTheFirstEqualsSign) {
  EXPECT_THAT(split(",start,,title=a=b, file=/a b,x="),
              ElementsAre(Item{"start"}, Item{"title", "a=b"}, Item{"file", "/a b"}, Item{"x", ""}));
}

TEST(Parse, PyroscopesStartCommand) {
  const Options options = accepted(
      "start,event=itimer,alloc=4096k,lock=20ms,interval=10000000,file=/tmp/p.jfr,timeout=11,logLevel=WARN,"
      "jstackdepth=512");
  EXPECT_EQ(options.action, Action::kStart);
  EXPECT_THAT(options.events, ElementsAre(Metric::kCpu, Metric::kAlloc, Metric::kLock));
  EXPECT_EQ(options.engine, CpuEngine::kItimer);
  EXPECT_EQ(options.interval_of(Metric::kAlloc), 4096 * 1024);
  EXPECT_EQ(options.interval_of(Metric::kLock), 20'000'000);
  EXPECT_EQ(options.output.format, Format::kJfr);
  EXPECT_EQ(options.timeout.value_or(Schedule{}).seconds, 11);
  EXPECT_EQ(options.loglevel, LogLevel::kWarn);
  EXPECT_EQ(options.jstackdepth, 512);
  EXPECT_THAT(options.warnings, IsEmpty());
}

TEST(Parse, JmhsDumpHasNoActionWordAndOverridesTheEnding) {
  const Options options = accepted("collapsed,event=cpu,framebuf=9,width=1200,file=/tmp/out.csv");
  EXPECT_EQ(options.action, Action::kDump);
  EXPECT_EQ(options.output.format, Format::kCollapsed);
  EXPECT_THAT(options.warnings, ElementsAre(HasSubstr("Unknown option 'framebuf'"), HasSubstr("no effect")));
}

TEST(Parse, SwitchesCanBeSpeltOut) {
  const OutputSettings output = accepted("start,threads=true,sig=FALSE,filter=false").output;
  EXPECT_TRUE(output.threads);
  EXPECT_FALSE(output.sig);
}

TEST(Parse, IntervalGoesToTheMainEvent) {
  EXPECT_EQ(accepted("start,interval=1ms").interval_of(Metric::kCpu), 1'000'000);
  EXPECT_EQ(accepted("start,interval=0").interval_of(Metric::kCpu), 10'000'000);
  EXPECT_EQ(accepted("start,interval=5ms,event=wall").interval_of(Metric::kWall), 5'000'000);
  EXPECT_EQ(accepted("start,wall,cpu,interval=5ms").interval_of(Metric::kWall), 50'000'000);
  EXPECT_EQ(accepted("start,event=alloc,interval=1m").interval_of(Metric::kAlloc), 1 << 20);
  EXPECT_EQ(accepted("start,event=alloc,alloc=1k,interval=10000000").interval_of(Metric::kAlloc), 1024);
  EXPECT_EQ(accepted("start,event=lock,interval=10000000").interval_of(Metric::kLock), 10'000);
}

TEST(Parse, TheShownEvent) {
  EXPECT_THAT(accepted("start").events, ElementsAre(Metric::kCpu));
  EXPECT_EQ(accepted("stop").output.event, std::nullopt);
  EXPECT_EQ(accepted("start,lock,lock").output.event, Metric::kLock);
  EXPECT_EQ(accepted("start,lock,holders").output.event, std::nullopt);
  EXPECT_EQ(accepted("start,lock,holders,collapsed").output.event, Metric::kHolders);
  EXPECT_EQ(accepted("start,lock,cpu").output.event, std::nullopt);
  EXPECT_EQ(accepted("start,event=alloc,live").output.event, Metric::kLive);
  EXPECT_EQ(accepted("start,all").events.size(), 8);
}

TEST(Parse, NativememFollowsFreesUnlessToldNotTo) {
  EXPECT_THAT(accepted("start,nativemem").events, ElementsAre(Metric::kNativeMem, Metric::kLeak));
  EXPECT_THAT(accepted("start,nofree,nativemem").events, ElementsAre(Metric::kNativeMem));
  EXPECT_FALSE(accepted("start,all,nofree").has(Metric::kLeak));
  EXPECT_EQ(accepted("start,nativemem=0").output.event, Metric::kNativeMem);
  EXPECT_EQ(accepted("nativemem,leak").output.event, Metric::kLeak);
}

TEST(Parse, FormatFromTheFileName) {
  EXPECT_EQ(accepted("file=A.HTML").output.format, Format::kFlameGraph);
  EXPECT_EQ(accepted("file=é b.pb.gz").output.format, Format::kPprof);
  EXPECT_EQ(accepted("file=a.folded").output.format, Format::kCollapsed);
  const OutputSettings text = accepted("file=a.txt").output;
  EXPECT_EQ(text.format, Format::kText);
  EXPECT_EQ(text.flat, 200);
  EXPECT_EQ(text.traces, 100);
  EXPECT_EQ(accepted("summary,flat").output.flat, OutputSettings::kUnlimited);
  EXPECT_FALSE(accepted("stop").output.format_given);
}

TEST(Parse, RefusalsNameTheirCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"event=aloc", "Did you mean 'alloc'?"},
      {"event=allocations", "Did you mean 'alloc'?"},
      {"trace=*.*", "would stall the JVM"},
      {"event=java.lang.Object.*", "would stall the JVM"},
      {"trace=getProperty", "a class, a dot and a method"},
      {"trace=a.B::c", "a class, a dot and a method"},
      {"trace=a.B.c:soon", "trace=a.B.c:soon: "},
      {"start,event=trace", "needs a method"},
      {"start,event=a.B.c,interval=1ms", "a number of calls"},
      {"leak,nofree", "leak needs the frees"},
      {"event=itimer,event=ctimer", "one CPU engine"},
      {"start,interval=10", "without a unit is nanoseconds"},
      {"start,wall=999us", "the least is 1ms"},
      {"alloc=10ms", "alloc=10ms: unknown unit 'ms'"},
      {"alloc=2g", "too large"},
      {"start,stop", "only one action"},
      {"jfr,collapsed", "only one format"},
      {"threads=2", "takes no value"},
      {"file=", "needs a value"},
      {"file=a.svg", "no .svg files"},
      {"file=a.collapsed.gz", "no .gz files"},
      {"start,file=/tmp/a,b,c.html", "cannot hold a comma"},
      {"start,loop=1m,file=%%t.jfr", "%t or %n"},
      {"start,keep=3", "no loop"},
      {"start,maxsize=1g", "neither loop nor blackbox"},
      {"start,maxage=7d,file=%t.jfr", "neither loop nor blackbox"},
      {"start,blackbox=b,maxsize=500", "needs a unit, as in 500m"},
      {"start,blackbox=b,maxage= 7", "needs a unit, as in 7d"},
      {"memlimit=1m", "the least is 10m"},
      {"signal=11", "not safe"},
      {"signal=27/12", "not safe"},
      {"jstackdepth=0", "from 1 to"},
      {"server=8080", "server=8080: not supported by Belay"},
      {"start,jfrsync=profile", "needs a JFR file"},
      {"start,jfrsync,file=a.html", "needs a JFR file"},
      {"start,jfrsync=+jdk.A#threshold,file=a.jfr", "+EVENT#SETTING=VALUE"},
      {std::string("title=a\0b", 9), "NUL"},
  };
  for (const auto& [text, cause] : cases)
    EXPECT_THAT(parse(split(text)).error().message, HasSubstr(cause)) << text;
}

TEST(Parse, AMisspeltKeyWarnsWithASuggestion) {
  EXPECT_THAT(accepted("start,intreval=1ms").warnings, ElementsAre(HasSubstr("Did you mean 'interval'?")));
}

TEST(MergeOutput, LaterOptionsOverrideThoseOfTheStart) {
  const OutputSettings start = accepted("start,alloc,total,threads,include=a*,title=T,file=a.html").output;
  const OutputSettings bare = merge_output(start, accepted("stop").output);
  EXPECT_EQ(bare.format, Format::kFlameGraph);
  EXPECT_TRUE(bare.total);
  const OutputSettings later = merge_output(start, accepted("stop,collapsed,samples,include=b*,sig").output);
  EXPECT_EQ(later.format, Format::kCollapsed);
  EXPECT_EQ(later.event, Metric::kAlloc);
  EXPECT_FALSE(later.total);
  EXPECT_TRUE(later.threads && later.sig);
  EXPECT_THAT(later.include, ElementsAre("b*"));
  EXPECT_EQ(later.title, "T");
}

TEST(Parse, TracePatternsChooseMethodsAndCalls) {
  const Options options =
      accepted("start,trace=a.*.get*:2ms,trace=a/B.getC(I):1ms,event=a.B.<init>,interval=10");
  EXPECT_THAT(options.events, ElementsAre(Metric::kTrace));
  const auto least = [&](std::string_view key) {
    const auto filter = filter_for(options.traced, JavaMethod::of_key(key));
    return filter ? static_cast<int64_t>(filter->least_ns) : -1;
  };
  EXPECT_EQ(least("a/b/C.get.()V"), 2'000'000);
  EXPECT_EQ(least("a/B.getC.(I)J"), 1'000'000);
  EXPECT_EQ(least("a/B.getC.(II)J"), 2'000'000);
  EXPECT_EQ(least("a/B.<init>.()V"), 0);
  EXPECT_EQ(least("a/BB.<init>.()V"), -1);
  EXPECT_EQ(least("ab/C.get.()V"), -1);
  EXPECT_EQ(options.traced[2].filter.every, 10);
  EXPECT_EQ(accepted("start,cpu,trace=a.B.c,interval=1000000").traced[0].filter.every, 1);
  const Options counted = accepted("start,event=page-faults,trace=a.B.c,interval=100");
  EXPECT_EQ(counted.interval_of(Metric::kCounter), 100);
  EXPECT_EQ(counted.traced[0].filter.every, 1);
  EXPECT_EQ(accepted("trace=a.B.\xF0\x90\x90\x80").traced[0].name, "\xED\xA0\x81\xED\xB0\x80");
}

TEST(Table, EveryMetricIsAnEventAnOptionAndListed) {
  for (const Metric metric : kEveryMetric) {
    const std::string name(name_of(metric));
    EXPECT_THAT(accepted("event=" + name).events, ElementsAre(metric));
    if (!traits_of(metric).unasked && !traits_of(metric).companion) {
      EXPECT_THAT(accepted(find_key(name)->value.empty() ? name + "=true" : name).events,
                  ElementsAre(metric));
    }
    EXPECT_EQ(event_list().find("  " + name + "\n") == std::string::npos, metric == Metric::kCounter);
  }
}

TEST(Table, EveryEndingChoosesItsFormat) {
  for (const FormatTraits& format : kFormats) {
    for (const std::string_view ending : format.endings) {
      if (ending.empty()) continue;
      EXPECT_EQ(name_of(accepted("file=a" + std::string(ending)).output.format), format.name);
    }
  }
}

TEST(Table, EveryKeyIsFoundAndEveryChoiceIsAccepted) {
  for (const Row& row : table()) {
    if (!row.in_option_string()) continue;
    EXPECT_EQ(find_key(row.key), &row);
    for (const std::string_view choice : pieces(row.choices, ' ')) {
      EXPECT_THAT(accepted(std::string(row.key) + "=" + std::string(choice)).warnings, IsEmpty());
    }
  }
}

TEST(Parse, LimitsOnDiskTakeTheUsualUnits) {
  EXPECT_EQ(parse(split("start,blackbox=b,maxage=7d"))->maxage_seconds, 604'800U);
  EXPECT_EQ(parse(split("start,loop=1m,file=%t.jfr,maxage=36h"))->maxage_seconds, 129'600U);
  EXPECT_EQ(parse(split("start,blackbox=b,maxsize=1.5GB"))->maxsize_bytes, 1'610'612'736U);
  EXPECT_EQ(parse(split("start,blackbox=b,maxsize=500000000"))->maxsize_bytes, 500'000'000U);
}

}  // namespace
}  // namespace belay::options
