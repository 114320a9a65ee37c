// The actions that read files, and need no JVM: convert, diff and recover.

#include <functional>

#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/destination.h"
#include "agent/profile/readers/input.h"
#include "agent/profile/writers/output.h"

namespace belay::cli {
namespace {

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

// JFR or collapsed stacks; "-" is standard input.
Result<profile::Notes> read_recording(const Invocation& call, profile::Profile& into,
                                      const std::string& path) {
  const Metric counted = call.options.output.event.value_or(Metric::kCpu);
  return profile::read_into(into, path == "-" ? "/dev/stdin" : path, counted);
}

// `read` takes the index of each operand in turn, and then `render` writes the output.
Outcome<> process_files(const Invocation& call, Console& console,
                        const std::function<Result<profile::Notes>(size_t)>& read,
                        const std::function<Result<profile::Notes>(profile::ByteSink&)>& render) {
  Outcome<Destination> destination = open_destination(call);
  if (!destination) return destination.error();
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const Result<profile::Notes> notes = read(i);
    if (!notes) {
      const bool may_be_output =
          call.action != "diff" && call.options.file.empty() && i > 0 && i + 1 == call.operands.size();
      return command_failed(notes.error().message,
                            may_be_output ? "If that was meant as the output, put -f before it." : "");
    }
    console.log_each(options::LogLevel::kWarn, *notes);
  }
  profile::StringSink sink;
  const Result<profile::Notes> notes = render(sink);
  if (!notes) return command_failed(notes.error().message);
  console.log_each(options::LogLevel::kInfo, *notes);
  return destination->write(sink.take(), console);
}

}  // namespace

Outcome<> convert(const Invocation& call, Console& console) {
  if (call.operands.empty())
    return Failure{"convert needs a file to read", "Usage: belay convert [-e EVENT] [-f OUTPUT] FILE..."};
  profile::Profile merged;
  return process_files(
      call, console, [&](size_t i) { return read_recording(call, merged, call.operands[i]); },
      [&](auto& sink) { return write_profile(merged, call.options.output, sink); });
}

Outcome<> diff(const Invocation& call, Console& console) {
  if (call.operands.size() != 2)
    return Failure{"diff needs two files", "Usage: belay diff [-e EVENT] [-f OUTPUT.html] BEFORE AFTER"};
  std::array<profile::Profile, 2> compared;
  return process_files(
      call, console, [&](size_t i) { return read_recording(call, compared[i], call.operands[i]); },
      [&](auto& sink) { return write_diff(compared[0], compared[1], call.options.output, sink); });
}

Outcome<> recover(const Invocation& call, Console& console) {
  if (call.operands.empty())
    return Failure{"recover needs the folder that blackbox named", "Usage: belay recover [-f OUTPUT] DIR"};
  profile::Profile merged;
  return process_files(
      call, console, [&](size_t i) { return recover_into(merged, call.operands[i]); },
      [&](auto& sink) { return write_profile(merged, call.options.output, sink); });
}

}  // namespace belay::cli
