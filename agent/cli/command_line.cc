// Where every flag is parsed. A flag that the library also knows becomes an item of an option string, and its
// row in options/table.cc reads the value.

#include "agent/cli/command_line.h"

#include <getopt.h>

#include <algorithm>
#include <deque>
#include <map>

#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/help.h"
#include "agent/options/counting.h"
#include "agent/options/moments.h"
#include "agent/options/selecting.h"
#include "agent/options/table.h"
#include "agent/options/values.h"

namespace belay::cli {
namespace {

using options::Group;
using options::Item;
using options::Row;

constexpr int kOperand = 1;
constexpr int kFirstLongFlag = 256;
constexpr auto kPushFlags = std::to_array<std::pair<std::string_view, std::string PushFlags::*>>(
    {{"--endpoint", &PushFlags::endpoint},
     {"--protocol", &PushFlags::protocol},
     {"--config", &PushFlags::config},
     {"--state", &PushFlags::state}});
constexpr std::string_view kNotForRun = "timeout loop keep maxsize maxage blackbox";
constexpr const char* kSeeHelp = "'belay --help' lists the actions and options.";

// Not CLI11, which refuses a shortened flag ("--dur 5") and reads the word after an empty value
// ("--title= dump 7") as that value.
//
// The option table in getopt's terms. A short flag's code is its letter; those of long ones are above
// kFirstLongFlag.
class Flags {
 public:
  Flags() {
    int code = kFirstLongFlag;
    for (const Row& row : options::table()) {
      rows_[++code] = &row;
      for (const std::string_view flag : pieces(row.flags, ' ')) {
        if (flag.starts_with("--")) {
          long_.push_back({names_.emplace_back(flag.substr(2)).c_str(),
                           row.value.empty() ? no_argument : required_argument, nullptr, code});
        } else {
          rows_[flag[1]] = &row;
          short_.append(flag.substr(1)).append(row.value.empty() ? "" : ":");
        }
      }
    }
    long_.push_back({});
    optind = 0;
  }

  int next(std::vector<char*>& argv) {
    return getopt_long(static_cast<int>(argv.size()), argv.data(), short_.c_str(), long_.data(), nullptr);
  }

  const Row& row_of(int code) const { return *rows_.at(code); }

  Failure misuse(int code, const std::string& word) const {
    if (code == ':') return {formatted("{} needs a value: {}", word, row_of(optopt).value), kSeeHelp};
    if (optopt >= kFirstLongFlag) return {word + ": it takes no value"};
    if (optopt != 0) return {formatted("Unknown option -{}", static_cast<char>(optopt)), kSeeHelp};
    const std::string name = word.substr(2, word.find('=') - 2);
    return {formatted("Unknown option --{}.{}", name, suggestion(name, {names_.begin(), names_.end()})),
            kSeeHelp};
  }

