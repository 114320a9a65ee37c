#include "agent/cli/push/sender.h"

#include <gmock/gmock.h>
#include <sys/file.h>

#include <functional>
#include <protozero/pbf_reader.hpp>

#include "agent/cli/push/spool.h"
#include "agent/profile/test_support.h"

namespace belay::cli::pushing {
namespace {

using profile::test::kMillisecond;
using profile::test::kStart;
using profile::test::kStartWall;
using testing::ElementsAre;
using testing::HasSubstr;

// With one CPU sample each 100 ms, each in a method of its own.
profile::Profile recording(uint64_t samples, uint64_t starts_later_ms = 0, size_t name_bytes = 1) {
  profile::Profile made;
  made.info() = profile::test::example_info();
  made.info().start_wall_ns += starts_later_ms * kMillisecond;
  made.info().duration_ns = samples * 100 * kMillisecond;
  for (uint64_t i = 0; i < samples; ++i) {
    const auto stack =
        profile::test::stack_of(made, {"a/App." + std::string(name_bytes, 'm') + std::to_string(i)});
    (void)made.add({.stack = stack, .time = kStart + (i * 100 * kMillisecond), .weight = 10 * kMillisecond});
  }
  return made;
}

std::string jfr_of(const profile::Profile& made) {
  return profile::test::written(made, {.format = Format::kJfr});
}

// Counts the samples in the OTLP requests that it accepts.
struct FakeHttp final : Http {
  Response post(const std::string& /*query*/, const std::vector<std::string>& /*headers*/,
                std::string_view body) override {
    protozero::pbf_reader message(body.data(), body.size());
    for (const uint32_t field : {1, 2, 2})
      message = message.next(field) ? message.get_message() : protozero::pbf_reader();
    size_t samples = 0;
    for (; message.next(2); message.skip()) ++samples;
    Response response = answer(samples);
    if (response.status == 200 && response.body.empty()) accepted += samples;
    largest = std::max(largest, body.size());
    return response;
  }

  std::function<Response(size_t)> answer = [](size_t) { return Response{200}; };
  size_t accepted = 0;
  size_t largest = 0;
};

class PushTest : public testing::Test {
 protected:
  // As one run of the command. What it logs is left in `log`.
  Outcome<> push_once() {
    Outcome<State> state = State::open(state_folder.path());
    if (!state) return state.error();
    Receiver receiver(settings, {}, http);
    testing::internal::CaptureStderr();
    Outcome<> outcome = Sender(files.path(), *state, receiver, Console()).drain();
    log = testing::internal::GetCapturedStderr();
    return outcome;
  }

