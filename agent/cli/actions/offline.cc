// The actions that read files, and need no JVM: convert, diff and recover.

#include <functional>
#include <span>

#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/destination.h"
#include "agent/cli/terminal/waiting.h"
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

// An interrupt is deferred while a file is being replaced, and must not have to wait for all of it.
class DescriptorSink final : public profile::ByteSink {
 public:
  explicit DescriptorSink(int descriptor) : descriptor_(descriptor) {}

  int error() const { return error_; }

 private:
  Status deliver(std::string_view bytes) override {
    if (wait_for_input(-1, Clock::now()) == WaitResult::kInterrupted) {
      error_ = EINTR;
    } else if (!write_all(descriptor_, bytes)) {
      error_ = errno;
    }
    return error_ == 0 ? Status(Ok{}) : Error{error_text(error_)};
  }

  int descriptor_;
  int error_ = 0;
};

// Collapsed stacks can be many times the size of the profile, so the output is never held.
Outcome<> convert_files(const Invocation& call, Console& console,
                        const std::function<Result<Profile>(const Inputs&)>& read) {
  Outcome<Destination> destination = open_destination(call);
  if (!destination) return destination.error();
  const Result<Profile> profile = read({call, console, destination->path()});
  const Result<Notes> notes = profile ? check_output(*profile, call.options.output) : profile.error();
  if (!notes) {
    const std::string& cause = notes.error().message;
    const bool may_be_output = call.options.file.empty() && call.operands.size() > 1 &&
                               cause.find(" " + call.operands.back()) != std::string::npos;
    return command_failed(cause, may_be_output ? "If that was meant as the output, put -f before it." : "");
  }
  console.log_each(options::LogLevel::kInfo, *notes);
  const auto fill = [&](int descriptor) {
    DescriptorSink sink(descriptor);
    const bool written = static_cast<bool>(write_profile(*profile, call.options.output, sink));
    errno = sink.error();
    return written;
  };
  return destination->write_with(fill, console);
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
  return convert_files(call, console, [&](const Inputs& inputs) -> Result<Profile> {
    Result<Recordings> recordings = inputs.open(call.operands);
    if (!recordings) return recordings.error();
    return inputs.read(*recordings, call.options.selection);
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
  Outcome<Destination> destination = open_destination(call);
  if (!destination) return destination.error();
  profile::StringSink sink;
  Result<profile::DiffResult> result = compare({call, console, destination->path()}, sink);
  if (!result) return command_failed(result.error().message);
  console.log_each(options::LogLevel::kWarn, result->warnings);
  Outcome<> written = destination->write(sink.take(), console);
  if (!written || result->regressions.empty()) return written;
  return gate_failure(*call.fail_above, std::move(result->regressions));
}

Outcome<> recover(const Invocation& call, Console& console) {
  if (call.operands.empty())
    return Failure{"recover needs the folder that blackbox named", "Usage: belay recover [-f OUTPUT] DIR"};
  return convert_files(call, console, [&](const Inputs& /*inputs*/) -> Result<Profile> {
    Profile merged;
    for (const std::string& path : call.operands) {
      const Result<Notes> notes = recover_into(merged, path);
      if (!notes) return notes.error();
      console.log_each(options::LogLevel::kWarn, *notes);
    }
    return select(merged, call.options.selection);
  });
}

}  // namespace belay::cli
