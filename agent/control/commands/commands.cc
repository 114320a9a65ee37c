#include "agent/control/commands/commands.h"

#include <unistd.h>

namespace belay::control {
namespace {

using options::Action;
using resident::Verdict;

// A client writes its own files, as its own user, but cannot be there for each file of a loop.
bool opens_file(const Request& request) {
  const options::Options& options = request.options;
  if (options.file.empty() || request.file != nullptr) return false;
  return request.from_client ? options.starts() && options.loop : options.action != Action::kNone;
}

// A stop or a dump may name the session's own file, which is in use, and mean it.
std::optional<FileId> file_to_leave_alone(Action action) {
  if (action != Action::kStop && action != Action::kDump) return std::nullopt;
  return FileId{shared_state().file_device.load(), shared_state().file_inode.load()};
}

// After the first file is open, so that %n goes on from the files that are about to be deleted.
void prepare_sweeper(Request& request, std::vector<std::string>& warnings) {
  const bool loops = request.options.loop && request.series != nullptr;
  request.sweeper = Sweeper::wanted_by(request.options, loops ? request.file->facts().creator : std::nullopt);
  if (request.sweeper == nullptr) return;
  if (loops) request.series->report_to(request.sweeper);
  // A start that is refused because a session is running must delete nothing.
  if (shared_state().refuses_start.load()) return;
  const std::vector<std::string> logged = request.sweeper->sweep_before_start();
  if (request.from_client) warnings.insert(warnings.end(), logged.begin(), logged.end());
}

Reply call(Worker& worker, const Request& request, std::function<bool()> wanted) {
  const auto reply = std::make_shared<Reply>(Reply::failure("The command was abandoned"));
  const Status called = worker.call(
      [reply, request, wanted = std::move(wanted)](Profiler& profiler) {
        if (!wanted || wanted()) *reply = profiler.run(request);
      },
      kWorkerPatience);
  return called ? std::move(*reply) : Reply::failure(called.error().message);
}

}  // namespace

void await_writes(Reply& reply) {
  for (const auto& file : reply.writes) {
    const Status written = file->wait();
    if (written) continue;
    if (reply.ok()) {
      reply.verdict = Verdict::kFailed;
      reply.text = written.error().message;
      reply.detail =
          ". Unless it ran beside another session, the profile is still in the JVM: dump it to another file";
    }
    if (!file->settled()) return;  // It has stalled, and the others may be on the same disk.
  }
}

Reply carry_out(Worker& worker, Request request, std::function<bool()> wanted) {
  const bool starts = request.options.starts();
  if (opens_file(request)) {
    // Opening a file can move an earlier recording aside, and a loop's start deletes old ones.
    if (starts) {
      Reply accepted = call(worker, {.options = {.action = Action::kStart}, .only_checks_jvm = true}, wanted);
      if (!accepted.ok()) return accepted;
    }
    const auto path = options::expand_file_pattern(request.options.file, getpid(), 0, time(nullptr));
    if (!path) return Reply::failure(path.error().message, Verdict::kBadOptions);
    request.series = std::make_shared<FileSeries>(request.options);
    request.file = request.series->open_first(file_to_leave_alone(request.options.action));
  }
  if (request.file != nullptr) {
    if (Status opened = request.file->wait(); !opened) {
      return Reply::failure(opened.error().message, starts ? Verdict::kFailed : Verdict::kCannotOpenFile);
    }
    request.destination = request.file->facts().id;
  }
  std::vector<std::string> warnings =
      request.file != nullptr ? request.file->take_news() : std::vector<std::string>();
  prepare_sweeper(request, warnings);

  Reply reply = call(worker, request, std::move(wanted));
  reply.warnings = std::move(warnings);
  const bool ran = reply.ok();
  const bool answers = request.options.action >= Action::kStatus;
  if (ran && answers && request.file != nullptr) {
    request.file->clear();
    request.file->append(std::exchange(reply.text, {}));
  }
  // The next command may name the same file, and must not find it in use.
  if (request.file != nullptr && !(starts && ran)) {
    request.file->release();
    reply.writes.push_back(request.file);
  }
  await_writes(reply);
  if (starts && ran && !reply.ok()) {  // A recording whose first bytes cannot be written.
    reply.detail.clear();
    call(worker, {.options = {.action = Action::kStop}, .who = "a failure to write", .lease = request.lease},
         nullptr);
  }
  return reply;
}

}  // namespace belay::control
