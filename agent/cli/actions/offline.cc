#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/destination.h"
#include "agent/profile/readers/input.h"
#include "agent/profile/writers/output.h"

namespace belay::cli {
namespace {

Failure failed(const Error& error, std::string fix = "") {
  return {error.message, std::move(fix), wire::kCommandFailed};
}

void pass_on(const profile::Notes& notes, options::LogLevel level, Console& console) {
  for (const std::string& note : notes) console.log(level, note);
}

Outcome<Destination> open_destination(const Invocation& call) {
  const Result<std::string> path = options::expand_file_pattern(
      call.options.file, getpid(), options::next_sequence(call.options.file, getpid()), time(nullptr));
  if (!path) return Failure{path.error().message, "", wire::kBadOptions};
  Outcome<Destination> destination = Destination::open(*path);
  if (!destination) return destination;
  if (const Outcome<> accepted = destination->accept(call.options.output.format); !accepted)
    return accepted.error();
  for (const std::string& input : call.operands) {
    struct stat status{};
    if (stat(input.c_str(), &status) == 0 && destination->existing_file() == FileId::of(status)) {
      return Failure{input + " is both an input and the output", "Write to another file."};
    }
  }
  return destination;
}

Result<profile::Notes> read_recording(const Invocation& call, profile::Profile& into,
                                      const std::string& path) {
  const Metric counted = call.options.output.event.value_or(Metric::kCpu);
  return profile::read_into(into, path == "-" ? "/dev/stdin" : path, counted);
}

// `read` takes each operand in turn, and then `render` writes to a sink.
template <typename Read, typename Render>
Outcome<> process_files(const Invocation& call, Console& console, Read read, Render render) {
  Outcome<Destination> destination = open_destination(call);
  if (!destination) return destination.error();
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const Result<profile::Notes> notes = read(i);
    if (!notes) {
      const bool may_be_output =
          call.action != "diff" && call.options.file.empty() && i > 0 && i + 1 == call.operands.size();
      return failed(notes.error(), may_be_output ? "If that was meant as the output, put -f before it." : "");
    }
    pass_on(*notes, options::LogLevel::kWarn, console);
  }
  profile::StringSink sink;
  const Result<profile::Notes> notes = render(call.options.output, sink);
  if (!notes) return failed(notes.error());
  pass_on(*notes, options::LogLevel::kInfo, console);
  return destination->write(sink.take(), console);
}

}  // namespace

Outcome<> convert(const Invocation& call, Console& console) {
  if (call.operands.empty()) {
    return Failure{"convert needs a file to read", "Usage: belay convert [-e EVENT] [-f OUTPUT] FILE..."};
  }
  profile::Profile merged;
  return process_files(
      call, console, [&](size_t i) { return read_recording(call, merged, call.operands[i]); },
      [&](const auto& settings, auto& sink) { return write_profile(merged, settings, sink); });
}

Outcome<> diff(const Invocation& call, Console& console) {
  if (call.operands.size() != 2) {
    return Failure{"diff needs two files", "Usage: belay diff [-e EVENT] [-f OUTPUT.html] BEFORE AFTER"};
  }
  profile::Profile before;
  profile::Profile after;
  return process_files(
      call, console,
      [&](size_t i) { return read_recording(call, i == 0 ? before : after, call.operands[i]); },
      [&](const auto& settings, auto& sink) { return write_diff(before, after, settings, sink); });
}

Outcome<> recover(const Invocation& call, Console& console) {
  if (call.operands.empty())
    return Failure{"recover needs the folder that blackbox named", "Usage: belay recover [-f OUTPUT] DIR"};

  profile::Profile merged;
  return process_files(
      call, console, [&](size_t i) { return recover_into(merged, call.operands[i]); },
      [&](const auto& settings, auto& sink) { return write_profile(merged, settings, sink); });
}

}  // namespace belay::cli
