// The actions that read files, and need no JVM: convert, diff and recover.

#include <functional>
#include <span>

#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/destination.h"
#include "agent/profile/readers/input.h"
#include "agent/profile/recordings.h"
#include "agent/profile/writers/diff/diff.h"
#include "agent/profile/writers/output.h"

namespace belay::cli {
namespace {

using profile::Notes;
using profile::Profile;
using profile::Recordings;

Outcome<Destination> open_destination(const Invocation& call) {
  const Outcome<std::string> path = call.output_path(getpid());
  if (!path) return path.error();
  Outcome<Destination> destination = Destination::open(*path);
  if (!destination) return destination;
  if (const Outcome<> accepted = destination->accept(call.options.output.format); !accepted)
    return accepted.error();
  const std::optional<FileId> output = destination->existing_file();
  for (const std::string& input : call.operands) {
    if (output && file_id(input) == output)
      return Failure{input + " is both an input and the output", "Write to another file."};
  }
  return destination;
}

// The reading of one command's operands.
struct Inputs {
  // "-" is standard input.
  Result<Recordings> open(std::span<const std::string> paths) const {
    Recordings recordings({.collapsed_metric = call.options.output.event.value_or(Metric::kCpu),
                           .needs_times = call.options.selection.has_period(),
                           .output = output});
    for (const std::string& path : paths) {
      const Status added = recordings.add(path == "-" ? "/dev/stdin" : path);
      report(recordings);
      if (!added) return added.error();
    }
    return recordings;
  }

  Result<Profile> read(Recordings& recordings, const Selection& selection) const {
    const Result<Period> period = resolve(selection, recordings.coverage());
    if (!period) return period.error();
    Result<Profile> profile = recordings.read(selection, *period);
    report(recordings);
    return profile;
  }

  void report(Recordings& recordings) const {
    console.log_each(options::LogLevel::kWarn, recordings.take_warnings());
    console.log_each(options::LogLevel::kInfo, recordings.take_remarks());
  }

