#include "agent/cli/invocation.h"

#include <getopt.h>

#include <algorithm>
#include <deque>

#include "agent/cli/files.h"
#include "agent/options/table.h"
#include "agent/options/values.h"

namespace belay::cli {
namespace {

using options::Group;
using options::Item;
using options::Row;

constexpr int kOperand = 1;
constexpr int kFirstLongFlag = 256;
constexpr std::string_view kSeeHelp = "'belay --help' lists the actions and options.";

// The option table in getopt's terms. A long flag is returned as kFirstLongFlag plus its row's index.
class Flags {
 public:
  Flags() {
    int code = kFirstLongFlag;
    for (const Row& row : options::table()) {
      for (const std::string_view flag : pieces(row.flags, ' ')) {
        if (flag.starts_with("--")) {
          long_.push_back({names_.emplace_back(flag.substr(2)).c_str(),
                           row.value.empty() ? no_argument : required_argument, nullptr, code});
        } else {
          short_.append(flag.substr(1)).append(row.value.empty() ? "" : ":");
        }
      }
      ++code;
    }
    long_.push_back({});
    optind = 0;
  }

  int next(std::vector<char*>& argv) {
    return getopt_long(static_cast<int>(argv.size()), argv.data(), short_.c_str(), long_.data(), nullptr);
  }

  static const Row& row_of(int code) {
    if (code >= kFirstLongFlag) return options::table()[static_cast<size_t>(code - kFirstLongFlag)];
    const std::string flag{'-', static_cast<char>(code), ' '};
    return *std::ranges::find_if(options::table(),
                                 [&](const Row& row) { return row.flags.starts_with(flag); });
  }

  Failure misuse(int code, const std::string& word) const {
    if (code == ':')
      return {word + " needs a value: " + std::string(row_of(optopt).value), std::string(kSeeHelp)};
    if (optopt >= kFirstLongFlag) return {word + ": it takes no value"};
    if (optopt != 0)
      return {std::string("Unknown option -") + static_cast<char>(optopt), std::string(kSeeHelp)};
    const std::string name = word.substr(2, word.find('=') - 2);
    return {"Unknown option --" + name + "." + suggestion(name, {names_.begin(), names_.end()}),
            std::string(kSeeHelp)};
  }

 private:
  std::string short_ = "-:";  // Operands come back in order, and getopt prints nothing.
  std::deque<std::string> names_;
  std::vector<option> long_;
};

std::vector<std::string_view> keys_of(Group group) {
  std::vector<std::string_view> keys;
  for (const Row& row : options::table()) {
    if (row.group == group) keys.push_back(row.key);
  }
  return keys;
}

Failure bad_value(std::string cause) { return {std::move(cause), "", wire::kBadOptions}; }

class Reader {
 public:
  void take_operand(const std::string& word) {
    if (call_.action.empty() && std::ranges::count(keys_of(Group::kAction), word) > 0) {
      call_.action = word;
    } else {
      call_.operands.push_back(word);
    }
  }

  // What follows a passed-through action and its target is the JVM's, dashes and all.
  bool rest_is_verbatim() const { return passes_through(call_.action) && !call_.operands.empty(); }
  Invocation& call() { return call_; }

  Outcome<> take_flag(const Row& row, const std::string& value) {
    if (row.key == "event") return take_events(value);
    if (!row.key.empty()) {
      call_.items.push_back({std::string(row.key), row.value.empty() ? std::nullopt : std::optional(value)});
      return Ok{};
    }
    const std::string_view flag = pieces(row.flags, ' ').back();
    if (flag == "--format") return take_formats(value);
    if (flag == "--duration" || flag == "--attach-timeout") return take_period(flag, value);
    if (flag == "--libpath") call_.libpath = value;
    if (flag == "--stacks") call_.stacks = true;
    if (flag == "--help" || flag == "--version") asked_ = flag.substr(2);
    return Ok{};
  }

