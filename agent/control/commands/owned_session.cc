#include "agent/control/commands/owned_session.h"

#include "agent/plumbing/calendar.h"
#include "agent/plumbing/formatted.h"
#include "agent/profile/views/selection.h"

namespace belay::control {
namespace {

using options::Action;

// Each holds on to the names and stacks of its time.
constexpr int kMostOnLoan = 3;

void after_writes(const Reply& reply, std::function<void()> action) {
  if (reply.writes.empty()) {
    action();
  } else {
    reply.writes.back()->then([action = std::move(action)](const std::string& /*name*/) { action(); });
  }
}

}  // namespace

OwnedSession::OwnedSession(Sampler& sampler, Backlog& backlog, const Request& start,
                           std::shared_ptr<Recording> resumed)
    : sampler_(sampler),
      backlog_(backlog),
      session_(sampler, backlog, start.options, std::move(resumed)),
      origin_(formatted("{} at {}, for", start.who, clock_time(calendar::now_ns()))),
      started_at_launch_(start.at_launch),
      lease_(start.lease) {
  for (const Metric event : start.options.events) origin_ += formatted(" {}", name_of(event));
}

// A loop's file holds one period and a selection is not what a file was started for, so whoever asks for
// either gets an answer of their own.
Result<OwnedSession::Route> OwnedSession::route_of(const Request& request) {
  const options::Options& asked = request.options;
  const bool stops = asked.action == Action::kStop;
  const OutputSettings& at_start = session_.options().output;
  Route route{.output = options::merge_output(at_start, asked.output), .own = session_.file()};
  // A stopped session has let go of its file, and this request may have taken it.
  if (route.own != nullptr && !running() && request.file != nullptr && !route.own->streams())
    route.own = nullptr;
  if (route.own == nullptr) {
    route.to_asker = request.from_client || asked.output.format_given || !stops || !asked.selection.empty();
    return route;
  }

  const bool names_own = request.destination && request.destination == route.own->file()->facts().id;
  if (names_own &&
      (!asked.selection.empty() || (route.own->streams() && route.output.format != at_start.format))) {
    return Error{formatted("{} is this session's {}; name another file for this {}",
                           route.own->file()->name(), route.own->streams() ? "JFR recording" : "file",
                           asked.selection.empty() ? "format" : "selection")};
  }
  const bool implies_own = asked.file.empty() && route.output.format == at_start.format &&
                           (request.from_client || route.own->streams() || !asked.output.format_given);
  const bool wants_answer = !asked.selection.empty() || (session_.options().loop && request.from_client &&
                                                         (!stops || asked.output.format_given));
  route.to_own = names_own || (implies_own && asked.selection.empty());
  route.to_asker =
      !names_own &&
      (wants_answer || (!implies_own && (request.from_client || asked.output.format_given || !stops)));
  return route;
}

Reply OwnedSession::stop_or_dump(const Request& request) {
  const options::Options& asked = request.options;
  const bool stops = asked.action == Action::kStop;
  const Result<Route> route = route_of(request);
  if (!route) return Reply::failure(route.error().message);
  if (!stops && request.lease != nullptr) {
    if (route->own != nullptr) return Reply::failure("A session that writes a file cannot be watched");
    return render_reply(session_.take_recording(), route->output);
  }
  if (!stops && shared_state().profiles_on_loan.load() >= kMostOnLoan)
    return Reply::failure(
        formatted("{} large profiles are still being read, which is the limit", kMostOnLoan));

  Reply reply;
  const bool ends_now = stops && running();
  if (ends_now) {
    session_.stop();
    if (request.lease == nullptr) end_lease(request.who, std::nullopt);
    lease_ = nullptr;
  } else if (running()) {
    if (route->output.format == Format::kJfr && asked.selection.empty()) session_.update_jdk_events();
    session_.update_recording();
  }
  if (route->own != nullptr && (route->to_own || ends_now)) {
    Reply written = write_own_file(route->to_own ? route->output : session_.options().output, false);
    if (route->to_asker) {
      // Trouble with the session's file must not keep the data from going elsewhere.
      route->own->file()->wait_briefly();
      if (const auto failure = route->own->file()->failure()) written = {.notes = {failure->message}};
    }
    reply.add(std::move(written));
  }
  if (route->to_asker) {
    OutputSettings output = route->output;
    if (route->own != nullptr && !asked.output.format_given) output.format = Format::kSummary;
    reply.add(render_history(asked.selection, output));
  }
  forget_jdk_chunks();
  if (request.file != nullptr && reply.output != nullptr) {
    request.file->replace(std::exchange(reply.output, nullptr));
    reply.writes.push_back(request.file);
  }
  if (ends_now && reply.ok()) after_writes(reply, session_.release_blackboxes());
  return reply;
}

Reply OwnedSession::write_own_file(const OutputSettings& output, bool exiting) {
  SessionFile& own = *session_.file();
  Reply reply;
  if (!running() && !exiting) reply.writes = backlog_.hurry(session_.started_at());
  std::erase(reply.writes, own.file());
  reply.writes.insert(reply.writes.begin(), own.file());
  auto notes = running() ? own.write(output, false, true) : session_.finish_file(output);
  reply.add(notes ? Reply{.notes = *std::move(notes)} : Reply::failure(notes.error().message));
  return reply;
}

// The JDK's chunks cannot be selected from.
Reply OwnedSession::render_history(const Selection& selection, const OutputSettings& output) {
  const bool synced = !session_.options().jfrsync.empty() && output.format == Format::kJfr;
  const SessionFile* own = synced && selection.empty() ? session_.file() : nullptr;
  Reply reply = render_reply(session_.recording()->history(selection), output,
                             own != nullptr ? own->jdk_chunks() : JdkChunks());
  if (synced && (own == nullptr || !own->has_all_jdk_chunks() || session_.options().loop))
    reply.notes.emplace_back(
        "jfrsync: this output lacks events of the JDK's that the session's own files have.");
  return reply;
}

// Their temporary files must not outlast the session.
void OwnedSession::forget_jdk_chunks() {
  if (!running() && session_.file() != nullptr) session_.file()->forget_jdk_chunks();
}

Reply OwnedSession::render_reply(Result<profile::Profile> profile, const OutputSettings& output,
                                 JdkChunks jdk_chunks) const {
  if (!profile) return Reply::failure(profile.error().message);
  const uint64_t slower_than = session_.options().selection.slower_than_ns;
  auto rendered = render(slow_or_whole(*std::move(profile), slower_than, output.format), output,
                         sampler_.running(), std::move(jdk_chunks));
  return rendered ? Reply{.notes = std::move(rendered->notes), .output = std::move(rendered->bytes)}
                  : Reply::failure(rendered.error().message);
}

// With nowhere to go, a blackbox is all that can outlive the JVM.
Reply OwnedSession::stop_unasked(const std::string& by, bool exiting) {
  session_.stop();
  const OutputSettings& output = session_.options().output;
  Reply reply;
  if (session_.file() != nullptr) {
    reply = write_own_file(output, exiting);
  } else if (lease_ != nullptr || (exiting && (started_at_launch_ || output.format_given))) {
    reply = render_reply(session_.recording()->history({}), output);
  }
  if (lease_ == nullptr && reply.output != nullptr) {
    reply.writes.push_back(OutputFile::standard(STDOUT_FILENO));
    reply.writes.back()->replace(std::exchange(reply.output, nullptr));
  }
  if (reply.ok() && (!exiting || !reply.writes.empty())) {
    after_writes(reply, session_.release_blackboxes());
  } else if (reply.ok() && reply.output != nullptr) {
    reply.on_delivered = session_.release_blackboxes();
  }
  forget_jdk_chunks();
  end_lease(by, reply);
  return reply;
}

void OwnedSession::end_lease(const std::string& by, std::optional<Reply> result) {
  if (lease_ != nullptr) std::exchange(lease_, nullptr)->end({by, std::move(result)});
}

}  // namespace belay::control
