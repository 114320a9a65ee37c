#include "agent/plumbing/words.h"

#include <gmock/gmock.h>

namespace belay {
namespace {

using testing::ElementsAre;
using Views = std::vector<std::string_view>;

TEST(Words, OnlyAsciiCapitalsAreLowered) { EXPECT_EQ(lowercase("@AZ[ \xc3\x84"), "@az[ \xc3\x84"); }

TEST(Words, EmptyPiecesAreDropped) {
  EXPECT_THAT(pieces(",a,,bc,", ','), ElementsAre("a", "bc"));
  EXPECT_THAT(pieces("a", ','), ElementsAre("a"));
  EXPECT_THAT(pieces("", ','), ElementsAre());
}

TEST(Words, JoiningKeepsEmptyWords) {
  EXPECT_EQ(joined(std::vector<std::string>{"", "a", ""}, ", "), ", a, ");
  EXPECT_EQ(joined(Views{}, ", "), "");
}

TEST(Words, OnlyTheEndsAreTrimmed) {
  EXPECT_EQ(trimmed(" \t a b\r\n"), "a b");
  EXPECT_EQ(trimmed(" \n"), "");
}

TEST(Words, AnIntegerIsAllOfItsText) {
  EXPECT_EQ(to_integer("ff", 16), 255);
  EXPECT_EQ(to_integer<int>("-1"), -1);
  for (const char* text : {"", "1 ", "-1", "18446744073709551616"})
    EXPECT_EQ(to_integer(text), std::nullopt) << text;
}

TEST(Words, ABaseNameFollowsTheLastSlash) {
  EXPECT_EQ(base_name("/a/b.so"), "b.so");
  EXPECT_EQ(base_name("b"), "b");
  EXPECT_EQ(base_name("a/"), "");
}

TEST(Words, TheNearestWordIsSuggestedIfItIsNear) {
  const Views known{"start", "status", "wall", "alloc"};
  EXPECT_EQ(suggestion("STAUTS", known), " Did you mean 'status'?");
  EXPECT_EQ(suggestion("awll", known), " Did you mean 'wall'?");
  EXPECT_EQ(suggestion("allocations", known), " Did you mean 'alloc'?");
  // Two edits are too many for a short word.
  EXPECT_EQ(suggestion("bell", known), "");
  EXPECT_EQ(suggestion("alloc" + std::string(40, 'x'), known), "");
}

TEST(Words, AlternativesEndWithOr) {
  EXPECT_EQ(alternatives({}), "");
  EXPECT_EQ(alternatives({"a"}), "a");
  EXPECT_EQ(alternatives({"a", "b"}), "a or b");
  EXPECT_EQ(alternatives({"a", "b", "c"}), "a, b or c");
}

}  // namespace
}  // namespace belay
