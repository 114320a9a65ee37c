// Other programs read what Belay writes: the JDKs, pprof and protoc.

#include <fcntl.h>
#include <gmock/gmock.h>

#include <cstdio>
#include <sstream>

#include "agent/profile/readers/input.h"
#include "agent/profile/test_requests.h"
#include "agent/profile/test_support.h"
#include "agent/profile/writers/jfr/stream.h"

namespace belay::profile::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class ToolsTest : public testing::Test {
 protected:
  // Runs a shell command in the test's directory, and returns its standard output.
  std::string run(const std::string& command) const {
    const std::string line = "cd '" + directory.path() + "' && (" + command + ") >out 2>err";
    EXPECT_EQ(std::system(line.c_str()), 0) << command << "\n" << contents_of(directory.path() + "/err");
    return contents_of(directory.path() + "/out");
  }
  static bool installed(const std::string& program) {
    return std::system(("command -v " + program + " >/dev/null").c_str()) == 0;
  }
  void copy_in(const std::string& name) const {
    directory.write(name, contents_of(BELAY_TESTDATA "/" + name));
  }

  Directory directory;
};

class JdkTest : public ToolsTest, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    const std::string variable = "BELAY_JDK_" + std::to_string(GetParam());
    const char* home = std::getenv(variable.c_str());
    if (home == nullptr) GTEST_SKIP() << variable << " is not set";
    bin = "'" + std::string(home) + "'/bin/";
    if (!installed(bin + "jfr")) GTEST_SKIP() << home << " has no Flight Recorder";
  }

  std::string bin;
};

TEST_P(JdkTest, ReadsADump) {
  directory.write("f.jfr", written(example(), {.format = Format::kJfr}) +
                               written(hostile_example(), {.format = Format::kJfr, .jfr_context = true}) +
                               written(requests(), {.format = Format::kJfr}));
  EXPECT_THAT(run(bin + "jfr summary f.jfr"), ContainsRegex("jdk.ExecutionSample +100 "));
  const std::string printed = run(bin + "jfr print f.jfr");
  for (const char* part :
       {"a.App.hash(String)", "line: 21", "\"worker\"", "objectClass = byte[]", "duration = 15",
        "samples_lost_rings_full", "/cart", "contextId = 3", "tag = \"PUT /orders\"", "strand = 30"}) {
    EXPECT_THAT(printed, HasSubstr(part));
  }
}

TEST_P(JdkTest, ReadsAStreamKilledAtAnyInstantAndWritesWhatWeCanRead) {
  copy_in("JfrCheck.java");
  run(bin + "javac JfrCheck.java");
  const std::vector<Instant> instants = every_instant_of_a_stream();
  std::string files;
  for (size_t i = 0; i < instants.size(); ++i) {
    directory.write(std::to_string(i), instants[i].bytes);
    files += " " + std::to_string(i);
  }
  // JDK 8's sampler drops nearly every sample in this loop once it is compiled.
  std::istringstream counts(run(
      bin +
      "java -XX:CompileCommand=quiet '-XX:CompileCommand=exclude,JfrCheck.*' -cp . JfrCheck record own.jfr" +
      files));
  uint64_t count = 0;
  ASSERT_TRUE(counts >> count);
  Profile own;
  EXPECT_THAT(*read_into(own, directory.path() + "/own.jfr"),
              testing::Each(HasSubstr("before the recording")));
  // It allocated 1000 MB before the recording and 100 MB during it. The last TLAB is not sampled.
  if (GetParam() >= 17) {
    EXPECT_THAT(own.totals(Metric::kAlloc).weight >> 20, testing::AllOf(testing::Gt(70), testing::Lt(150)));
  }
  EXPECT_EQ(own.totals(Metric::kCpu).count, count);
  EXPECT_EQ(own.totals(Metric::kCpu).weight, count * 10 * kMillisecond);
  EXPECT_THAT(written(own, {.format = Format::kCollapsed, .threads = true}),
              HasSubstr("JfrCheck.main;JfrCheck.recordOwn"));
  for (const Instant& instant : instants) {
    ASSERT_TRUE(counts >> count);
    EXPECT_GE(count, instant.least);
    EXPECT_LE(count, instant.most);
  }
}

// The example allocates 3 KB in App.parse and 1 KB in App.main. The stream is left open, in its third chunk.
TEST_P(JdkTest, ViewsAllocationsBySite) {
  if (GetParam() < 21) GTEST_SKIP() << "`jfr view` came with JDK 21";
  const Profile profile = example();
  directory.write("dump.jfr", written(profile, {.format = Format::kJfr}));
  const Descriptor file(directory.write("open.jfr", ""), O_WRONLY);
  JfrStream stream(profile, {.chunk_ns = 2 * kMillisecond});
  for (uint64_t round = 1; round <= 5; ++round) {
    profile.for_each_sample(Metric::kAlloc, [&](const Sample& sample) { stream.add(sample); });
    ASSERT_TRUE(apply_writes(file.get(), stream.flush(kStart + (round * kMillisecond)), "open.jfr"));
  }
  for (const char* name : {"dump.jfr", "open.jfr"}) {
    EXPECT_THAT(run(bin + "jfr view allocation-by-site " + name),
                ContainsRegex("a.App.parse\\(String\\) +75.00%\na.App.main\\(String\\) +25.00%"));
  }
  EXPECT_THAT(run(bin + "jfr view allocation-by-class open.jfr"), ContainsRegex("byte\\[\\] +75.00%"));
}