  Outcome<Invocation> finish() {
    if (asked_ == "help") return Invocation{.action = "help"};
    if (asked_ == "version") call_.action = "version";
    const bool detaches = std::ranges::any_of(
        call_.items, [](const Item& item) { return item.key == "timeout" || item.key == "loop"; });
    if (call_.action.empty() && call_.operands.size() > 1) {
      const std::string& word = call_.operands.front();
      return Failure{"Unknown action '" + word + "'." +
                         suggestion(word == "check" ? "doctor" : word, keys_of(Group::kAction)),
                     std::string(kSeeHelp)};
    }
    if (call_.action.empty() || call_.action == "collect") call_.action = detaches ? "start" : "collect";

    std::vector<Item> items = call_.items;
    const bool leases = call_.action == "collect" || call_.action == "top";
    const std::string action = leases ? "start" : call_.action;
    if (options::find_key(action) != nullptr) items.insert(items.begin(), {action});
    Result<options::Options> parsed = options::parse(items);
    if (!parsed) return bad_value(parsed.error().message);
    call_.options = std::move(*parsed);
    if (call_.timed && !leases) {
      call_.options.warnings.emplace_back(
          "-d applies only to collect and top; to limit a session, use --timeout");
    }
    return std::move(call_);
  }

 private:
  // As in "-e cpu,alloc=1m,lock".
  Outcome<> take_events(const std::string& value) {
    const std::vector<Item> listed = options::split(value);
    if (listed.empty()) return bad_value("-e needs an event");
    for (const Item& item : listed) {
      const Row* row = options::find_key(item.key);
      // Past the first, which has to be an event, asprof passes any option on.
      if (row != nullptr &&
          (&item == listed.data() ? row->group == Group::kEvents : row->group != Group::kAction)) {
        call_.items.push_back(item);
      } else {
        call_.items.push_back({"event", item.key + (item.value ? "=" + *item.value : "")});
      }
    }
    return Ok{};
  }

  // As in "-o flat=10,traces=5" and "-o collapsed,total".
  Outcome<> take_formats(const std::string& value) {
    std::vector<Item> listed = options::split(value);
    if (listed.empty()) return bad_value("-o needs a format");
    for (Item& item : listed) {
      if (lowercase(item.key) == "html") item.key = "flamegraph";
      const Row* row = options::find_key(item.key);
      if (row == nullptr || row->group == Group::kAction) {
        const std::vector<std::string_view> formats = keys_of(Group::kFormat);
        return bad_value("-o " + item.key + ": unknown format; use " + alternatives(formats) + "." +
                         suggestion(item.key, formats));
      }
      call_.items.push_back({std::string(row->key), item.value});
    }
    return Ok{};
  }

  Outcome<> take_period(std::string_view flag, const std::string& value) {
    const Result<uint64_t> period = options::parse_period(value);
    if (!period) return bad_value(std::string(flag) + " " + value + ": " + period.error().message);
    call_.timed = call_.timed || flag == "--duration";
    (flag == "--duration" ? call_.duration : call_.patience) = std::chrono::nanoseconds(*period);
    return Ok{};
  }

  Invocation call_;
  std::string asked_;
};

}  // namespace

bool passes_through(std::string_view action) {
  return std::ranges::count(pieces("load jcmd threaddump dumpheap inspectheap", ' '), action) > 0;
}

Outcome<Invocation> parse_command_line(std::vector<std::string> words) {
  std::vector<char*> argv;
  argv.reserve(words.size());
  for (std::string& word : words) argv.push_back(word.data());

  Flags flags;
  Reader reader;
  const std::string program = base_name(words.front());
  reader.call().as_asprof = program == "asprof" || program == "profiler.sh";
  while (!reader.rest_is_verbatim()) {
    const int code = flags.next(argv);
    if (code == -1) break;
    if (code == '?' || code == ':') return flags.misuse(code, words[static_cast<size_t>(optind - 1)]);
    if (code == kOperand) {
      reader.take_operand(optarg);
    } else if (const Outcome<> taken = reader.take_flag(Flags::row_of(code), optarg != nullptr ? optarg : "");
               !taken) {
      return taken.error();
    }
  }
  reader.call().operands.insert(reader.call().operands.end(), words.begin() + optind, words.end());
  return reader.finish();
}

}  // namespace belay::cli
