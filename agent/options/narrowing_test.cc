#include <gmock/gmock.h>

#include "agent/options/options.h"

namespace belay::options {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

Result<Options> parse_narrowed(std::string_view text) { return parse(split(text)); }

TEST(Companions, JoinTheEventsOfAStartAndChooseNothingAtAStop) {
  EXPECT_THAT(parse_narrowed("start,ttsp")->events, ElementsAre(Metric::kCpu, Metric::kWindow));
  EXPECT_THAT(parse_narrowed("start,proc,alloc")->events, ElementsAre(Metric::kAlloc, Metric::kProc));
  EXPECT_EQ(parse_narrowed("start,proc=5")->interval_of(Metric::kProc), 5'000'000'000);
  EXPECT_EQ(parse_narrowed("stop,proc=5,ttsp,collapsed")->output.event, std::nullopt);
  EXPECT_TRUE(parse_narrowed("start,begin=f")->narrowing.to_windows);
  EXPECT_FALSE(parse_narrowed("start,begin=f,nostop")->narrowing.to_windows);
}

TEST(Filter, TakesIdsRangesAndJmhsSwitch) {
  EXPECT_THAT(parse_narrowed("start,filter=7; 10-12")->narrowing.ids, ElementsAre(Pair(7, 7), Pair(10, 12)));
  EXPECT_TRUE(parse_narrowed("start,filter")->narrowing.to_threads);
  EXPECT_TRUE(parse_narrowed("start,filter=true")->narrowing.to_threads);
  EXPECT_FALSE(parse_narrowed("start,filter=false")->narrowing.to_threads);
}

TEST(Features, ThatAddNoFrameOnlyWarn) {
  const Result<Options> options = parse_narrowed("start,features=VTable+stats+comptsk");
  EXPECT_EQ(options->features, Features{.vtable = true});
  EXPECT_THAT(options->warnings, ElementsAre(HasSubstr("'stats'"), HasSubstr("Did you mean 'comptask'?")));
}

TEST(Narrowing, RefusesWhatCannotBeMeant) {
  for (const auto& [text, cause] : {std::pair{"start,nostop", "nostop needs ttsp"},
                                    {"start,event=window", "window needs ttsp"},
                                    {"start,ttsp,end=f", "ttsp sets begin and end"},
                                    {"start,begin=f,begin=g", "given already"},
                                    {"start,filter=main", "kernel's ids"},
                                    {"start,filter=9-3", "kernel's ids"},
                                    {"start,filter=7,8", "semicolons"},
                                    {"start,proc=100ms", "proc=100ms"}}) {
    EXPECT_THAT(parse_narrowed(text).error().message, HasSubstr(cause)) << text;
  }
}

}  // namespace
}  // namespace belay::options
