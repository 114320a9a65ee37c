// The command as a process.

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/formatted.h"
#include "agent/profile/blackbox/blackbox.h"
#include "agent/profile/test_support.h"
#include "safety/platform/sanitizer.h"

namespace belay::profile::test {

void function_in_the_sample() {}

namespace {

using testing::HasSubstr;

class CommandWithLittleMemory : public testing::Test {
  void SetUp() override {
    if (sanitizer::kEnabled) GTEST_SKIP() << "A sanitizer needs more addresses than any such limit leaves";
    if (contents_of("/proc/thread-self/maps").find("/qemu-") != std::string::npos)
      GTEST_SKIP() << "qemu-user needs more addresses than the limit leaves";
  }
};

TEST_F(CommandWithLittleMemory, WritesMoreThanItCouldHold) {
  const Directory directory;
  const std::string lines = formatted("seq -f '{};b%.0f 1' 20000", std::string(4000, 'a'));
  const std::string command = formatted(
      "{0} | wc -c >'{2}/in'; ulimit -v 60000; {0} | '{1}' convert -o collapsed - | wc -c >'{2}/out'", lines,
      BELAY_COMMAND, directory.path());
  ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(cert-env33-c)
  EXPECT_GT(std::stol(contents_of(directory.path() + "/in")), 80'000'000);
  EXPECT_EQ(contents_of(directory.path() + "/out"), contents_of(directory.path() + "/in"));
}

TEST_F(CommandWithLittleMemory, SaysThatItRanOut) {
  const Directory directory;
  const std::string output = directory.write("out.collapsed", "earlier 1\n");
  const std::string command =
      formatted("ulimit -v 60000; seq -f 'a;b%.0f 1' 100000000 | '{}' convert -f '{}' - 2>'{}/err'",
                BELAY_COMMAND, output, directory.path());
  const int status = std::system(command.c_str());  // NOLINT(cert-env33-c)
  EXPECT_EQ(WEXITSTATUS(status), 200);
  EXPECT_THAT(contents_of(directory.path() + "/err"), HasSubstr("[ERROR] Ran out of memory"));
  EXPECT_EQ(contents_of(output), "earlier 1\n");
}

TEST(Command, SurvivesALibraryThatIsCutShortWhileItsNamesAreMapped) {
  const Directory directory;
  // This program's names are many enough to be mapped.
  const std::string library = directory.write("library", contents_of("/proc/self/exe"));
  auto* function = reinterpret_cast<char*>(&function_in_the_sample);
  Dl_info self{};
  ASSERT_NE(dladdr(function, &self), 0);
  const auto address = static_cast<uint32_t>(function - static_cast<char*>(self.dli_fbase));

  const auto box = *Blackbox::create(directory.path(), example_info(), Recorder::kShape, 8192);
  Recorder recorder(box->descriptor(), Blackbox::kStoreOffset);
  const Dictionary::Id module = recorder.entry(std::string(bytes_of(record::ModuleEntry{})) + library);
  recorder.push(0, Recorder::sample({.time = kStart, .weight = 10 * kMillisecond, .count = 1, .thread = 7},
                                    {{record::FrameKind::kNative, module, address}}));

  const std::string output = directory.path() + "/out.collapsed";
  const auto recover_cutting = [&](const std::string& file) {
    const std::string command =
        formatted("BELAY_CUT='{}' '{}' recover -f '{}' '{}'", file, BELAY_CUTTING_MMAP, output, box->path());
    EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(cert-env33-c)
    return contents_of(output);
  };
  EXPECT_THAT(recover_cutting(""), HasSubstr("function_in_the_sample 1\n"));
  EXPECT_THAT(recover_cutting(library), AllOf(Not(HasSubstr("function_in_the_sample")), HasSubstr(" 1\n")));
}

}  // namespace
}  // namespace belay::profile::test