 private:
  std::string short_ = "-:";  // Operands come back in order, and getopt prints nothing.
  std::deque<std::string> names_;
  std::vector<option> long_;
  std::map<int, const Row*> rows_;
};

bool has_action(const Invocation& call, Action::Kind kind) {
  return !call.action.empty() && find_action(call.action)->kind == kind;
}

// As in "-e cpu,alloc=1m,lock".
Outcome<> take_events(Invocation& call, const std::string& value) {
  const std::vector<Item> listed = options::split(options::join_pmu_terms(value));
  if (listed.empty()) return bad_options("-e needs an event");
  for (const Item& item : listed) {
    const Row* row = options::find_key(item.key);
    // Past the first, which has to be an event, asprof passes any option on.
    const std::optional<Metric> named = item.value ? std::nullopt : metric_named(lowercase(item.key));
    const bool only_tunes = named == Metric::kSpan || (named && traits_of(*named).companion);
    if (row != nullptr && !only_tunes &&
        (&item == listed.data() ? row->group == Group::kEvents : row->group != Group::kAction)) {
      call.items.push_back(item);
    } else {
      call.items.push_back({"event", item.value ? formatted("{}={}", item.key, *item.value) : item.key});
    }
  }
  return Ok{};
}

// As in "-o flat=10,traces=5" and "-o collapsed,total".
Outcome<> take_formats(Invocation& call, const std::string& value) {
  std::vector<Item> listed = options::split(value);
  if (listed.empty()) return bad_options("-o needs a format");
  for (Item& item : listed) {
    if (lowercase(item.key) == "html") item.key = "flamegraph";
    const Row* row = options::find_key(item.key);
    if (row == nullptr || row->group == Group::kAction) {
      const std::vector<std::string_view> formats = keys_of(Group::kFormat);
      return bad_options(formatted("-o {}: unknown format; use {}.{}", item.key, alternatives(formats),
                                   suggestion(item.key, formats)));
    }
    call.items.push_back({std::string(row->key), item.value});
  }
  return Ok{};
}

Outcome<> take_period(Invocation& call, std::string_view flag, const std::string& value) {
  const Result<uint64_t> period = options::parse_period(value);
  if (!period) return bad_options(formatted("{} {}: {}", flag, value, period.error().message));
  call.timed = call.timed || flag == "--duration";
  (flag == "--duration" ? call.duration : call.attach_timeout) = std::chrono::nanoseconds(*period);
  return Ok{};
}

Outcome<> take_baseline(Invocation& call, const std::string& value) {
  const Result<Moment> moment = options::parse_moment(value);
  if (!moment) return bad_options(formatted("--baseline {}: {}", value, moment.error().message));
  call.baseline = *moment;
  return Ok{};
}

Outcome<> take_scaling(Invocation& call, const std::string& value) {
  const auto* name = std::ranges::find(profile::kScalingNames, lowercase(value));
  if (name == profile::kScalingNames.end())
    return bad_options(formatted("--scale {}: use time, total or none", value));
  call.scaling = static_cast<profile::Scaling>(name - profile::kScalingNames.begin());
  return Ok{};
}

Outcome<> take_limit(Invocation& call, const std::string& value) {
  const Result<double> percent = options::parse_growth(value);
  if (!percent) return bad_options(formatted("--fail-above {}: {}", value, percent.error().message));
  call.fail_above = *percent;
  return Ok{};
}

Outcome<> take_flag(Invocation& call, const Row& row, const std::string& value) {
  const std::string_view flag = pieces(row.flags, ' ').back();
  if (flag == "--event") return take_events(call, value);
  if (flag == "--baseline") return take_baseline(call, value);
  if (flag == "--scale") return take_scaling(call, value);
  if (flag == "--fail-above") return take_limit(call, value);
  if (flag == "--format") return take_formats(call, value);
  if (flag == "--duration" || flag == "--attach-timeout") return take_period(call, flag, value);
  if (flag == "--libpath") call.libpath = value;
  if (flag == "--stacks") call.stacks = true;
  if (flag == "--native") call.native = true;
  if (flag == "--once") call.push.once = true;
  for (const auto& [name, field] : kPushFlags) {
    if (flag != name) continue;
    if (value.empty()) return bad_options(formatted("{} needs a value: {}", flag, row.value));
    call.push.*field = value;
  }
  if (flag == "--filter" || flag == "--features") {  // An option string cannot hold their commas.
    call.items.push_back({std::string(row.key), joined(pieces(value, ','), flag == "--filter" ? ";" : "+")});
    return Ok{};
  }
  if (!row.key.empty())
    call.items.push_back({std::string(row.key), row.value.empty() ? std::nullopt : std::optional(value)});
  return Ok{};
}

// Chooses the action if none was named, and checks the flags together.
Outcome<Invocation> settle(Invocation call) {
  const bool detaches = std::ranges::any_of(
      call.items, [](const Item& item) { return item.key == "timeout" || item.key == "loop"; });
  if (call.action.empty() && call.operands.size() > 1) {
    const std::string& word = call.operands.front();
    return Failure{formatted("Unknown action '{}'.{}", word,
                             suggestion(word == "check" ? "doctor" : word, keys_of(Group::kAction))),
                   kSeeHelp};
  }
  for (const Item& item : call.items) {
    if (call.action == "run" && std::ranges::count(pieces(kNotForRun, ' '), item.key) > 0)
      return bad_options(
          formatted("run records a command from start to end, so {} does not apply", item.key));
    if (item.key == "jfrsync" && (call.action == "run" || call.action == "top" || call.action == "push"))
      return bad_options(
          formatted("{} keeps only Belay's own events, so jfrsync does not apply", call.action));
  }
  if (call.native && call.action != "run")
    return bad_options("--native is for run. For native frames, leave it out");
  if (call.action.empty() || call.action == "collect") call.action = detaches ? "start" : "collect";

  std::vector<Item> items = call.items;
  const bool leases = has_action(call, Action::Kind::kTimed);
  const std::string action = leases || call.action == "run" ? "start" : call.action;
  // For push, maxsize bounds the spool, and is no option of the session.
  const auto bounds_spool = [&](const Item& item) { return call.action == "push" && item.key == "maxsize"; };
  std::vector<Item> for_spool;
  std::ranges::copy_if(items, std::back_inserter(for_spool), bounds_spool);
  std::erase_if(items, bounds_spool);
  if (options::find_key(action) != nullptr) items.insert(items.begin(), {action});
  Result<options::Options> parsed = options::parse(items);
  if (!parsed) return bad_options(parsed.error().message);
  call.options = std::move(*parsed);
  if (!for_spool.empty()) {
    const Result<options::Options> spool = options::parse(for_spool);
    if (!spool) return bad_options(spool.error().message);
    call.options.maxsize_bytes = spool->maxsize_bytes;
  }
  const bool selects = std::ranges::count(pieces("dump stop convert diff recover", ' '), call.action) > 0;
  const bool records = std::ranges::count(pieces("collect start resume run", ' '), call.action) > 0;
  if (!selects && !call.options.selection.empty() &&
      (!records || options::selects_more_than_spans(call.options.selection)))
    return bad_options(options::selection_unheeded(call.options.selection).message);
  if (call.options.fdtransfer && call.action == "run")
    return bad_options("run starts the JVM with this command's own rights, so fdtransfer does not apply");
  if (call.baseline && call.action != "diff") return bad_options("--baseline applies only to diff");
  if ((call.scaling || call.fail_above) && call.action != "diff")
    return bad_options("--scale and --fail-above apply only to diff");
  if (call.timed && !leases) {
    call.options.warnings.emplace_back(
        "-d applies only to collect, top and push; to limit a session, use --timeout");
  }
  if (call.push != PushFlags() && call.action != "push")
    return bad_options("--endpoint, --protocol, --config, --state and --once apply only to push");
  return call;
}

}  // namespace

Outcome<Invocation> parse_command_line(std::vector<std::string> words) {
  std::vector<char*> argv;
  argv.reserve(words.size());
  for (std::string& word : words) argv.push_back(word.data());

  Flags flags;
  const std::string program = base_name(words.front());
  Invocation call{.as_asprof = program == "asprof" || program == "profiler.sh"};
  std::string_view asked;  // The last of --help and --version, which override any action.
  while (call.operands.empty() ||
         !(has_action(call, Action::Kind::kPassThrough) || has_action(call, Action::Kind::kLaunch))) {
    const int code = flags.next(argv);
    if (code == -1) break;
    if (code == '?' || code == ':') return flags.misuse(code, words[static_cast<size_t>(optind - 1)]);
    const std::string word = optarg != nullptr ? optarg : "";
    if (code == kOperand && call.action.empty() && find_action(word) != nullptr) {
      call.action = word;
    } else if (code == kOperand) {
      call.operands.push_back(word);
    } else if (const Row& row = flags.row_of(code); row.flags == "-h --help" || row.flags == "-v --version") {
      asked = row.flags.substr(row.flags.rfind('-') + 1);
    } else if (const Outcome<> taken = take_flag(call, row, word); !taken) {
      return taken.error();
    }
  }
  if (asked == "help") return Invocation{.action = "help"};
  if (asked == "version") call.action = "version";
  call.operands.insert(call.operands.end(), words.begin() + optind, words.end());
  return settle(std::move(call));
}

}  // namespace belay::cli
