#include "agent/control/output/sweep/retention.h"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <fstream>
#include <thread>

#include "agent/control/output/file_series.h"
#include "agent/control/test_jvm.h"
#include "agent/plumbing/varint.h"
#include "agent/profile/blackbox/blackbox.h"

namespace {
bool has_attributes = true;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.
extern "C" int fsetxattr(int file, const char* name, const void* value, size_t size, int flags) {
  errno = ENOTSUP;
  return has_attributes ? static_cast<int>(syscall(SYS_fsetxattr, file, name, value, size, flags)) : -1;
}

namespace belay::control {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

constexpr size_t kBytes = 64 << 10;
const std::string kStored = BELAY_TESTDATA "/stored/";

// With extended attributes and without.
class Sweep : public testing::TestWithParam<bool> {
 protected:
  Sweep() {
    has_attributes = GetParam();
    fs::create_directory(folder);
  }
  ~Sweep() override { fs::remove_all(folder); }

  options::Options loop(const std::string& pattern, const std::string& more = "") const {
    return parsed("start,loop=1m,file=" + (folder / pattern).string() + "," + more);
  }
  std::shared_ptr<OutputFile> open(const std::string& pattern, const std::string& contents) const {
    auto file = std::make_shared<FileSeries>(loop(pattern))->open_first(std::nullopt);
    file->append(contents);
    EXPECT_TRUE(file->wait());
    return file;
  }
  // Each is a second newer than the last, and all are a day old.
  void age(const fs::path& path) { fs::last_write_time(path, clock += 1s); }
  void period(const std::string& pattern, const std::string& contents = std::string(kBytes, 'x')) {
    const auto file = open(pattern, contents);
    file->release();
    EXPECT_TRUE(file->wait());
    age(file->name());
  }
  std::unique_ptr<profile::Blackbox> blackbox() {
    auto box = *profile::Blackbox::create(folder, {.pid = 7},
                                          {.ring_count = 2, .ring_bytes = 8192, .dictionary_bytes = kBytes});
    age(box->path());
    return box;
  }
  std::string dead_blackbox() { return fs::path(blackbox()->path()).filename(); }

  static std::string sweep(const options::Options& options) {
    std::string said;
    for (const auto& message : Retention(options).sweep({})) said += message.text + "\n";
    return said;
  }
  std::vector<std::string> names() const {
    std::set<std::string> found;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      const std::string name = entry.path().lexically_relative(folder);
      if (!entry.is_directory() && name.find(".belay-") == std::string::npos) found.insert(name);
    }
    return {found.begin(), found.end()};
  }

