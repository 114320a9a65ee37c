#include "agent/options/counting.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "agent/options/table.h"
#include "agent/options/values.h"
#include "agent/perf/event_name.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::options {

std::string suggest_event(std::string_view name) {
  std::vector<std::string_view> known = pieces(find_key("event")->choices, ' ');
  std::ranges::copy(perf::common_event_names(), std::back_inserter(known));
  return suggestion(name, known);
}

bool names_a_counter(std::string_view name) {
  const auto has_any = [&](std::string_view marks) { return name.find_first_of(marks) != kNowhere; };
  const auto is_it = [&](std::string_view common) { return lowercase(common) == lowercase(name); };
  if (std::ranges::any_of(perf::common_event_names(), is_it) || has_any(":") || name.ends_with('/'))
    return true;
  if (name.empty() || has_any(".- =") || find_key(name) != nullptr) return false;
  // The C library's functions that look like a slip for an event. The command is static, and finds none.
  constexpr auto kNearEvents = std::to_array<std::string_view>(
      {"calloc", "clock",  "cproj", "ctime",  "flock",  "ftime",  "isnan",   "lockf",   "lockf64",
       "lseek",  "malloc", "mlock", "mlock2", "mtrace", "ptrace", "pvalloc", "realloc", "rtime",
       "scanf",  "srand",  "stime", "times",  "twalk",  "utime",  "utimes",  "valloc",  "vtimes"});
  return has_any("_/") || suggest_event(name).empty() || std::ranges::count(kNearEvents, name) > 0 ||
         dlsym(RTLD_DEFAULT, std::string(name).c_str()) != nullptr;
}

Status add_counter(Draft& draft, std::string_view name) {
  const Result<perf::EventName> parsed = perf::parse_event_name(name);
  if (!parsed) return parsed.error();
  std::string& current = draft.options.counter.name;
  if (!current.empty() && current != parsed->text)
    return Error{
        formatted("only one perf event or native function can be sampled, and {} came first", current)};
  draft.options.output.counter = current = parsed->text;
  return add_event(draft, Metric::kCounter, "");
}

Result<uint64_t> parse_event_count(std::string_view text) {
  constexpr uint64_t kMost = uint64_t{1} << 40;
  constexpr std::array<uint64_t, 3> kFactors = {1 << 10, 1'000'000, 1 << 30};  // As in async-profiler.
  text = trimmed(text);
  const size_t unit = text.empty() ? kNowhere : std::string_view("kmg").find(lowercase(text).back());
  const uint64_t factor = unit == kNowhere ? 1 : kFactors[unit];
  const Result<uint64_t> count =
      parse_count(text.substr(0, text.size() - (unit == kNowhere ? 0 : 1)), 0, kMost / factor);
  if (!count)
    return Error{"for a perf event it is the count between samples, such as 1000 or 2m, up to 1024g"};
  return *count * factor;
}

Status settle_counting(Draft& draft) {
  Options& options = draft.options;
  if (!options.starts()) return Ok{};
  if (options.has(Metric::kCounter)) {
    const Result<perf::EventName> name = perf::parse_event_name(options.counter.name);
    if (!name) return Error{"counter needs a perf event or a native function, as in event=page-faults"};
    const bool tuned = std::ranges::count(draft.tuned, Metric::kCounter) > 0 ||
                       (draft.interval && !options.has(Metric::kCpu));
    uint64_t& interval = options.interval_of(Metric::kCounter);
    if (!tuned || interval == 0) interval = name->default_interval;
    options.counter.user_only = options.all_user;
    options.counter.signal = options.cpu_signal;
    if (options.all_user && name->only_in_kernel)
      return Error{formatted("{} happens only in the kernel, which alluser leaves out", name->text)};
  }
  const bool runs = options.has(Metric::kCpu) || options.has(Metric::kCounter);
  if (!runs && (options.record_cpu || options.target_cpu >= 0))
    options.warnings.emplace_back("record-cpu and target-cpu apply only to cpu and perf events");
  if (!options.fdtransfer) return Ok{};
  if (options.engine == CpuEngine::kAuto) options.engine = CpuEngine::kPerf;
  if (!options.has(Metric::kCounter) && (!runs || options.engine != CpuEngine::kPerf))
    options.warnings.emplace_back("fdtransfer has no effect, since no perf event is sampled");
  return Ok{};
}

std::string join_pmu_terms(std::string events) {
  for (size_t start = 0, end = 0; start < events.size(); start = end + 1) {
    end = std::min(events.find_first_of(",:/=", start), events.size());
    const size_t close = end < events.size() && events[end] == '/' ? events.find('/', end + 1) : kNowhere;
    if (close != kNowhere && (close + 1 == events.size() || events[close + 1] == ',')) {
      for (; end < close; ++end) events[end] = events[end] == ',' ? ':' : events[end];
    }
    end = std::min(events.find(',', end), events.size());
  }
  return events;
}

}  // namespace belay::options
