#include "agent/perf/event_name.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <bit>

#include "agent/perf/numbers.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::perf {
namespace {

using Kind = EventName::Kind;

constexpr uint64_t kForRareEvents = 1000;
constexpr uint64_t kForCommonEvents = 1'000'000;

struct Common {
  std::string_view name;
  uint32_t type;
  uint64_t config;
  uint64_t interval = 1;
};

constexpr uint64_t load_misses(uint64_t cache) {
  return cache | (PERF_COUNT_HW_CACHE_OP_READ << 8) | (PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
}

constexpr auto kCommonEvents = std::to_array<Common>({
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, kForCommonEvents},
    {"cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, kForCommonEvents},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, kForCommonEvents},
    {"bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES, kForCommonEvents},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, kForCommonEvents},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, kForCommonEvents},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, kForRareEvents},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, kForCommonEvents},
    {"branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, kForCommonEvents},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, kForRareEvents},
    {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, load_misses(PERF_COUNT_HW_CACHE_L1D), kForCommonEvents},
    {"L1-icache-load-misses", PERF_TYPE_HW_CACHE, load_misses(PERF_COUNT_HW_CACHE_L1I), kForCommonEvents},
    {"LLC-load-misses", PERF_TYPE_HW_CACHE, load_misses(PERF_COUNT_HW_CACHE_LL), kForRareEvents},
    {"dTLB-load-misses", PERF_TYPE_HW_CACHE, load_misses(PERF_COUNT_HW_CACHE_DTLB), kForRareEvents},
    {"iTLB-load-misses", PERF_TYPE_HW_CACHE, load_misses(PERF_COUNT_HW_CACHE_ITLB), kForRareEvents},
});

EventName from_common(const Common& common) {
  const bool software = common.type == PERF_TYPE_SOFTWARE;
  const bool switches = software && common.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
  return {.kind = software ? Kind::kSoftware : Kind::kHardware,
          .text = std::string(common.name),
          .type = common.type,
          .config = common.config,
          .default_interval = common.interval,
          .only_in_kernel = switches || (software && common.config == PERF_COUNT_SW_CPU_MIGRATIONS),
          .precedes_waits = switches};
}

// Takes a number that follows the last separator off the text.
std::optional<uint64_t> take_suffix(std::string_view& text, char separator) {
  const size_t at = text.rfind(separator);
  const std::optional<uint64_t> number = at == kNowhere ? std::nullopt : to_number(text.substr(at + 1));
  if (number) text = text.substr(0, at);
  return number;
}

bool is_plain_word(std::string_view text) {
  return !text.empty() &&
         lowercase(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == kNowhere;
}

Result<EventName> parse_breakpoint(std::string_view text, uint32_t access) {
  const size_t colon = text.rfind(':');
  if (colon != kNowhere && (colon == 0 || text[colon - 1] != ':')) {
    constexpr std::array<std::string_view, 5> kAccesses = {"", "r", "w", "rw", "x"};  // By their values.
    const std::string_view asked = text.substr(colon + 1);
    const auto* found = std::ranges::find(kAccesses, asked == "wr" ? "rw" : asked);
    if (found == kAccesses.end() || found->empty()) return Error{"a breakpoint's access is r, w, rw or x"};
    access = static_cast<uint32_t>(found - kAccesses.begin());
    text = text.substr(0, colon);
  }
  const uint64_t length = take_suffix(text, '/').value_or(1);
  if (length > sizeof(uint64_t) || !std::has_single_bit(length))
    return Error{"a breakpoint's length is 1, 2, 4 or 8"};
  const uint64_t offset = take_suffix(text, '+').value_or(0);
  const std::optional<uint64_t> address = to_number(text);
  if (text.empty() || text.find('/') != kNowhere)
    return Error{"write a breakpoint as mem:ADDRESS or mem:SYMBOL, then [+OFFSET][/LENGTH][:rwx]"};
  return EventName{.kind = Kind::kBreakpoint,
                   .type = PERF_TYPE_BREAKPOINT,
                   .subject = std::string(address ? "" : text),
                   .offset = address.value_or(0) + offset,
                   .access = access,
                   .length = static_cast<uint32_t>(access == HW_BREAKPOINT_X ? sizeof(void*) : length)};
}

Result<EventName> parse_probe(std::string_view prefix, std::string_view text) {
  const bool in_kernel = prefix.starts_with('k');
  const bool on_return = prefix.ends_with("retprobe");
  const std::optional<uint64_t> offset = take_suffix(text, '+');
  if (in_kernel && text.empty()) return Error{formatted("write it as {}:FUNCTION[+OFFSET]", prefix)};
  if (!in_kernel && (!offset || !text.starts_with('/')))
    return Error{formatted("write it as {}:/PATH+OFFSET, with the function's offset in that file", prefix)};
  if (!in_kernel && on_return && base_name(text) == "libjvm.so") {
    return Error{"a uretprobe replaces return addresses, which the JVM reads in its own code; use uprobe"};
  }
  return EventName{.kind = in_kernel ? Kind::kKprobe : Kind::kUprobe,
                   .only_in_kernel = in_kernel,
                   .precedes_waits = in_kernel,
                   .subject = std::string(text),
                   .offset = offset.value_or(0),
                   .on_return = on_return};
}

// Those of system calls count as user mode.
Result<EventName> parse_tracepoint(std::string_view group, std::string_view name) {
  const std::optional<uint64_t> id = group == "trace" ? to_number(name) : std::nullopt;
  if (!is_plain_word(group) || !is_plain_word(name) || (group == "trace" && !id))
    return Error{"write a tracepoint as GROUP:NAME or trace:ID"};
  if (std::ranges::count(kCommonEvents, group, &Common::name) != 0)
    return Error{"an event takes no modifier; alluser leaves the kernel out"};
  return EventName{.kind = Kind::kTracepoint,
                   .type = PERF_TYPE_TRACEPOINT,
                   .config = id.value_or(0),
                   .only_in_kernel = !id && !group.ends_with("syscalls"),
                   .precedes_waits = true,
                   .subject = id ? "" : formatted("{}/{}", group, name)};
}

Result<EventName> parse_pmu_event(std::string_view text) {
  const std::string_view pmu = take_until(text, "/");
  const std::string_view terms = take_until(text, "/");
  if (!is_plain_word(pmu) || terms.empty() || !text.empty())
    return Error{"write it as PMU/EVENT/ or PMU/TERM=VALUE:TERM=VALUE/"};
  return EventName{.kind = Kind::kPmu,
                   .default_interval = kForRareEvents,
                   .subject = std::string(pmu),
                   .terms = std::string(terms)};
}

Result<EventName> parse_by_form(std::string_view text) {
  std::string_view rest = text;
  const std::string_view prefix = take_until(rest, ":");
  const bool has_prefix = prefix != text && !rest.starts_with(':');
  if (has_prefix && prefix == "mem") return parse_breakpoint(rest, HW_BREAKPOINT_RW);
  if (has_prefix && std::ranges::count(pieces("kprobe kretprobe uprobe uretprobe", ' '), prefix) != 0)
    return parse_probe(prefix, rest);
  if (prefix.find('/') != kNowhere) return parse_pmu_event(text);
  if (has_prefix) return parse_tracepoint(prefix, rest);
  // So `read` and `rand` are functions.
  const bool is_raw = text.starts_with('r') && text.find_first_of("0123456789") != kNowhere;
  if (const std::optional<uint64_t> code = is_raw ? to_integer(text.substr(1), 16) : std::nullopt) {
    return EventName{
        .kind = Kind::kHardware, .type = PERF_TYPE_RAW, .config = *code, .default_interval = kForRareEvents};
  }
  return parse_breakpoint(text, HW_BREAKPOINT_X);
}

}  // namespace

std::vector<std::string_view> common_event_names() {
  std::vector<std::string_view> names(kCommonEvents.size());
  std::ranges::transform(kCommonEvents, names.begin(), &Common::name);
  return names;
}

Result<EventName> parse_event_name(std::string_view text) {
  for (const Common& common : kCommonEvents) {
    if (lowercase(common.name) == lowercase(text)) return from_common(common);
  }
  Result<EventName> name = parse_by_form(text);
  if (name) name->text = text;
  return name;
}

}  // namespace belay::perf