  const fs::path folder = testing::TempDir() + "belay-sweep-" + std::to_string(getpid());
  fs::file_time_type clock = fs::file_time_type::clock::now() - 24h;
};

INSTANTIATE_TEST_SUITE_P(Attributes, Sweep, testing::Bool());

TEST_P(Sweep, DeletesTheOldestOfAnyRunAndCountsTheOpenFile) {
  for (const char* pattern : {"z-%n.html", "a-%n.collapsed", "a-%n.collapsed", "b-%n.pb.gz"}) period(pattern);
  const auto current = open("c-%n.collapsed", std::string(kBytes, 'x'));
  fs::last_write_time(current->name(), clock - 1h);
  EXPECT_EQ(sweep(loop("c-%n.collapsed", "maxsize=200k")), "");
  EXPECT_THAT(names(), ElementsAre("a-1.collapsed", "b-0.pb.gz", "c-0.collapsed"));

  EXPECT_THAT(sweep(loop("c-%n.collapsed", "maxsize=10k")), HasSubstr("above maxsize"));
  EXPECT_THAT(names(), ElementsAre("b-0.pb.gz", "c-0.collapsed"));
  sweep(loop("c-%n.collapsed", "maxage=36h"));
  EXPECT_THAT(names(), ElementsAre("b-0.pb.gz", "c-0.collapsed"));
  sweep(loop("c-%n.collapsed", "maxage=23h"));
  EXPECT_THAT(names(), ElementsAre("c-0.collapsed"));
  if (!GetParam()) {
    const fs::directory_iterator links(folder / (".belay-" + std::to_string(geteuid())));
    EXPECT_EQ(std::distance(links, {}), 1);
  }
}

TEST_P(Sweep, LeavesWhatPeopleHavePutThere) {
  for (int i = 0; i < 6; ++i) period("%n.txt");
  fs::copy_file(folder / "0.txt", folder / "10.txt");
  fs::create_hard_link(folder / "0.txt", folder / "11.txt");
  fs::rename(folder / "1.txt", folder / "12.txt");
  fs::rename(folder / "2.txt", folder / "2.unfinished.txt");
  std::ofstream(folder / "3.txt") << std::string(kBytes, 'y');
  fs::permissions(folder / "4.txt", fs::perms::owner_read);
  fs::remove(folder / "5.txt");  // Its inode is likely to be the next file's.
  std::ofstream(folder / "5.txt") << "mine";
  std::ofstream(folder / "target").flush();
  fs::create_symlink("target", folder / "link-0.txt");
  period("link-%n{1}.txt");
  const auto dump =
      std::make_shared<FileSeries>(parsed("dump,file=" + (folder / "%n.txt").string()))->open_first({});
  dump->append("a dump");
  dump->release();
  ASSERT_TRUE(dump->wait());

  std::vector<std::string> kept = names();
  for (const std::string& name : kept) age(folder / name);
  sweep(loop("%n.txt", "maxage=1h,maxsize=1k"));
  EXPECT_EQ(std::erase(kept, "0.txt"), 1U);
  EXPECT_EQ(names(), kept);
}

TEST_P(Sweep, LeavesAnotherUsersFiles) {
  period("%n.txt");
  Retention(loop("%n.txt", "maxage=1h")).sweep({.owner = geteuid() + 1});
  EXPECT_THAT(names(), ElementsAre("0.txt"));
}

TEST_P(Sweep, KeepsTheApplicationsLocks) {
  std::ofstream(folder / "write.lock") << "held";
  const Descriptor held(folder / "write.lock", O_RDWR);
  ASSERT_EQ(lockf(held.get(), F_TLOCK, 0), 0);
  sweep(loop("%n.lock", "maxage=1h"));
  const pid_t child = fork();
  if (child == 0) _exit(lockf(held.get(), F_TEST, 0) == 0 ? 1 : 0);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_P(Sweep, FollowsThePatternIntoOtherRunsFoldersAndNames) {
  for (const std::string name : {"1", "22", "other"}) {
    fs::create_directory(folder / name);
    period(name + "/%n.txt");
  }
  const std::string unfinished = std::string("FLR\0", 4) + std::string(100, 'x');
  for (int i = 0; i < 3; ++i) period("1/%n{1}.jfr", unfinished);
  {
    const auto holder = open("1/%n{1}.html", "first");
    period("1/%n{1}.html");
    EXPECT_THAT(names(), testing::IsSupersetOf({"1/0.unfinished.jfr", "1/0.unfinished.1.jfr", "1/0.1.html"}));
    holder->release();
    ASSERT_TRUE(holder->wait());
    age(holder->name());
  }
  sweep(loop("%p/%t.jfr", "maxage=1h"));
  EXPECT_THAT(names(), ElementsAre("other/0.txt"));
}

TEST_P(Sweep, AFileThatWaitsToBeWrittenAgainIsInUse) {
  auto file = open("%n.jfr", "not as the stream left it");
  file->patch({}, 0);
  file->release();
  ASSERT_FALSE(file->wait());
  age(file->name());
  sweep(loop("%n.jfr", "maxage=1h"));
  EXPECT_THAT(names(), ElementsAre("0.jfr"));
}

TEST_P(Sweep, SeveralAtOnceDeleteNoMoreThanOne) {
  for (int i = 0; i < 300; ++i) period(std::to_string(1000 + i) + "-%n.txt");
  const options::Options options = loop("%n.txt", "maxsize=6430k");
  {
    std::vector<std::jthread> sweepers;
    for (int i = 0; i < 4; ++i) sweepers.emplace_back([&] { EXPECT_EQ(sweep(options), ""); });
  }
  EXPECT_EQ(names().size(), 100U);
  EXPECT_EQ(names().front(), "1200-0.txt");
}

TEST_P(Sweep, KeepsTheNewestDeadBlackboxesByDefault) {
  const auto live = blackbox();
  const std::string oldest = dead_blackbox();
  fs::copy_file(folder / oldest, folder / "belay-7-copied.blackbox");
  fs::rename(folder / dead_blackbox(), folder / "belay-7-keepme.blackbox");
  std::ofstream(folder / "belay-7-abcdef.blackbox") << std::string(kBytes, 'x');
  for (int i = 0; i < 4; ++i) dead_blackbox();
  std::vector<std::string> kept = names();
  EXPECT_EQ(sweep(parsed("start,maxsize=1g,blackbox=" + folder.string())), "");
  EXPECT_THAT(sweep(parsed("start,blackbox=" + folder.string())), HasSubstr(oldest));
  std::erase(kept, oldest);
  EXPECT_EQ(names(), kept);
}

TEST_P(Sweep, CountsWhatBlackboxesOccupyTogetherWithALoopInTheirFolder) {
  period("%n.txt");
  const std::string sparse = dead_blackbox();
  fs::resize_file(folder / sparse, 100 << 20);
  period("%n.txt");
  sweep(loop("%n.txt", "maxsize=180k,blackbox=" + folder.string()));
  EXPECT_THAT(names(), UnorderedElementsAre(sparse, "1.txt"));
}

TEST_P(Sweep, RecognisesTheFirstReleasesFilesOnlyWhenTheyCanBeNothingElse) {
  // As if the JVM had finished it so long ago.
  const auto place = [&](const std::string& stored, const std::string& name,
                         std::chrono::nanoseconds ago = 0s) {
    constexpr size_t kStartAt = 32;
    std::string bytes = contents_of(kStored + stored);
    const uint64_t duration = ByteCursor(std::string_view(bytes).substr(kStartAt + 8)).big_endian(8);
    const std::chrono::nanoseconds end = std::chrono::system_clock::now().time_since_epoch() - ago;
    std::ofstream(folder / name) << bytes.replace(kStartAt, 8, big_endian(end.count() - duration));
  };
  place("v1-loop-0.jfr", "0.jfr");
  place("v1-loop-1.jfr", "1.jfr");
  place("v1-loop-0.jfr", "copy.jfr", 1min);
  place("v1-loop-dump.jfr", "dump.jfr");
  place("v1.jfr", "no-loop.jfr");
  place("v1-loop-1.jfr", "2.jfr");
  std::this_thread::sleep_for(20ms);  // The kernel's clock for files is coarse.
  fs::rename(folder / "2.jfr", folder / "0-renamed.jfr");
  for (const char* name :
       {"belay-23854-a1B2c3.blackbox", "belay-23854-monday.crash.blackbox", "belay-1-a1B2c3.blackbox"})
    ASSERT_EQ(
        std::system(("gunzip <'" + kStored + "v1.blackbox.gz' >'" + (folder / name).string() + "'").c_str()),
        0);

  const options::Options options = loop("%n.jfr", "maxage=1h,blackbox=" + folder.string());
  sweep(options);
  for (const std::string& name : names()) age(folder / name);
  sweep(options);
  EXPECT_THAT(names(), UnorderedElementsAre("copy.jfr", "dump.jfr", "no-loop.jfr", "0-renamed.jfr",
                                            "belay-23854-monday.crash.blackbox", "belay-1-a1B2c3.blackbox"));
}

}  // namespace
}  // namespace belay::control
