#include "agent/cli/push/settings.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "agent/profile/test_support.h"

namespace belay::cli::pushing {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

// Nothing here opens a connection.
Outcome<Settings> settings_of(std::vector<std::string> environment, const PushFlags& flags = {},
                              const std::string& file = "", const std::string& service = "") {
  std::vector<char*> pointers(environment.size() + 1);
  std::ranges::transform(environment, pointers.begin(), [](std::string& entry) { return entry.data(); });
  const profile::test::Directory folder;
  const Outcome<Variables> variables =
      Variables::read(file.empty() ? "" : folder.write("push.env", file), pointers.data());
  return variables ? Settings::from(flags, service, *variables) : variables.error();
}

std::string address_of(const std::vector<std::string>& environment, const PushFlags& flags = {}) {
  const Outcome<Settings> settings = settings_of(environment, flags);
  return settings ? settings->address : settings.error().cause;
}

TEST(PushSettings, BuildsTheUrlAsOpenTelemetrySays) {
  const std::string base = "OTEL_EXPORTER_OTLP_ENDPOINT=https://a:4318/otlp/";
  const std::string whole = "OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT=https://b/in";
  EXPECT_EQ(address_of({base}), "https://a:4318/otlp/v1development/profiles");
  EXPECT_EQ(address_of({base, whole}), "https://b/in");
  EXPECT_EQ(address_of({base, "OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT="}), address_of({base}));
  EXPECT_EQ(address_of({whole}, {.endpoint = "HTTP://[::1]:9"}), "http://[::1]:9/v1development/profiles");
  EXPECT_EQ(address_of({}, {.endpoint = "http://c/v1development/profiles"}),
            "http://c/v1development/profiles");
  EXPECT_EQ(address_of({}, {.endpoint = "http://ingest", .protocol = "pyroscope"}), "http://ingest/ingest");
  EXPECT_EQ(address_of({"OTEL_EXPORTER_OTLP_ENDPOINT=https://ann:s3cret@d?token=s3cret"}),
            "https://d/v1development/profiles");
}

TEST(PushSettings, RefusesBadValuesWithoutQuotingThem) {
  for (const std::string entry :
       {"ENDPOINT=s3cret:4318", "ENDPOINT=ftp://s3cret", "ENDPOINT=http://ann:s3cret",
        "ENDPOINT=http://ann:1/s3cret@a", "HEADERS=Authorization: Bearer s3cret",
        "HEADERS=Authorization: Basic s3cret==", "HEADERS=a=s3cret%0D%0Ab: c", "HEADERS=a=s3cret%2",
        "CLIENT_KEY=s3cret", "COMPRESSION=zstd", "TIMEOUT=10s", "PROTOCOL=grpc"}) {
    const Outcome<Settings> settings = settings_of({"OTEL_EXPORTER_OTLP_" + entry});
    ASSERT_FALSE(settings) << entry;
    EXPECT_THAT(settings.error().cause, HasSubstr("OTEL_EXPORTER_OTLP_" + entry.substr(0, entry.find('='))));
    EXPECT_THAT(settings.error().cause + settings.error().fix, Not(HasSubstr("s3cret")));
  }
  for (const char* url : {"https://ann:s3cret@a", "https://a?token=s3cret"})
    EXPECT_THAT(address_of({}, {.endpoint = url}),
                AllOf(HasSubstr("process list"), Not(HasSubstr("s3cret"))));
}

TEST(PushSettings, ReadsAFileHoweverItWasSaved) {
  for (const char* file :
       {"OTEL_EXPORTER_OTLP_HEADERS=Authorization=Basic%20YQ==,x=1#2",
        "\xef\xbb\xbfOTEL_EXPORTER_OTLP_HEADERS = \"Authorization=Basic YQ==, x = 1#2\"\r\n\r\n",
        "# Ours\rexport OTEL_EXPORTER_OTLP_HEADERS='Authorization=Basic YQ==,x=1#2' # Why\r",
        "\n  OTEL_EXPORTER_OTLP_HEADERS=Authorization=Basic YQ==,x=1#2, # Why\n"}) {
    const Outcome<Settings> settings = settings_of({"OTEL_EXPORTER_OTLP_PROFILES_HEADERS=other=1"}, {}, file);
    ASSERT_TRUE(settings) << settings.error().cause;
    EXPECT_THAT(settings->headers, ElementsAre(Pair("Authorization", "Basic YQ=="), Pair("x", "1#2")));
  }
  for (const char* file :
       {"\ns3cret", "\ns3cret=", "\nOTEL_SERVICE_NAME=\"s3cret", "\nOTEL_SERVICE_NAME=${s3cret}"}) {
    EXPECT_THAT(settings_of({}, {}, file).error().cause,
                AllOf(HasSubstr("line 2"), Not(HasSubstr("s3cret"))));
  }
  EXPECT_THAT(settings_of({}, {}, std::string("\xff\xfeO\0T\0", 6)).error().cause, HasSubstr("UTF-8"));
}

TEST(PushSettings, TheMostSpecificServiceNameWins) {
  const std::string listed = "OTEL_RESOURCE_ATTRIBUTES=service.name=a,team=x%2Cy";
  EXPECT_THAT(settings_of({listed})->resource,
              AllOf(Contains(Pair("service.name", "a")), Contains(Pair("team", "x,y"))));
  EXPECT_THAT(settings_of({listed, "OTEL_SERVICE_NAME=b"})->resource, Contains(Pair("service.name", "b")));
  EXPECT_THAT(settings_of({listed, "OTEL_SERVICE_NAME=b"}, {}, "", "c")->resource,
              Contains(Pair("service.name", "c")));
}

TEST(PushSettings, MasksCredentialsThatTheReceiverQuotes) {
  const Outcome<Settings> settings = settings_of({"OTEL_EXPORTER_OTLP_ENDPOINT=https://bob:p%40ss@a?key=q1q",
                                                  "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer t0ken"});
  EXPECT_EQ(settings->without_credentials("bad t0ken, p@ss, q1q and Basic Ym9iOnBAc3M="),
            "bad ***, ***, *** and ***");
}

}  // namespace
}  // namespace belay::cli::pushing
