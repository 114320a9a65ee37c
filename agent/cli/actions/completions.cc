#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/help.h"

namespace belay::cli {
namespace {

using options::Group;
using options::Row;

// With no match, "-o default" completes a file's name. compgen expands its words, and other users choose
// the names of their JVMs, so only plain ones are offered.
constexpr std::string_view kBash = R"sh(_belay() {{
  local words current=${{COMP_WORDS[COMP_CWORD]}}
  case ${{COMP_WORDS[COMP_CWORD-1]}} in
{}    *) case "$current ${{COMP_WORDS[*]:0:COMP_CWORD}} " in
      -*) words='{}' ;;
      *' {} '*) words= ;;
      *) words="{} $({} | grep -E '^[[:alnum:]._-]+$')" ;;
    esac ;;
  esac
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _belay belay asprof profiler.sh
)sh";
constexpr std::string_view kListTargets = "belay ps 2>/dev/null | awk 'NR > 1 { print $1; print $3 }'";

std::string choices_of(const Row& row) {
  return row.value == "FORMAT" ? joined(keys_of(Group::kFormat), " ") : std::string(row.choices);
}
bool takes_path(const Row& row) { return row.value == "PATH" || row.value == "DIR"; }
bool is_offered(const Row& row) { return row.group < Group::kIgnored && !row.flags.empty(); }

std::string actions_on_files(std::string_view separator) {
  std::vector<std::string_view> words;
  for (const Action& action : kActions) {
    if (action.kind == Action::Kind::kOnFiles || action.kind == Action::Kind::kLaunch)
      words.push_back(action.word);
  }
  return joined(words, separator);
}

std::string bash_script() {
  std::vector<std::string_view> flags;
  std::string cases;
  for (const Row& row : options::table()) {
    if (!is_offered(row)) continue;
    flags.push_back(row.flags);
    if (!row.value.empty())
      cases += formatted("    {}) words='{}' ;;\n", joined(pieces(row.flags, ' '), "|"), choices_of(row));
  }
  return formatted(kBash, cases, joined(flags, " "), actions_on_files(" '*|*' "),
                   joined(keys_of(Group::kAction), " "), kListTargets);
}

std::string fish_script() {
  std::string script = formatted(
      "complete -c belay -n 'not __fish_seen_subcommand_from {}' -f -a '(belay ps | string match -rg "
      "\"^(\\d+)\")'\n",
      actions_on_files(" "));
  script += "complete -c belay -n '__fish_seen_subcommand_from push' -F\n";
  for (const Row& row : documented_rows()) {
    if (row.group != Group::kAction && !is_offered(row)) continue;
    script += "complete -c belay";
    if (row.group == Group::kAction) script += formatted(" -n __fish_use_subcommand -a {}", row.key);
    for (const std::string_view flag : pieces(row.flags, ' '))
      script +=
          flag.starts_with("--") ? formatted(" -l {}", flag.substr(2)) : formatted(" -s {}", flag.substr(1));
    if (!row.value.empty()) script += takes_path(row) ? " -r -F" : formatted(" -x -a '{}'", choices_of(row));
    script += " -d '";
    for (const char c : row.help.substr(0, row.help.find(';')))
      script.append(c == '\'' ? "\\" : "").push_back(c);
    script += "'\n";
  }
  return script;
}

}  // namespace

Outcome<std::string> completion_script(std::string_view shell) {
  if (shell == "bash") return bash_script();
  if (shell == "zsh") return "autoload -U +X bashcompinit && bashcompinit\n" + bash_script();
  if (shell == "fish") return fish_script();
  return Failure{"completions needs the name of a shell: bash, zsh or fish",
                 "For example: source <(belay completions bash)"};
}

Outcome<> completions(const Invocation& call, Console& /*console*/) {
  const Outcome<std::string> script =
      completion_script(call.operands.size() == 1 ? call.operands.front() : "");
  return script ? print(*script) : script.error();
}

}  // namespace belay::cli
