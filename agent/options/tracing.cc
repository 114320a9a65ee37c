#include "agent/options/tracing.h"

#include <algorithm>

#include "agent/options/values.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::options {
namespace {

constexpr std::string_view kMethodExample = "as in java.util.Properties.getProperty or com.acme.Shop.*:5ms";

// The JVM spells a character beyond U+FFFF as two surrogates.
std::string as_jvm_spells(std::string_view text) {
  std::string out;
  for (size_t at = 0; at < text.size(); ++at) {
    if (static_cast<uint8_t>(text[at]) < 0xF0 || at + 4 > text.size()) {
      out += text[at] == '.' ? '/' : text[at];
      continue;
    }
    uint32_t code = text[at] & 7;
    for (int i = 0; i < 3; ++i) code = (code << 6) | (text[++at] & 0x3F);
    for (const uint32_t half : {0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF)})
      out +=
          {'\xED', static_cast<char>(0x80 | ((half >> 6) & 0x3F)), static_cast<char>(0x80 | (half & 0x3F))};
  }
  return out;
}

Result<TracePattern> parse_trace_pattern(std::string_view value) {
  const size_t colon = value.find(':');
  const std::string_view typed = trimmed(value.substr(0, colon));
  const std::string_view method = typed.substr(0, typed.find('('));
  const size_t dot = method.rfind('.');
  if (dot == kNowhere || dot == 0 || dot + 1 == method.size() || value.find("::") != kNowhere)
    return Error{formatted("it needs a class, a dot and a method, {}", kMethodExample)};
  TracePattern pattern{.typed = std::string(typed),
                       .owner = as_jvm_spells(method.substr(0, dot)),
                       .name = as_jvm_spells(method.substr(dot + 1)),
                       .descriptor = as_jvm_spells(typed.substr(method.size()))};
  if (pattern.descriptor.empty() || pattern.descriptor.ends_with(')')) pattern.descriptor += '*';
  if ((pattern.owner + pattern.name).find_first_not_of("*/") == kNowhere)
    return Error{"tracing every method would stall the JVM; name a package, a class or a method"};
  if (pattern.owner == "java/lang/Object")
    return Error{"tracing java.lang.Object would stall the JVM; use alloc for objects, and wall for waits"};
  if (colon == kNowhere) return pattern;
  if (Status set = assign(pattern.filter.least_ns, parse_time(value.substr(colon + 1))); !set)
    return set.error();
  return pattern;
}

}  // namespace

Status add_traced(Draft& draft, std::string_view value) {
  if (!value.empty()) {
    Result<TracePattern> pattern = parse_trace_pattern(value);
    if (!pattern) return pattern.error();
    draft.options.traced.push_back(*std::move(pattern));
  }
  return add_event(draft, Metric::kTrace, "");
}

Status settle_traced(Draft& draft) {
  Options& options = draft.options;
  if (!options.has(Metric::kTrace)) return Ok{};
  if (options.traced.empty())
    return options.starts() ? Status(Error{formatted("trace needs a method, {}", kMethodExample)}) : Ok{};
  options.interval_of(Metric::kTrace) = std::ranges::min(options.traced, {}, [](const auto& one) {
                                          return one.filter.least_ns;
                                        }).filter.least_ns;

  const auto takes_interval = [&](Metric metric) {
    return (traits_of(metric).is_timer() || metric == Metric::kCounter) &&
           std::ranges::count(draft.tuned, metric) == 0;
  };
  if (!draft.interval || std::ranges::any_of(options.events, takes_interval)) return Ok{};
  const Result<uint64_t> every = parse_count(*draft.interval, 0, INT32_MAX);
  if (!every && options.events.front() != Metric::kTrace) return Ok{};
  if (!every) {
    return Error{
        formatted("interval={}: for a Java method it is a number of calls. A threshold follows the "
                  "method, as in trace={}:5ms",
                  *draft.interval, options.traced.front().typed)};
  }
  for (TracePattern& pattern : options.traced) pattern.filter.every = std::max<uint32_t>(*every, 1);
  draft.interval.reset();
  return Ok{};
}

}  // namespace belay::options
