#include "stress/runner/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace belay::stress {
namespace {

std::string_view word_for(Verdict verdict) {
  constexpr std::array<std::string_view, 3> kWords = {"pass", "FAIL", "SKIP"};
  return kWords.at(static_cast<size_t>(verdict));
}

// A crashing JVM can print any bytes, and XML cannot hold them all: those outside ASCII are spelled out.
std::string escaped(std::string_view raw) {
  std::string out;
  for (const unsigned char c : raw) {
    if (c == '<' || c == '>' || c == '&' || c == '"') {
      out += fmt::format("&#{};", int{c});
    } else if ((c < ' ' && c != '\n' && c != '\t') || c > '~') {
      out += fmt::format("\\x{:02x}", c);
    } else {
      out += static_cast<char>(c);
    }
  }
  return out;
}

auto count(const std::vector<Finding>& findings, Verdict verdict) {
  return std::ranges::count(findings, verdict, &Finding::verdict);
}

std::string totals(const std::vector<Finding>& findings) {
  return fmt::format("{} passed, {} failed, {} skipped", count(findings, Verdict::kPass),
                     count(findings, Verdict::kFail), count(findings, Verdict::kSkip));
}

std::string first_line(const Finding& finding) { return finding.detail.substr(0, finding.detail.find('\n')); }

std::string full_account(const Finding& finding) {
  if (finding.verdict != Verdict::kFail) return finding.detail;
  return fmt::format("{}\nevidence: {}\nreplay: {}", finding.detail, finding.evidence, finding.replay);
}

std::string subject_of(const Finding& finding) {
  return fmt::format("JDK {}{}{}", finding.trial.jdk.version, finding.profiler.empty() ? "" : " with ",
                     finding.profiler);
}

// A column is a profiler, and a JDK's version and its home, since two JDKs may share a version.
struct Grid {
  using Column = std::tuple<std::string, int, std::string>;

  explicit Grid(const std::vector<Finding>& findings) {
    std::map<Column, const Finding*> blank;
    for (const Finding& finding : findings) blank[column_of(finding)] = nullptr;
    for (const auto& [column, unused] : blank) {
      const auto& [profiler, version, home] = column;
      headings.push_back(fmt::format("JDK {}", version));
      if (!profiler.empty()) ++profilers[profiler];
    }
    for (const Finding& finding : findings) {
      rows.try_emplace(finding.trial.name(), blank).first->second[column_of(finding)] = &finding;
    }
  }
  static Column column_of(const Finding& finding) {
    return {finding.profiler, finding.trial.jdk.version, finding.trial.jdk.home};
  }

  Words headings;
  std::map<std::string, int> profilers;  // With the number of their columns.
  std::map<std::string, std::map<Column, const Finding*>> rows;
};

}  // namespace

std::string progress_line(const Finding& finding) {
  return fmt::format("{} {:<38} JDK {:<2} {:5.1f} s  {}\n", word_for(finding.verdict), finding.trial.name(),
                     finding.trial.jdk.version, finding.seconds, first_line(finding));
}

std::string terminal_report(const std::vector<Finding>& findings) {
  const Grid grid(findings);
  std::string out;
  for (const auto& [profiler, columns] : grid.profilers) {
    out += fmt::format("\n{} for {} columns: {}", out.empty() ? "First" : "Then", columns, profiler);
  }
  out += fmt::format("\n{:<38}", "");
  for (const std::string& heading : grid.headings) out += fmt::format("{:>8}", heading);
  for (const auto& [name, cells] : grid.rows) {
    out += fmt::format("\n{:<38}", name);
    for (const auto& [column, finding] : cells) {
      out += fmt::format("{:>8}", finding != nullptr ? word_for(finding->verdict) : "-");
    }
  }
  out += "\n\n";
  for (const Verdict verdict : {Verdict::kSkip, Verdict::kFail}) {
    for (const Finding& finding : findings) {
      if (finding.verdict != verdict) continue;
      out += fmt::format("{} {} on {}: {}\n", word_for(verdict), finding.trial.name(), subject_of(finding),
                         full_account(finding));
    }
  }
  return out + totals(findings) + "\n";
}

std::string junit_report(const std::vector<Finding>& findings) {
  constexpr std::array<std::string_view, 3> kBodies = {
      "<system-out>{1}</system-out>", "<failure message=\"{0}\">{1}</failure>", "<skipped message=\"{0}\"/>"};
  std::string out = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuite name=\"belay-stress\" tests=\"{}\" failures=\"{}\" skipped=\"{}\">\n",
      findings.size(), count(findings, Verdict::kFail), count(findings, Verdict::kSkip));
  for (const Finding& finding : findings) {
    const std::string body = fmt::format(fmt::runtime(kBodies.at(static_cast<size_t>(finding.verdict))),
                                         escaped(first_line(finding)), escaped(full_account(finding)));
    out += fmt::format("  <testcase classname=\"{}\" name=\"{} on {}\" time=\"{:.2f}\">{}</testcase>\n",
                       escaped(finding.trial.scenario->name()), escaped(finding.trial.test->name),
                       escaped(subject_of(finding)), finding.seconds, body);
  }
  return out + "</testsuite>\n";
}

std::string checks_report(const std::vector<Finding>& findings) {
  std::string out = "case\tjdk\tcheck\tactual\tleast\tmost\n";
  for (const Finding& finding : findings) out += finding.checks;
  return out;
}

std::string html_report(const std::vector<Finding>& findings, std::string_view heading) {
  const Grid grid(findings);
  std::string out = fmt::format(R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><title>belay-stress</title>
<style>
body {{ font: 15px system-ui, sans-serif; margin: 2em }}
table {{ border-collapse: collapse }}
th, td {{ border: 1px solid #ccc; padding: .25em .75em; text-align: left; vertical-align: top }}
pre {{ white-space: pre-wrap; overflow-wrap: anywhere; max-width: 70ch }}
.pass {{ background: #dff3df }} .FAIL {{ background: #fbd9d9 }} .SKIP {{ background: #fdf3d0 }}
</style>
<h1>belay-stress</h1><p>{}</p><p>{}</p>
<table>)",
                                escaped(heading), totals(findings));
  if (!grid.profilers.empty()) out += "<tr><td>";
  for (const auto& [profiler, columns] : grid.profilers)
    out += fmt::format("<th colspan={}>{}", columns, escaped(profiler));
  out += "<tr><th>Scenario";
  for (const std::string& jdk : grid.headings) out += "<th>" + jdk;
  for (const auto& [name, cells] : grid.rows) {
    out += "\n<tr><th>" + escaped(name);
    for (const auto& [column, finding] : cells) {
      if (finding == nullptr) {
        out += "<td>";
        continue;
      }
      out += fmt::format("<td class={0}><details><summary>{0}</summary><pre>{1:.1f} s\n{2}</pre></details>",
                         word_for(finding->verdict), finding->seconds, escaped(full_account(*finding)));
    }
  }
  return out + "\n</table></html>\n";
}

}  // namespace belay::stress
