#include <fcntl.h>
#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "agent/cli/actions/destination.h"
#include "agent/cli/attach/library.h"
#include "agent/cli/target/launch.h"
#include "agent/cli/target/live_tables.h"
#include "agent/cli/target/mounts.h"
#include "agent/cli/target/targets.h"

namespace belay::cli {
namespace {

using Words = std::vector<std::string>;

// A shell that waits, with the given words and variables.
class Child {
 public:
  explicit Child(const Words& arguments = {}, Words environment = {}) {
    Words words{"sh", "-c", "kill -STOP $$", "sh"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    posix_spawn(&pid_, "/bin/sh", nullptr, nullptr, pointers(words).data(), pointers(environment).data());
    waitpid(pid_, nullptr, WUNTRACED);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
  }

  Process process() const { return *Process::open(pid_); }

 private:
  static std::vector<char*> pointers(Words& words) {
    std::vector<char*> result;
    for (std::string& word : words) result.push_back(word.data());
    result.push_back(nullptr);
    return result;
  }

  pid_t pid_ = 0;
};

TEST(Process, OnceItHasGoneNothingReachesItsPid) {
  const Process gone = Child().process();
  EXPECT_TRUE(gone.has_exited());
  EXPECT_FALSE(gone.send_signal(0));
  EXPECT_NE(gone.identity().user, 0);
}

TEST(Process, ATargetThatIsNoPidIsRefused) {
  for (const char* target : {"0", "", "99999999999"})
    EXPECT_THAT(find_target(target).error().cause, testing::HasSubstr("not a pid"));
}

TEST(Mounts, APathIsFollowedThroughWhatIsMountedOverWhat) {
  const std::string host =
      "20 1 8:1 / / rw - ext4 /dev/sda rw\n21 20 0:30 / /tmp/a\\040b rw - tmpfs none rw\n";
  EXPECT_EQ(origin_of("/tmp", host), "8:1/tmp/");
  EXPECT_EQ(origin_of("/tmp/a b/c", host), "0:30/c/");
  EXPECT_EQ(origin_of("/tmp/a bc", host), "8:1/tmp/a\\040bc/");
  EXPECT_EQ(origin_of("/tmp", "52 50 8:1 /tmp /tmp rw\n50 49 8:1 / / ro\n"), "8:1/tmp/");
  EXPECT_EQ(origin_of("/tmp/a b", host + "22 20 8:1 /private /tmp rw\n"), "8:1/private/a\\040b/");
  EXPECT_EQ(origin_of("/tmp", "21 20 0:4 / /proc rw\n"), std::nullopt);
}

TEST(Launch, AFlagIsFoundWhereverItWasGiven) {
  const auto on = [](const Words& arguments, const Words& environment = {}) {
    return launched_with(Child(arguments, environment).process(), "Flag");
  };
  EXPECT_TRUE(on({"-XX:+Flag"}));
  EXPECT_TRUE(on({"-J-XX:+Flag"}));
  EXPECT_FALSE(on({"-XX:+Flag", "-XX:-Flag", "-XX:+OtherFlag"}));
  EXPECT_TRUE(on({}, {"JAVA_TOOL_OPTIONS=-Xmx1g '-XX:+Flag'"}));
  EXPECT_FALSE(on({"-XX:-Flag"}, {"JDK_JAVA_OPTIONS=-XX:+Flag"}));
  EXPECT_TRUE(on({"-XX:-Flag"}, {"_JAVA_OPTIONS=-XX:+Flag"}));

  const std::string file = testing::TempDir() + "belay-test-" + random_name();
  Console console;
  ASSERT_TRUE(Destination::open(file)->write("+Flag\n# -Flag\n@" + file, console));
  EXPECT_TRUE(on({"@" + file}));
  EXPECT_TRUE(on({"-XX:Flags=" + file}));
  unlink(file.c_str());
}

TEST(Launch, AProcessThatIsNoJvmHasNoLiveFlags) {
  EXPECT_EQ(read_live_flag(Child().process(), "Flag"), std::nullopt);
}

TEST(Launch, TheNameIsTheMainClassOrJar) {
  EXPECT_EQ(java_command_in({"ld.so", "/jdk/bin/java", "-cp", "lib", "@more", "org.h2.Server", "-tcp"}),
            "org.h2.Server -tcp");
  EXPECT_EQ(java_command_in({"java", "-jar", "/srv/app.jar"}), "/srv/app.jar");
  EXPECT_EQ(java_command_in({"java", "-cp"}), "");
  EXPECT_EQ(short_name("org.h2.Server -Da.b"), "Server");
  EXPECT_EQ(short_name("jdk.compiler/com.sun.tools.javac.Main"), "Main");
  EXPECT_EQ(short_name("/srv/app-1.2.jar a/b"), "app-1.2.jar");
}

TEST(Launch, PerfCountersAreReadWithinTheirFile) {
  const std::array<uint32_t, 13> numbers{0xc0c0feca, 0, 0, 0, 0, 0, 32, 1, 28, 20, 4, 0, 24};
  std::string file(reinterpret_cast<const char*>(numbers.data()), sizeof(numbers));
  file.append("a.b\0yes\0", 8);
  EXPECT_EQ(find_perf_counter(file, "a.b"), "yes");
  EXPECT_EQ(find_perf_counter(file, "a"), std::nullopt);
  for (size_t size = 0; size < file.size() - 1; ++size)
    EXPECT_NE(find_perf_counter(file.substr(0, size), "a.b"), "yes");
  file[32] = 0;
  EXPECT_EQ(find_perf_counter(file, "a.b"), std::nullopt);
}

TEST(Library, EachBuildHasItsOwnSpellingOfOnePath) {
  const std::string one = spell_for_build("/proc/self/status", 1);
  EXPECT_NE(one, spell_for_build("/proc/self/status", 2));
  EXPECT_THAT(read_file_at(AT_FDCWD, one).value_or(""), testing::StartsWith("Name:"));
}

TEST(Library, TheBuildIdIsTheOneThatTheLinkerWrote) {
  const std::string program = read_file_at(AT_FDCWD, "/proc/self/exe").value_or("");
  EXPECT_EQ(build_id_of(program), "0123456789abcdef01");
  for (size_t size = 0; size < 1200; ++size) {
    EXPECT_THAT(build_id_of(program.substr(0, size)), testing::AnyOf("", "0123456789abcdef01"));
  }
}

}  // namespace
}  // namespace belay::cli
