#include "agent/control/session/name_matcher.h"

#include <gtest/gtest.h>

namespace belay::control::test {
namespace {

// The symbols that match, or else the near matches.
std::string found_as(std::string_view typed) {
  NameMatcher matcher(typed);
  std::string found;
  for (const char* symbol : {"batch_opens", "batch_opens.cold", "batch_closes", "_ZN5Shelf7restockEv",
                             "_ZN5Shelf7restockEv.part.0", "_ZN5Shelf5labelEi", "_ZN5Shelf5labelEl"}) {
    if (matcher.matches(symbol)) found.append(symbol).append(" ");
  }
  return found.empty() ? matcher.near_matches() : found;
}

TEST(NameMatcher, TakesEachSpellingButNoSplitPiece) {
  EXPECT_EQ(found_as("batch_opens"), "batch_opens ");
  EXPECT_EQ(found_as("batch_*"), "batch_opens batch_closes ");
  EXPECT_EQ(found_as("Shelf::restock"), "_ZN5Shelf7restockEv ");
  EXPECT_EQ(found_as("Shelf::label"), "_ZN5Shelf5labelEi _ZN5Shelf5labelEl ");
  EXPECT_EQ(found_as("Shelf::label(long)"), "_ZN5Shelf5labelEl ");
  EXPECT_EQ(found_as("_ZN5Shelf5labelEi"), "_ZN5Shelf5labelEi ");
}

TEST(NameMatcher, OffersWhatWasMeant) {
  EXPECT_EQ(found_as("batch_opnes"), " Did you mean batch_opens?");
  for (const char* typed : {"Shelf::restok", "shelf::restock", "Rack::restock", "restock"})
    EXPECT_EQ(found_as(typed), " Did you mean Shelf::restock?") << typed;
  EXPECT_EQ(found_as("Shelf::label(char)"), " Did you mean Shelf::label?");
  EXPECT_EQ(found_as("closes"), " Did you mean batch_closes?");
  EXPECT_EQ(found_as("nothing"), "");
}

}  // namespace
}  // namespace belay::control::test