  const Invocation& call;
  Console& console;
  std::string output;
};

Outcome<> process_files(const Invocation& call, Console& console,
                        const std::function<Result<Notes>(const Inputs&, profile::ByteSink&)>& render) {
  Outcome<Destination> destination = open_destination(call);
  if (!destination) return destination.error();
  profile::StringSink sink;
  const Result<Notes> notes = render({call, console, destination->path()}, sink);
  if (!notes) {
    const std::string& cause = notes.error().message;
    const bool may_be_output = call.action != "diff" && call.options.file.empty() &&
                               call.operands.size() > 1 &&
                               cause.find(" " + call.operands.back()) != std::string::npos;
    return command_failed(cause, may_be_output ? "If that was meant as the output, put -f before it." : "");
  }
  console.log_each(options::LogLevel::kInfo, *notes);
  return destination->write(sink.take(), console);
}

// The same threads and labels for as long as `later` lasts: from the baseline on, or else just before it.
Result<Selection> earlier_period(const Invocation& call, const Recordings& recordings,
                                 const profile::Info& later) {
  Selection earlier = call.options.selection;
  const calendar::Zone zone = profile::zone_of(earlier);
  uint64_t from = later.start_wall_ns - std::min(later.start_wall_ns, later.duration_ns);
  if (call.baseline) {
    if (recordings.coverage().empty()) return earlier;  // Reading it will say why.
    const Result<Period> onwards =
        profile::resolve(Selection{.from = call.baseline}, recordings.coverage().whole());
    if (!onwards) return onwards.error();
    from = onwards->from;
  }
  earlier.from = Moment{.ns = from, .utc_offset = zone};
  earlier.to = Moment{.ns = from + later.duration_ns, .utc_offset = zone};
  earlier.last_ns = 0;
  return earlier;
}

Result<profile::DiffResult> compare(const Inputs& inputs, profile::ByteSink& sink) {
  const Invocation& call = inputs.call;
  const bool one_input = call.operands.size() == 1;
  Result<Recordings> first = inputs.open({&call.operands.front(), 1});
  if (!first) return first.error();
  Result<Recordings> second = inputs.open(std::span(call.operands).subspan(1));
  if (!second) return second.error();

  const auto of = [&](std::string_view which, const Error& error) {
    return call.options.selection.empty() ? error : Error{formatted("{} profile: {}", which, error.message)};
  };
  const Result<Profile> after = inputs.read(one_input ? *first : *second, call.options.selection);
  if (!after) return of("Later", after.error());
  const Result<Selection> selection =
      one_input || call.baseline ? earlier_period(call, *first, after->info()) : call.options.selection;
  if (!selection) return of("Earlier", selection.error());
  const Result<Profile> before = inputs.read(*first, *selection);
  if (!before) return of("Earlier", before.error());
  const profile::Comparison comparison{*before, *after, call.operands.front(), call.operands.back(),
                                       call.scaling};
  return write_diff(comparison, call.options.output, call.fail_above, sink);
}

Failure gate_failure(double limit, Notes regressions) {
  constexpr size_t kMostNamed = 10;
  if (const size_t all = regressions.size(); all > kMostNamed) {
    regressions.resize(kMostNamed);
    regressions.push_back(formatted("and {} more, which -o json lists", all - kMostNamed));
  }
  return {formatted("These grew by more than {}% and by more than noise:\n  {}", limit,
                    joined(regressions, "\n  ")),
          "", kGrewTooMuch};
}

}  // namespace

Outcome<> convert(const Invocation& call, Console& console) {
  if (call.operands.empty()) {
    return Failure{"convert needs a file to read, or a folder of them",
                   "Usage: belay convert [-e EVENT] [-f OUTPUT] FILE|DIR..."};
  }
  return process_files(call, console, [&](const Inputs& inputs, profile::ByteSink& sink) -> Result<Notes> {
    Result<Recordings> recordings = inputs.open(call.operands);
    if (!recordings) return recordings.error();
    const Result<Profile> merged = inputs.read(*recordings, call.options.selection);
    if (!merged) return merged.error();
    return write_profile(*merged, call.options.output, sink);
  });
}

Outcome<> diff(const Invocation& call, Console& console) {
  const bool has_period = call.options.selection.has_period();
  if (call.operands.size() != 2 && (call.operands.size() != 1 || !has_period)) {
    return Failure{"diff needs two files or folders, or one and a period",
                   "Usage: belay diff [-e EVENT] [-f OUTPUT.html] BEFORE AFTER, or belay diff --last 5m "
                   "[--baseline MOMENT] DIR"};
  }
  if (call.baseline && !has_period)
    return bad_options("--baseline needs a period to compare with", "Give one with --from, --to or --last.");
  Notes regressions;
  Outcome<> written =
      process_files(call, console, [&](const Inputs& inputs, profile::ByteSink& sink) -> Result<Notes> {
        Result<profile::DiffResult> result = compare(inputs, sink);
        if (!result) return result.error();
        regressions = std::move(result->regressions);
        console.log_each(options::LogLevel::kWarn, result->warnings);
        return Notes();
      });
  if (!written || regressions.empty()) return written;
  return gate_failure(*call.fail_above, std::move(regressions));
}

Outcome<> recover(const Invocation& call, Console& console) {
  if (call.operands.empty())
    return Failure{"recover needs the folder that blackbox named", "Usage: belay recover [-f OUTPUT] DIR"};
  return process_files(call, console,
                       [&](const Inputs& /*inputs*/, profile::ByteSink& sink) -> Result<Notes> {
                         Profile merged;
                         for (const std::string& path : call.operands) {
                           const Result<Notes> notes = recover_into(merged, path);
                           if (!notes) return notes;
                           console.log_each(options::LogLevel::kWarn, *notes);
                         }
                         const Result<Profile> selected = select(merged, call.options.selection);
                         if (!selected) return selected.error();
                         return write_profile(*selected, call.options.output, sink);
                       });
}

}  // namespace belay::cli
