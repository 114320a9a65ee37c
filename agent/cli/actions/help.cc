#include "agent/cli/actions/help.h"

#include <array>

#include "agent/cli/actions/actions.h"

namespace belay::cli {
namespace {

using options::Group;
using options::Row;

constexpr size_t kHelpColumn = 28;
constexpr size_t kLineWidth = 100;

constexpr std::string_view kUsage = R"(Belay, a sampling profiler for HotSpot JVMs.

Usage: belay [ACTION] [OPTIONS] TARGET        TARGET is a pid, a name from 'belay ps', or 'jps'
       belay run [OPTIONS] -- COMMAND [ARGUMENTS]
       belay convert [OPTIONS] FILE|DIR...
       belay diff [OPTIONS] [BEFORE] AFTER
       belay recover [OPTIONS] DIR
       belay push [OPTIONS] TARGET|DIR
       belay load|jcmd|threaddump|dumpheap|inspectheap TARGET [ARGUMENTS]

  belay -d 10 -f cpu.html 1234                a flame graph of ten seconds of CPU time
  belay -e alloc -d 1m MyApp                  what allocates, as a summary on the screen
  belay start --all -f app.jfr 1234           record everything until 'belay stop 1234'
  belay dump --from 14:05 --to 14:06 1234     what happened in that minute
  belay convert -e lock -f lock.html app.jfr
  belay run -f new.jfr -- mvn test            every JVM of a build, in one recording
  belay diff --fail-above 10% old.jfr new.jfr
)";

std::string wrapped(std::string line, std::string_view text) {
  std::string lines;
  for (const std::string_view word : pieces(text, ' ')) {
    if (line.size() + word.size() > kLineWidth) {
      line.back() = '\n';
      lines += std::exchange(line, std::string(kHelpColumn, ' '));
    }
    line.append(word).append(" ");
  }
  line.back() = '\n';
  return lines + line;
}

}  // namespace

std::vector<Row> documented_rows() {
  std::vector<Row> rows;
  for (const Action& action : kActions) {
    const Row* in_library = options::find_key(action.word);
    rows.push_back(in_library != nullptr ? *in_library
                                         : Row{Group::kAction, action.word, "", "", action.help});
  }
  for (const Row& row : options::table()) {
    if (row.group != Group::kAction) rows.push_back(row);
  }
  return rows;
}

std::vector<std::string_view> keys_of(Group group) {
  std::vector<std::string_view> keys;
  for (const Row& row : documented_rows()) {
    if (row.group == group) keys.push_back(row.key);
  }
  return keys;
}

std::string_view heading_of(Group group) {
  constexpr std::array<std::string_view, 8> kHeadings{
      "Actions",
      "What to sample",
      "The session",
      "Formats",
      "Output",
      "The command itself",
      "Accepted, with no effect",
      "Not supported",
  };
  return kHeadings.at(static_cast<size_t>(group));
}

std::string command_line_form(const Row& row) {
  const std::string value(row.value_is_optional() ? row.value.substr(1, row.value.size() - 2) : row.value);
  if (row.group == Group::kAction) return std::string(row.key);
  if (row.group == Group::kFormat)
    return value.empty() ? formatted("-o {}", row.key) : formatted("-o {}[={}]", row.key, value);
  const std::string form = joined(pieces(row.flags, ' '), ", ");
  return form.empty() || value.empty() ? form : formatted("{} {}", form, value);
}

std::string help_text() {
  std::string text(kUsage);
  std::optional<Group> group;
  for (const Row& row : documented_rows()) {
    const std::string form = command_line_form(row);
    if (row.group >= Group::kIgnored || form.empty()) continue;
    if (std::exchange(group, row.group) != row.group) text += formatted("\n{}:\n", heading_of(row.group));
    text += wrapped(formatted("  {:<{}} ", form, kHelpColumn - 3), row.help);
  }
  return text +
         "\nA TIME is 500us or 1.5ms, a SIZE 512k or 1.5m, a PERIOD 30s or 5m, and WHEN a PERIOD or "
         "23:30:00.\n";
}

}  // namespace belay::cli
