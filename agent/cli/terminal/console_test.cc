#include "agent/cli/terminal/console.h"

#include <gmock/gmock.h>

namespace belay::cli {
namespace {

using namespace std::chrono_literals;

TEST(Console, TextKeepsItsLinesAndCannotSteerTheTerminal) {
  EXPECT_EQ(printable_lines("a\tb\n\n\033[2J\r\xc2\x9b"), "a\tb\n\n\\u001b[2J\\u000d\\u009b");
}

TEST(Console, SecondsHaveAtMostThreeDecimals) {
  EXPECT_EQ(in_seconds(10s), "10 seconds");
  EXPECT_EQ(in_seconds(1500ms), "1.5 seconds");
  EXPECT_EQ(in_seconds(1999us), "0.001 seconds");
  EXPECT_EQ(in_seconds(87600h + 7ms), "315360000.007 seconds");
}

}  // namespace
}  // namespace belay::cli
