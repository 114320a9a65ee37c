#include "agent/control/commands/commands.h"

#include "agent/control/test_jvm.h"

namespace belay::control {
namespace {

using testing::StartsWith;

// A worker never ends, so this test has a program to itself.
TEST(Commands, OpenTheFileBeforeTheWorkerHearsOfThem) {
  static TestJvm* jvm = nullptr;
  static auto* worker = new Worker([] { return (jvm = new TestJvm)->make_profiler(); });
  const auto run = [](const std::string& text) { return carry_out(*worker, {.options = parsed(text)}); };
  ASSERT_TRUE(run("status").ok());
  const std::string file = jvm->folder / "p.collapsed";

  EXPECT_THAT(run("start,cpu,file=/dev/null/p.collapsed").text, StartsWith("Could not open output file"));
  EXPECT_THAT(jvm->calls, testing::IsEmpty());
  EXPECT_EQ(carry_out(*worker, {.options = parsed("start,cpu")}, [] { return false; }).text,
            "The command was abandoned");
  EXPECT_THAT(jvm->calls, testing::IsEmpty());

  ASSERT_TRUE(run("start,cpu").ok());
  ASSERT_TRUE(worker->call([](Profiler&) { jvm->cpu->sample(8); }, kWorkerPatience));
  EXPECT_EQ(run("dump,file=/dev/null/p.collapsed").verdict, resident::Verdict::kCannotOpenFile);
  EXPECT_TRUE(run("stop,file=" + file).ok());
  EXPECT_EQ(contents_of(file), "[unsampled] 8\n");
  std::filesystem::remove_all(jvm->folder);
}

}  // namespace
}  // namespace belay::control
