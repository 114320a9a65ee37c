#include "agent/sources/proc/process_stat.h"

#include <unistd.h>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/resident/clock.h"
#include "agent/schema/process_fields.h"
#include "safety/platform/machine.h"

namespace belay::sources {
namespace {

// The first number of the line that has this name, which is not the first line.
uint64_t number_named(std::string_view text, std::string_view name) {
  take_until(text, formatted("\n{}:", name));
  text = trimmed(take_until(text, "\n"));
  return to_integer(text.substr(0, text.find_first_of(" \t"))).value_or(0);
}

}  // namespace

// The name may hold anything, parentheses too.
std::optional<ProcessStat> parse_process_stat(std::string_view line) {
  constexpr size_t kStateField = 3;  // As proc(5) numbers them.
  constexpr size_t kLastField = 24;
  const size_t opens = line.find('(');
  const size_t closes = line.rfind(')');
  if (closes == kNowhere || opens > closes) return std::nullopt;
  const std::vector<std::string_view> fields = pieces(line.substr(closes + 1), ' ');
  if (fields.size() <= kLastField - kStateField) return std::nullopt;
  const auto field = [&](size_t number) { return to_integer(fields[number - kStateField]).value_or(0); };
  const uint64_t tick = resident::kNanosPerSecond / sysconf(_SC_CLK_TCK);
  return ProcessStat{.name = std::string(line.substr(opens + 1, closes - opens - 1)),
                     .state = fields.front().front(),
                     .parent = field(4),
                     .minor_faults = field(10),
                     .major_faults = field(12),
                     .user_time = field(14) * tick,
                     .system_time = field(15) * tick,
                     .threads = field(20),
                     .started = field(22) * tick,
                     .virtual_bytes = field(23),
                     .resident_bytes = field(kLastField) * machine::page_size()};
}

std::string process_values(pid_t pid, const ProcessStat& stat, uint64_t thousandths_of_cpu) {
  constexpr uint64_t kNanosPerMilli = 1'000'000;
  const Descriptor folder(formatted("/proc/{}", pid), O_PATH | O_DIRECTORY);
  const std::string status = read_file_at(folder.get(), "status").value_or("");
  const std::string io = read_file_at(folder.get(), "io").value_or("");
  const auto bytes = [&](std::string_view name) { return number_named(status, name) * 1024; };
  const uint64_t boot = resident::read_clock(CLOCK_REALTIME) - resident::read_clock(CLOCK_BOOTTIME);
  std::string values(kBeforeProcessValues);
  const auto put = [&](const auto&... value) {
    static_assert(sizeof...(value) == kProcessFields.size());
    ((values += formatted("{}\n", value)), ...);
  };
  put(pid, stat.parent, printable(to_utf8(stat.name)),
      printable(to_utf8(read_link_at(folder.get(), "exe").value_or(""))), number_named(status, "Uid"),
      static_cast<int>(stat.state), (boot + stat.started) / kNanosPerMilli, stat.user_time / kNanosPerMilli,
      stat.system_time / kNanosPerMilli, thousandths_of_cpu, stat.threads, stat.virtual_bytes,
      stat.resident_bytes, bytes("RssAnon"), bytes("RssFile"), bytes("RssShmem"), stat.minor_faults,
      stat.major_faults, number_named(io, "read_bytes"), number_named(io, "write_bytes"));
  return values;
}

}  // namespace belay::sources
