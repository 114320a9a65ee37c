#include "agent/profile/readers/jfr/constants.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "agent/plumbing/formatted.h"

namespace belay::profile::jfr {
namespace {

TEST(JfrVarints, AreSkippedWhateverTheirLengths) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes;
    std::vector<size_t> ends = {0};
    while (ends.size() < 24) {
      put_varint(bytes, random() >> (round % 2 == 0 ? random() % 16 * 4 : 54 + (random() % 8)));
      ends.push_back(bytes.size());
    }
    const size_t count = random() % ends.size();
    const size_t size = random() % (bytes.size() + 1);
    ByteCursor in(std::string_view(bytes).substr(0, size));
    in.skip_varints(count);
    ASSERT_EQ(in.ok(), ends[count] <= size);
    ASSERT_EQ(in.remaining(), in.ok() ? size - ends[count] : 0);
  }
}

// Frames are drawn from so few that most traces end in the same bytes as the one before.
TEST(JfrConstants, EachTraceKeepsItsOwnFramesWhateverCameBefore) {
  const Type number{.encoding = Type::Encoding::kVarint};
  Type text{.encoding = Type::Encoding::kString};
  Type method{.fields = {{"name", &text}}};
  const Type frame{.fields = {{"method", &method, true}, {"type", &text, true}, {"lineNumber", &number}}};
  const Type trace{.fields = {{"truncated", &number}, {"frames", &frame, false, true}}};
  std::deque<std::string> held;
  const auto add_text = [&](Type& type, std::string_view name) {
    put_string(held.emplace_back(), name);
    type.pool.add({1}, {held.back().data(), static_cast<uint32_t>(held.back().size())});
  };
  add_text(method, "m");
  add_text(text, "JIT compiled");

  Profile profile;
  Constants constants(profile);
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    const bool truncated = random() % 4 == 0;
    const bool caller_types = random() % 2 == 0;
    const size_t depth = random() % 6;
    std::string& bytes = held.emplace_back();
    std::string wanted;
    put_varint(bytes, truncated ? 1 : 0);
    put_varint(bytes, depth);
    for (size_t i = 0; i < depth; ++i) {
      const uint64_t line = std::array{1, 1, 1, 2, 129}[random() % 5];
      for (const uint64_t field : {uint64_t{1}, uint64_t{1}, line}) put_varint(bytes, field);
      wanted += formatted("m:{}{} ", line, caller_types || i == 0 ? "_[j]" : "");
    }
    if (truncated) wanted += "truncated:0 ";

    std::string seen;
    for (StackId id = constants.stack_of({trace, bytes}, caller_types, random() % 2).value_or(0); id != 0;
         id = profile.stacks()[id].caller) {
      const Frame& read = profile.frames()[profile.stacks()[id].frame];
      seen += formatted("{}:{}{} ", profile.strings()[profile.functions()[read.function].name], read.line,
                        kFrameSuffixes[static_cast<size_t>(read.type)]);
    }
    ASSERT_EQ(seen, wanted);
  }
}

}  // namespace
}  // namespace belay::profile::jfr
