#include "agent/cli/terminal/help.h"

#include <array>

#include "agent/cli/terminal/console.h"

namespace belay::cli {
namespace {

using options::Group;
using options::Row;

constexpr size_t kHelpColumn = 28;
constexpr size_t kLineWidth = 100;

constexpr std::string_view kUsage = R"(Belay, a sampling profiler for HotSpot JVMs.

Usage: belay [ACTION] [OPTIONS] TARGET        TARGET is a pid, a name from 'belay ps', or 'jps'
       belay convert [OPTIONS] FILE...
       belay diff [OPTIONS] BEFORE AFTER
       belay recover [OPTIONS] DIR
       belay load|jcmd|threaddump|dumpheap|inspectheap TARGET [ARGUMENTS]

  belay -d 10 -f cpu.html 1234                a flame graph of ten seconds of CPU time
  belay -e alloc -d 1m MyApp                  what allocates, as a summary on the screen
  belay start --all -f app.jfr 1234           record everything until 'belay stop 1234'
  belay convert -e lock -f lock.html app.jfr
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

std::string words_of(Group group) {
  std::string words;
  for (const Row& row : options::table()) {
    if (row.group == group) words.append(words.empty() ? "" : " ").append(row.key);
  }
  return words;
}

std::string choices_of(const Row& row) {
  return row.value == "FORMAT" ? words_of(Group::kFormat) : std::string(row.choices);
}
bool takes_path(const Row& row) { return row.value == "PATH" || row.value == "DIR"; }
bool is_offered(const Row& row) { return row.group < Group::kIgnored && !row.flags.empty(); }

constexpr std::string_view kListTargets = "belay ps 2>/dev/null | awk 'NR > 1 { print $1; print $3 }'";

std::string bash_script() {
  std::string flags;
  std::string cases;
  for (const Row& row : options::table()) {
    if (!is_offered(row)) continue;
    flags.append(" ").append(row.flags);
    if (row.value.empty()) continue;
    std::string pattern;
    for (const std::string_view flag : pieces(row.flags, ' '))
      pattern.append(pattern.empty() ? "" : "|").append(flag);
    cases += "    " + pattern + ") words='" + choices_of(row) + "' ;;\n";
  }
  // With no match, "-o default" completes a file's name. compgen expands its words, and other users choose
  // the names of their JVMs, so only plain ones are offered.
  return "_belay() {\n"
         "  local words current=${COMP_WORDS[COMP_CWORD]}\n"
         "  case ${COMP_WORDS[COMP_CWORD-1]} in\n" +
         cases +
         "    *) case \"$current ${COMP_WORDS[*]:0:COMP_CWORD} \" in\n"
         "      -*) words='" +
         flags.substr(1) +
         "' ;;\n"
         "      *' convert '*|*' diff '*|*' recover '*) words= ;;\n"
         "      *) words=\"" +
         words_of(Group::kAction) + " $(" + std::string(kListTargets) +
         " | grep -E '^[[:alnum:]._-]+$')\" ;;\n"
         "    esac ;;\n"
         "  esac\n"
         "  COMPREPLY=($(compgen -W \"$words\" -- \"$current\"))\n"
         "}\n"
         "complete -o default -F _belay belay asprof profiler.sh\n";
}

std::string fish_script() {
  const auto described = [](std::string_view help) {
    std::string text = " -d '";
    for (const char c : help.substr(0, help.find(';'))) text.append(c == '\'' ? "\\" : "").push_back(c);
    return text + "'\n";
  };
  std::string script =
      "complete -c belay -n 'not __fish_seen_subcommand_from convert diff recover' -f -a '(belay ps | string "
      "match -rg \"^(\\d+)\")'\n";
  for (const Row& row : options::table()) {
    if (row.group == Group::kAction) {
      script += "complete -c belay -n __fish_use_subcommand -a " + std::string(row.key) + described(row.help);
    }
    if (!is_offered(row)) continue;
    script += "complete -c belay";
    for (const std::string_view flag : pieces(row.flags, ' ')) {
      script.append(flag.starts_with("--") ? " -l " : " -s ")
          .append(flag.substr(flag.find_first_not_of('-')));
    }
    if (!row.value.empty()) script += takes_path(row) ? " -r -F" : " -x -a '" + choices_of(row) + "'";
    script += described(row.help);
  }
  return script;
}

}  // namespace

std::string_view heading_of(Group group) {
  constexpr std::array<std::string_view, 8> kHeadings{"Actions",
                                                      "What to sample",
                                                      "The session",
                                                      "Formats",
                                                      "Output",
                                                      "The command itself",
                                                      "Accepted, with no effect",
                                                      "Not supported"};
  return kHeadings.at(static_cast<size_t>(group));
}

std::string command_line_form(const Row& row) {
  const std::string value(row.value_is_optional() ? row.value.substr(1, row.value.size() - 2) : row.value);
  if (row.group == Group::kAction) return std::string(row.key);
  if (row.group == Group::kFormat)
    return "-o " + std::string(row.key) + (value.empty() ? "" : "[=" + value + "]");
  std::string form;
  for (const std::string_view flag : pieces(row.flags, ' '))
    form.append(form.empty() ? "" : ", ").append(flag);
  return form.empty() || value.empty() ? form : form + " " + value;
}

std::string help_text() {
  std::string text(kUsage);
  std::optional<Group> group;
  for (const Row& row : options::table()) {
    const std::string form = command_line_form(row);
    if (row.group >= Group::kIgnored || form.empty()) continue;
    if (std::exchange(group, row.group) != row.group)
      text += "\n" + std::string(heading_of(row.group)) + ":\n";
    text += wrapped(padded("  " + form, kHelpColumn), row.help);
  }
  return text +
         "\nA TIME is 500us or 1.5ms, a SIZE 512k or 1.5m, a PERIOD 30s or 5m, and WHEN a PERIOD or "
         "23:30:00.\n";
}

Outcome<std::string> completion_script(std::string_view shell) {
  if (shell == "bash") return bash_script();
  if (shell == "zsh") return "autoload -U +X bashcompinit && bashcompinit\n" + bash_script();
  if (shell == "fish") return fish_script();
  return Failure{"completions needs the name of a shell: bash, zsh or fish",
                 "For example: source <(belay completions bash)"};
}

}  // namespace belay::cli