  profile::test::Directory files;
  profile::test::Directory state_folder;
  Settings settings{.gzip = false};
  FakeHttp http;
  std::string log;
};

TEST(Parts, CoverTheRecordingInPeriodsOfTheirOwn) {
  const Parts parts(recording(450), 0);
  std::vector<std::array<uint64_t, 3>> found;
  for (size_t position = 0; position < parts.sample_count(); position += found.back()[0]) {
    const profile::Excerpt part = parts.at(position, 100);
    found.push_back({part.samples.size(), (part.start_wall_ns - kStartWall) / kMillisecond,
                     part.duration_ns / kMillisecond});
  }
  using Row = std::array<uint64_t, 3>;
  EXPECT_THAT(found, ElementsAre(Row{100, 0, 10000}, Row{50, 10000, 5000}, Row{100, 15000, 10000},
                                 Row{50, 25000, 5000}, Row{100, 30000, 10000}, Row{50, 40000, 5000}));
  EXPECT_EQ(Parts(recording(151), 0).at(0, 1000).samples.size(), 151);
}

TEST_F(PushTest, GoesOnWithinAFileAfterAnAnswerThatIsNotAboutTheData) {
  files.write("a.jfr", jfr_of(recording(450)));
  http.answer = [&](size_t) { return Response{http.accepted < 150 ? 200 : 401}; };
  EXPECT_FALSE(push_once());
  for (const Response& response :
       {Response{301}, Response{400}, Response{404}, Response{500}, Response{200, "<html>"}}) {
    http.answer = [&](size_t) { return response; };
    EXPECT_FALSE(push_once()) << response.status;
  }
  EXPECT_EQ(http.accepted, 150);
  http.answer = FakeHttp().answer;
  EXPECT_TRUE(push_once());
  EXPECT_TRUE(push_once());
  EXPECT_EQ(http.accepted, 450);
}

TEST_F(PushTest, SplitsWhatIsTooLargeForTheReceiverOrForAny) {
  files.write("a.jfr", jfr_of(recording(100)));
  http.answer = [](size_t samples) { return Response{samples > 7 ? 413 : 200}; };
  EXPECT_TRUE(push_once());
  EXPECT_EQ(http.accepted, 100);
  files.write("b.jfr", jfr_of(recording(100, 1, 30'000)));
  http.answer = FakeHttp().answer;
  EXPECT_TRUE(push_once());
  EXPECT_EQ(http.accepted, 200);
  EXPECT_THAT(http.largest, testing::AllOf(testing::Gt(500'000), testing::Le(1 << 20)));
}

TEST_F(PushTest, ReportsSamplesThatAreRefusedAndSendsTheRest) {
  // The last is a partial success.
  for (const Response& refusal : {Response{400, "too old"}, Response{422, "invalid_argument: too old"},
                                  Response{200, "\x0a\x0b\x08\x01\x12\x07too old"}}) {
    files.write("a.jfr", jfr_of(recording(450, refusal.status)));
    http.accepted = 0;
    int requests = 0;
    http.answer = [&](size_t) { return ++requests == 1 ? refusal : Response{200}; };
    EXPECT_FALSE(push_once());
    EXPECT_THAT(log, testing::AllOf(HasSubstr("too old"), HasSubstr("refused 150 of 450 samples")));
    EXPECT_TRUE(push_once());
    EXPECT_EQ(http.accepted, 300);
  }
}

TEST_F(PushTest, KeepsWhatPyroscopeCouldNotStore) {
  files.write("a.jfr", jfr_of(recording(10)));
  http.answer = [](size_t samples) {
    return samples == 0 ? Response{200}
                        : Response{422, R"({"code":"invalid_argument","message":"unavailable: no ring"})"};
  };
  EXPECT_FALSE(push_once());
  http.answer = FakeHttp().answer;
  EXPECT_TRUE(push_once());
  EXPECT_EQ(http.accepted, 10);
}

TEST_F(PushTest, KnowsARecordingUnderAnyNameAndAsItGrows) {
  const std::string path = files.write("0.jfr", jfr_of(recording(10)));
  EXPECT_TRUE(push_once());
  ASSERT_EQ(rename(path.c_str(), (files.path() + "/0.unfinished.jfr").c_str()), 0);
  files.write("copy", jfr_of(recording(10)));
  for (const uint64_t start : {1, 2}) {
    files.write("0.jfr", jfr_of(recording(10, start)));
    EXPECT_TRUE(push_once());
  }
  EXPECT_EQ(http.accepted, 30);
  files.write("0.jfr", jfr_of(recording(15, 2)));
  EXPECT_TRUE(push_once());
  EXPECT_EQ(http.accepted, 35);
}

TEST_F(PushTest, SkipsOpenFilesAndNamesDamagedAndMissedOnes) {
  files.write("a.jfr", "FLR and no more");
  files.write("b.jfr", jfr_of(recording(1)));
  files.write("c.collapsed", "a;b 1\n");
  Descriptor open(files.write("open.jfr", jfr_of(recording(10, 1))), O_RDONLY);
  const std::string missed = files.write("missed.jfr", jfr_of(recording(100, 2)));
  const Descriptor also_open(missed, O_RDONLY);
  for (const int file : {open.get(), also_open.get()}) ASSERT_EQ(flock(file, LOCK_EX), 0);
  EXPECT_FALSE(push_once());
  EXPECT_THAT(log, testing::AllOf(HasSubstr("a.jfr"), HasSubstr(".collapsed files")));
  EXPECT_EQ(http.accepted, 1);
  open.close();
  unlink(missed.c_str());
  EXPECT_TRUE(push_once());
  EXPECT_THAT(log, HasSubstr("missed.jfr was deleted or overwritten before it was sent"));
  EXPECT_EQ(http.accepted, 11);
}

TEST_F(PushTest, OneProcessHasTheStateAndADamagedOneIsNotGuessedAt) {
  files.write("a.jfr", jfr_of(recording(10)));
  if (const Outcome<State> other = State::open(state_folder.path())) {
    EXPECT_THAT(push_once().error().cause, HasSubstr("Another belay push"));
  }
  state_folder.write("positions/0", "1 2 3");
  EXPECT_THAT(push_once().error().cause, HasSubstr("positions/0 is damaged"));
  EXPECT_EQ(http.accepted, 0);
}

// A position as the first release with push wrote it.
TEST_F(PushTest, GoesOnFromAStoredPosition) {
  const std::string bytes = jfr_of(recording(450));
  const std::string path = files.write("a.jfr", bytes);
  ASSERT_TRUE(State::open(state_folder.path()));
  state_folder.write("positions/4c6e32f60743e5a5", formatted("1 {} 400 0 0 0 {}\n", bytes.size(), path));
  EXPECT_TRUE(push_once());
  EXPECT_EQ(http.accepted, 50);
}

TEST_F(PushTest, TheSpoolKeepsTheNewestThatFit) {
  Console console;
  for (const char* profile : {"1111", "2222", "3333"})
    EXPECT_TRUE(add_to_spool(files.path(), profile, 10, console));
  std::vector<std::string> kept = *files_in(files.path());
  std::ranges::transform(kept, kept.begin(), profile::test::contents_of);
  EXPECT_THAT(kept, ElementsAre("2222", "3333"));
}

}  // namespace
}  // namespace belay::cli::pushing
