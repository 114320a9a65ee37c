#include "agent/cli/actions/help.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include <cstdio>

#include "agent/cli/actions/destination.h"

namespace belay::cli {
namespace {

using options::Group;
using options::Row;
using testing::HasSubstr;

std::string code(const std::string& text) { return text.empty() ? "" : "`" + text + "`"; }

std::string option_string_form(const Row& row) {
  std::string key(row.key);
  if (!row.in_option_string()) return "";
  if (row.value.empty()) return key;
  return row.value_is_optional() ? key + "[=" + std::string(row.value.substr(1))
                                 : key + "=" + std::string(row.value);
}

std::string reference_tables() {
  std::string text;
  std::optional<Group> group;
  for (const Row& row : documented_rows()) {
    if (std::exchange(group, row.group) != row.group) {
      text += "\n## " + std::string(heading_of(row.group)) +
              "\n\n| Command | Option string | Meaning |\n|---|---|---|\n";
    }
    text += "| " + code(command_line_form(row)) + " | " + code(option_string_form(row)) + " | " +
            std::string(row.help) + " |\n";
  }
  return text + "\n";
}

TEST(Reference, ThePageIsInStepWithTheTable) {
  const std::string path = BELAY_SOURCE_DIR "/docs/options.md";
  const std::string page = read_file_at(AT_FDCWD, path).value_or("");
  const std::string opening =
      "<!-- From agent/options/table.cc. To update: BELAY_UPDATE_DOCS=1 ctest -R '^cli$' -->\n";
  const size_t begin = page.find(opening);
  const size_t end = page.find("<!-- End of the generated part. -->");
  ASSERT_LT(begin, end);
  const std::string wanted = page.substr(0, begin) + opening + reference_tables() + page.substr(end);
  if (getenv("BELAY_UPDATE_DOCS") != nullptr) {
    Console console;
    EXPECT_TRUE(Destination::open(path)->write(wanted, console));
  } else {
    EXPECT_TRUE(page == wanted) << path << " is out of date. " << opening;
  }
}

TEST(Help, ShowsWhatWorksAndFitsItsWidth) {
  const std::string text = help_text();
  EXPECT_THAT(text, HasSubstr("\n  -i, --interval TIME "));
  EXPECT_THAT(text, HasSubstr("\n  -o flat[=N] "));
  EXPECT_THAT(text, testing::Not(HasSubstr("Listening for commands")));
  for (const std::string_view line : pieces(text, '\n')) EXPECT_LE(line.size(), 100) << line;
}

std::string completed_by_bash(const std::string& words) {
  const std::string script = *completion_script("bash") +
                             "belay() { printf 'PID\\n7 ann App\\n8 bob $(exit)\\n'; }\n" + "COMP_WORDS=(" +
                             words + "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _belay; echo ${COMPREPLY[*]}";
  setenv("BELAY_TEST_SCRIPT", script.c_str(), 1);
  FILE* bash = popen("bash -c \"$BELAY_TEST_SCRIPT\"", "r");
  std::string completions = read_all(fileno(bash)).value_or("");
  EXPECT_EQ(pclose(bash), 0);
  return completions;
}

TEST(Completions, BashOffersActionsFlagsValuesAndTargets) {
  EXPECT_EQ(completed_by_bash("belay sta"), "start status\n");
  EXPECT_EQ(completed_by_bash("belay --all"), "--alloc --all --all-user\n");
  EXPECT_EQ(completed_by_bash("belay -e l"), "live lock leak\n");
  EXPECT_EQ(completed_by_bash("belay -o fl"), "flamegraph flat\n");
  EXPECT_THAT(completed_by_bash("belay stop ''"), testing::EndsWith(" 7 App 8\n"));
  EXPECT_EQ(completed_by_bash("belay convert ''"), "\n");
  EXPECT_FALSE(completion_script("csh"));
}

}  // namespace
}  // namespace belay::cli
