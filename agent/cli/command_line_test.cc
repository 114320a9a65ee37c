#include "agent/cli/command_line.h"

#include <gmock/gmock.h>

#include "agent/options/table.h"

namespace belay::cli {
namespace {

using namespace std::chrono_literals;
using options::Item;
using testing::ElementsAre;
using testing::HasSubstr;

Outcome<Invocation> parse_line(std::string_view line) {
  const std::vector<std::string_view> words = pieces(line, ' ');
  return parse_command_line({words.begin(), words.end()});
}

Invocation accepted(std::string_view line) {
  const Outcome<Invocation> call = parse_line(line);
  EXPECT_TRUE(call) << line << ": " << call.error().cause;
  return call ? *call : Invocation{};
}

TEST(CommandLine, CollectIsTheDefault) {
  const Invocation call = accepted("belay -d 1.5m -ts -f a,b.HTML 42");
  EXPECT_EQ(call.action, "collect");
  EXPECT_EQ(call.duration, 90s);
  EXPECT_THAT(call.operands, ElementsAre("42"));
  EXPECT_THAT(call.items, ElementsAre(Item{"threads"}, Item{"simple"}, Item{"file", "a,b.HTML"}));
  EXPECT_EQ(call.options.output.format, Format::kFlameGraph);
}

TEST(CommandLine, SlowerThanBringsItsEventsUnlessOneIsNamed) {
  const options::Options options = accepted("belay -d 30 --slower-than 0.2s 42").options;
  EXPECT_EQ(options.selection.slower_than_ns, 200'000'000);
  EXPECT_THAT(options.events, ElementsAre(Metric::kWall, Metric::kLock, Metric::kHolders, Metric::kPinned));
  EXPECT_EQ(options.interval_of(Metric::kWall), 10'000'000);
  EXPECT_EQ(accepted("belay start --slower-than 500us -i 2ms 42").options.interval_of(Metric::kWall),
            2'000'000);
  EXPECT_THAT(accepted("belay --slower-than 1s -e cpu 42").options.events, ElementsAre(Metric::kCpu));
  for (const char* bad : {"200", "0ms", "-1s", "fast"})
    EXPECT_THAT(parse_line(std::string("belay --slower-than ") + bad + " 42").error().cause,
                HasSubstr("with its unit"));
  for (const char* line : {"belay top --slower-than 1s 42", "belay push --slower-than 1s 42",
                           "belay --slower-than 1s --last 1m 42"})
    EXPECT_THAT(parse_line(line).error().cause, HasSubstr(" only to "));
}

TEST(CommandLine, RunLeavesTheCommandItsFlags) {
  for (const char* line : {"belay run -e alloc -- java -f -- -v", "belay -e alloc run java -f -- -v"}) {
    EXPECT_THAT(accepted(line).operands, ElementsAre("java", "-f", "--", "-v"));
    EXPECT_THAT(accepted(line).options.events, ElementsAre(Metric::kAlloc));
  }
  EXPECT_THAT(parse_line("belay run --loop 1m -- java").error().cause, HasSubstr("loop does not apply"));
}

TEST(CommandLine, SpanOnlySetsItsThreshold) {
  const options::Options options = accepted("belay --span 5ms 42").options;
  EXPECT_THAT(options.events, ElementsAre(Metric::kCpu));
  EXPECT_TRUE(options.takes(Metric::kSpan));
  EXPECT_EQ(options.interval_of(Metric::kSpan), 5'000'000);
  EXPECT_EQ(accepted("belay convert -e span a.jfr").options.output.event, Metric::kSpan);
}

TEST(CommandLine, AlloysLineHasItsActionInTheMiddle) {
  const Invocation call = accepted(
      "/opt/asprof -f F.jfr -o jfr -e itimer -t -i 10000000 --alloc 512k --lock 10ms start --timeout 60 7");
  EXPECT_EQ(call.action, "start");
  EXPECT_TRUE(call.as_asprof);
  EXPECT_THAT(call.options.events, ElementsAre(Metric::kCpu, Metric::kAlloc, Metric::kLock));
  EXPECT_EQ(call.options.engine, CpuEngine::kItimer);
}

TEST(CommandLine, TimeoutAndLoopTurnCollectIntoStart) {
  EXPECT_EQ(accepted("belay --timeout 5 7").action, "start");
  EXPECT_EQ(accepted("belay collect --loop 1h -f %t.jfr 7").action, "start");
  EXPECT_THAT(accepted("belay start -d 5 7").options.warnings, ElementsAre(HasSubstr("use --timeout")));
}

TEST(CommandLine, ListsInEventsAndFormats) {
  EXPECT_EQ(accepted("belay -e cpu,alloc=1k 7").options.interval_of(Metric::kAlloc), 1024);
  const OutputSettings output = accepted("belay dump -o flat=10,traces=5,total 7").options.output;
  EXPECT_EQ(output.flat, 10);
  EXPECT_EQ(output.traces, 5);
  EXPECT_TRUE(output.total);
}

TEST(CommandLine, WhatFollowsAPassedThroughTargetIsTheJvms) {
  EXPECT_THAT(accepted("belay jcmd 7 VM.flags -all stop").operands,
              ElementsAre("7", "VM.flags", "-all", "stop"));
  EXPECT_THAT(accepted("belay 7 threaddump -l").operands, ElementsAre("7", "-l"));
  EXPECT_THAT(accepted("belay status -- stop").operands, ElementsAre("stop"));
}

TEST(CommandLine, RefusalsGiveTheCauseAndTheContractsStatus) {
  const std::vector<std::tuple<std::string, std::string, int>> cases = {
      {"belay --thraeds 7", "Did you mean 'threads'?", 1},
      {"belay -Z 7", "Unknown option -Z", 1},
      {"belay 7 -f", "-f needs a value", 1},
      {"belay --total=1 7", "takes no value", 1},
      {"belay stauts 7", "Did you mean 'status'?", 1},
      {"profiler.sh check 7", "Did you mean 'doctor'?", 1},
      {"belay -d soon 7", "--duration soon: expected a period", 100},
      {"belay -e cpu,aloc 7", "Did you mean 'alloc'?", 100},
      {"belay -e threads 7", "unknown event", 100},
      {"belay -e cpu,server=1 7", "not supported", 100},
      {"belay -o colapsed 7", "Did you mean 'collapsed'?", 100},
      {"belay -i 1us 7", "too short", 100},
      {"belay --nostop 7", "nostop needs ttsp", 100},
  };
  for (const auto& [line, cause, status] : cases) {
    const Outcome<Invocation> call = parse_line(line);
    EXPECT_THAT(call.error().cause, HasSubstr(cause)) << line;
    EXPECT_EQ(call.error().exit_status, status) << line;
  }
}

TEST(CommandLine, OnlyPushTakesMaxsizeWithoutALoop) {
  const Outcome<Invocation> call = parse_line("belay push --maxsize 5m 7");
  ASSERT_TRUE(call) << call.error().cause;
  EXPECT_EQ(call->options.maxsize_bytes, 5 << 20);
  EXPECT_FALSE(parse_line("belay --maxsize 5m 7"));
}

TEST(CommandLine, EveryFlagOfTheTableIsKnown) {
  for (const options::Row& row : options::table()) {
    for (const std::string_view flag : pieces(row.flags, ' ')) {
      const Outcome<Invocation> call =
          parse_line("belay " + std::string(flag) + (row.value.empty() ? " 7" : " 1 7"));
      EXPECT_TRUE(call || call.error().exit_status == wire::kBadOptions)
          << flag << ": " << call.error().cause;
    }
  }
}

}  // namespace
}  // namespace belay::cli