INSTANTIATE_TEST_SUITE_P(Jdks, JdkTest, testing::Values(8, 11, 17, 21, 25),
                         testing::PrintToStringParamName());

// Large enough for several gzip members.
std::string large_pprof() {
  Profile profile = example();
  for (int i = 0; i < 12000; ++i) {
    const StackId stack = stack_of(profile, {"a/Many.method" + std::to_string(i)});
    profile.add({.event = record::Event::kWall, .stack = stack, .weight = 1});
  }
  return written(profile, {.format = Format::kPprof});
}

// Go compiles `go tool pprof` on first use, which takes minutes, so the command has to be named.
TEST_F(ToolsTest, PprofAgreesOnTheTotals) {
  if (std::getenv("BELAY_PPROF") == nullptr) GTEST_SKIP() << "BELAY_PPROF is not set to a pprof command";
  directory.write("f.pb.gz", large_pprof());
  const std::string cpu = run("$BELAY_PPROF -top -lines f.pb.gz");
  EXPECT_THAT(cpu, ContainsRegex("450ms +45.00% .* a.App.hash a/App.java:21"));
  EXPECT_THAT(cpu, HasSubstr("127 attempted"));
  EXPECT_THAT(run("$BELAY_PPROF -top -tagfocus=route=/cart f.pb.gz"),
              ContainsRegex("200ms +20.00% .* a.App.hash"));
  EXPECT_THAT(run("$BELAY_PPROF -top -sample_index=wall_samples f.pb.gz"), HasSubstr("of 12020 total"));
  EXPECT_THAT(run("$BELAY_PPROF -top -sample_index=alloc_space -tagleaf=class f.pb.gz"),
              ContainsRegex("3kB +75.00% .* byte\\[\\]"));
}

TEST_F(ToolsTest, PprofFindsARequestByItsIds) {
  if (std::getenv("BELAY_PPROF") == nullptr) GTEST_SKIP() << "BELAY_PPROF is not set to a pprof command";
  directory.write("f.pb.gz", written(requests(), {.format = Format::kPprof}));
  EXPECT_THAT(run("$BELAY_PPROF -top -tagfocus=trace_id=^0000000000000abc000000000000001e$ f.pb.gz"),
              ContainsRegex("240ms .* a.Orders.save"));
  EXPECT_THAT(run("$BELAY_PPROF -tags -sample_index=span_time -tagfocus=span_id=^000000000000001e$ f.pb.gz"),
              HasSubstr("PUT /orders"));
}

TEST_F(ToolsTest, ProtocDecodesPprof) {
  if (!installed("protoc")) GTEST_SKIP() << "protoc is not installed";
  copy_in("pprof_subset.proto");
  directory.write("f.pb.gz", large_pprof());
  run("gunzip f.pb.gz && protoc --decode=Profile pprof_subset.proto <f.pb >text");
  EXPECT_EQ(run("awk '/ value:/ { sum[n++ % 10] += $2 } END { for (i = 0; i < 10; i++) printf \"%d \", "
                "sum[i] }' text"),
            "100 1000000000 12020 1000012000 2 4096 1 1048576 2 20000000 ");
  EXPECT_THAT(contents_of(directory.path() + "/text"), HasSubstr("string_table: \"/cart\""));
}

TEST_F(ToolsTest, ProtocDecodesOtlp) {
  if (!installed("protoc")) GTEST_SKIP() << "protoc is not installed";
  copy_in("otlp_subset.proto");
  const auto decode = [&](const Profile& profile) {
    directory.write("f.otlp", written(profile, {.format = Format::kOtlp}));
    return run("protoc --decode=ProfilesData otlp_subset.proto <f.otlp");
  };
  const std::string text = decode(example());
  for (const char* part : {"string_value: \"shop\"", "line: 21", "timestamps_unix_nano: 1700000000002000000",
                           "string_table: \"a.App.hash\"", "string_value: \"worker\"", "127 attempted",
                           "string_value: \"/cart\"", "link_index: 1", "span_id: \"abcdefgh\""}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
  EXPECT_THAT(text, testing::Not(ContainsRegex("\n +[0-9]+[: ]"))) << "a field that the schema lacks";
  directory.write("text", text);
  EXPECT_EQ(run("awk '/ profiles [{]/ { n++ } / values:/ { sum[n] += $2 } END { print sum[1], sum[2], "
                "sum[3], sum[4], sum[5] }' text"),
            "100 20 4096 1048576 20000000\n");
  EXPECT_EQ(run("awk '/ samples [{]/ { n = 0 } / values:/ && n++ { more++ } END { print more + 0 }' text"),
            "0\n")
      << "Pyroscope takes one value for each sample";
  EXPECT_EQ(run("grep -c ' period: ' text"), "5\n") << "Pyroscope refuses a profile without a period";
  EXPECT_THAT(run("grep -m1 -A2 link_table text"),
              ContainsRegex(R"(trace_id: "(\\000){16}".*span_id: "(\\000){8}")"));
  directory.write("text", decode(requests()));
  EXPECT_EQ(run("grep -c link_table text"), "316\n") << "one for each request, and the empty one";
  EXPECT_THAT(decode(hostile_example()), HasSubstr("\\360\\237\\230\\200"));
}

}  // namespace
}  // namespace belay::profile::test
