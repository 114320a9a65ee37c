#include "agent/control/commands/profiler.h"

#include <array>
#include <ctime>

#include "agent/control/survival.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"

namespace belay::control {
namespace {

using options::Action;
using sources::kNever;

std::string local_time() {
  const time_t now = time(nullptr);
  tm local{};
  localtime_r(&now, &local);
  std::array<char, 40> text{};
  (void)strftime(text.data(), text.size(), "%F %T %z", &local);
  return text.data();
}

std::string describe_first_fault() {
  const std::optional<Fault> fault = shared_state().breaker.first_fault();
  return fault ? describe(*fault) : "its cause is not yet known";
}

std::string disabled_text() { return formatted("{}: {}", kAbandonedText, describe_first_fault()); }

void add(Reply& reply, Reply part) {
  if (reply.ok() && !part.ok()) {
    reply.verdict = part.verdict;
    reply.text = std::move(part.text);
  }
  reply.notes.insert(reply.notes.end(), part.notes.begin(), part.notes.end());
  reply.writes.insert(reply.writes.end(), part.writes.begin(), part.writes.end());
  if (part.output != nullptr) reply.output = std::move(part.output);
}

void after_writes(const Reply& reply, std::function<void()> action) {
  if (reply.writes.empty()) {
    action();
  } else {
    reply.writes.back()->then([action = std::move(action)](const std::string& /*name*/) { action(); });
  }
}

}  // namespace

Reply Profiler::run(const Request& request) {
  Reply reply;
  const auto attempt = [&] {
    settle();
    return survive("the worker's running of a command", [&] { reply = dispatch(request); });
  };
  // A disabled profiler still answers for its status and metrics.
  bool answered = attempt();
  if (!answered) answered = attempt();
  settle();
  return answered ? reply : Reply::failure(disabled_text());
}

Reply Profiler::dispatch(const Request& request) {
  const Action action = request.options.action;
  if (action == Action::kStatus) return {.text = status()};
  if (action == Action::kMetrics) return {.text = metrics()};
  if (action == Action::kList) return {.text = options::event_list()};
  if (action == Action::kVersion) return {.text = BELAY_VERSION};
  if (action == Action::kNone) return {};
  if (disabled_) return Reply::failure(disabled_text());
  return request.options.starts() ? start(request) : stop_or_dump(request);
}

Status Profiler::prepare() {
  if (shared_state().jvm_exiting.load()) return Error{"The JVM is exiting"};
  if (runtime_ == nullptr) {
    const auto created = make_runtime_();
    if (!created) return created.error();
    runtime_ = *created;
  }
  if (Status guarded = require_guarded_faults(resident_); !guarded) return guarded;
  runtime_->scan_modules();
  return Ok{};
}

Reply Profiler::start(const Request& request) {
  if (running()) {
    Reply refusal = Reply::failure("Profiler already started");
    refusal.detail = " by " + origin_;
    return refusal;
  }
  if (Status prepared = prepare(); !prepared) return Reply::failure(prepared.error().message);

  backlog_.begin_session();
  const bool resumes = session_ != nullptr && request.options.action == Action::kResume;
  std::shared_ptr<Recording> resumed = resumes ? session_->recording() : nullptr;
  if (resumes && resumed->on_loan()) {
    return Reply::failure("The profile is still being written out; resume when that is done");
  }

  // Earlier data is kept until the start has succeeded, and must not count against the new limit meanwhile.
  Budget& budget = memory_budget();
  const size_t earlier_limit = budget.limit();
  budget.set_limit(request.options.memlimit_bytes + budget.used());
  auto session = std::make_unique<Session>(*runtime_, totals_, backlog_, request.options, std::move(resumed));
  const Status started = session->start();
  if (started && request.file != nullptr) {
    session->set_file(request.file, request.file->facts().rewritable,
                      request.series != nullptr ? request.series->on_complete() : nullptr);
  }
  budget.set_limit(started ? request.options.memlimit_bytes : earlier_limit);
  if (!started) {
    runtime_->free_retired();
    return Reply::failure(started.error().message);
  }

  session_ = std::move(session);
  if (request.options.loop && request.series != nullptr) loop_.emplace(*session_, request.series, totals_);
  if (request.sweeper != nullptr) sweeping_ = request.sweeper->keep_sweeping();
  origin_ = formatted("{} at {}, for", request.who, local_time());
  for (const Metric event : request.options.events) origin_ += formatted(" {}", name_of(event));
  started_at_launch_ = request.at_launch;
  lease_ = request.lease;
  Reply reply{.text = request.options.quiet ? "" : "Profiling started\n"};
  if (request.file != nullptr) reply.writes.push_back(request.file);
  return reply;
}

void Profiler::stop_session() {
  loop_.reset();
  sweeping_.reset();
  session_->sampler().stop();
}

Reply Profiler::stop_or_dump(const Request& request) {
  const options::Options& asked = request.options;
  const bool stops = asked.action == Action::kStop;
  if (request.lease != nullptr && request.lease != lease_) return Reply::failure("Profiler is not active");
  if (stops && !running() && !asked.output.format_given) return Reply::failure("Profiler is not active");
  if (session_ == nullptr) return Reply::failure("Profiler has not started");

  SessionFile* own = session_->file();
  // A stopped session has let go of its file, and this request may have taken it.
  if (own != nullptr && !running() && request.file != nullptr && !own->streams()) own = nullptr;
  const OutputSettings& at_start = session_->options().output;
  const OutputSettings output = options::merge_output(at_start, asked.output);
  if (!stops && request.lease != nullptr) {
    if (own != nullptr) return Reply::failure("A session that writes a file cannot be watched");
    return render_reply(*session_->take_recording(), output);
  }
  const bool names_own =
      own != nullptr && request.destination && request.destination == own->file()->facts().id;
  const bool implies_own = own != nullptr && asked.file.empty() && output.format == at_start.format &&
                           (request.from_client || own->streams() || !asked.output.format_given);
  const bool to_own = names_own || implies_own;
  if (to_own && own->streams() && output.format != at_start.format) {
    return Reply::failure(formatted("{} is this session's JFR recording; name another file for this format",
                                    own->file()->name()));
  }

  Reply reply;
  const bool ends_now = stops && running();
  if (ends_now) {
    stop_session();
    if (request.lease == nullptr) end_lease(request.who, std::nullopt);
    lease_ = nullptr;
  } else if (running()) {
    session_->sampler().update_recordings();
  }
  if (own != nullptr && (to_own || ends_now)) {
    Reply written = write_own_file(to_own ? output : at_start);
    // Trouble with the session's file must not keep the data from going elsewhere.
    if (!to_own) own->file()->wait_briefly();
    const auto failure = own->file()->failure();
    if (!to_own && failure) written = {.notes = {failure->message}};
    add(reply, std::move(written));
  }
  if (!to_own && (request.from_client || asked.output.format_given || !stops))
    add(reply, render_reply(*session_->recording(), output));
  if (request.file != nullptr && reply.output != nullptr) {
    request.file->replace(std::exchange(reply.output, nullptr));
    reply.writes.push_back(request.file);
  }
  if (ends_now && reply.ok()) after_writes(reply, session_->sampler().release_blackboxes());
  return reply;
}

Reply Profiler::write_own_file(const OutputSettings& output) {
  Reply reply{.writes = running() ? decltype(reply.writes)() : backlog_.hurry(!exiting_)};
  std::erase(reply.writes, session_->file()->file());
  reply.writes.insert(reply.writes.begin(), session_->file()->file());
  auto notes = running() ? session_->file()->write(output, false) : session_->finish_file(output);
  add(reply, notes ? Reply{.notes = *std::move(notes)} : Reply::failure(notes.error().message));
  return reply;
}

Reply Profiler::render_reply(Recording& recording, const OutputSettings& output) {
  auto rendered = render(recording, output, !running());
  return rendered ? Reply{.notes = std::move(rendered->notes), .output = std::move(rendered->bytes)}
                  : Reply::failure(rendered.error().message);
}

// The profile goes where the start said. With nowhere to go, a blackbox is all that can outlive the JVM.
Reply Profiler::stop_unasked(const std::string& by, bool exiting) {
  stop_session();
  const OutputSettings& output = session_->options().output;
  Reply reply;
  if (session_->file() != nullptr) {
    reply = write_own_file(output);
  } else if (lease_ != nullptr || (exiting && (started_at_launch_ || output.format_given))) {
    reply = render_reply(*session_->recording(), output);
  }
  if (lease_ == nullptr && reply.output != nullptr) {
    reply.writes.push_back(OutputFile::standard(STDOUT_FILENO));
    reply.writes.back()->replace(std::exchange(reply.output, nullptr));
  }
  if (reply.ok() && (!exiting || !reply.writes.empty())) {
    after_writes(reply, session_->sampler().release_blackboxes());
  } else if (reply.ok() && reply.output != nullptr) {
    reply.on_delivered = session_->sampler().release_blackboxes();
  }
  end_lease(by, reply);
  return reply;
}

void Profiler::end_lease(const std::string& by, std::optional<Reply> result) {
  if (lease_ != nullptr) std::exchange(lease_, nullptr)->end({by, std::move(result)});
}

std::optional<uint64_t> Profiler::next_due() const {
  if (disabled_) return std::nullopt;
  const std::optional<uint64_t> writing = backlog_.next_due();
  if (!running()) return writing;
  return std::min({session_->next_due(), loop_ ? loop_->next_due() : kNever, writing.value_or(kNever)});
}

void Profiler::work() {
  if (!shared_state().breaker.tripped()) {
    survive("the worker", [&] {
      backlog_.tend();
      if (running()) work_on_session();
    });
  }
  settle();
}

void Profiler::work_on_session() {
  session_->work();
  if (session_->timed_out()) {
    const Reply reply = stop_unasked("its timeout", false);
    if (!reply.ok()) session_->log().write(options::LogLevel::kError, reply.text);
  } else if (loop_ && resident::now() >= loop_->next_due()) {
    loop_->close_period();
  }
}

Profiler::Exit Profiler::exit() {
  exiting_ = true;
  settle();
  if (disabled_) return {};
  Exit exit{.lease = lease_, .log = session_ != nullptr ? session_->log() : Log()};
  const bool hurries_backlog = running() && session_->file() != nullptr;
  if (running()) exit.reply = stop_unasked("the JVM's exit", true);
  if (!hurries_backlog) add(exit.reply, {.writes = backlog_.hurry(false)});
  settle();
  return exit;
}

void Profiler::leave_jvm() {
  if (runtime_ != nullptr && exiting_) resident_.vm()->DetachCurrentThread();
}

void Profiler::drop_data() {
  if (running() || exiting_) return;
  session_ = nullptr;
  if (runtime_ != nullptr && !disabled_) {
    runtime_->forget_symbols();
    runtime_->sources().forget();
  }
  settle();
}

std::string Profiler::status() {
  std::string text = "Profiler is not active\n";
  if (running()) {
    session_->sampler().update_counts();
    text = formatted("Profiling is running for {} seconds\n",
                     (resident::now() - session_->sampler().started_at()) / resident::kNanosPerSecond);
  }
  text += formatted("Build: {}\n", build_);
  if (disabled_) return text + formatted("Disabled after a contained fault: {}\n", describe_first_fault());
  if (session_ != nullptr) {
    const profile::Profile& profile = session_->recording()->profile();
    text += formatted("{} by {}\n", running() ? "Started" : "Last started", origin_);
    if (const SessionFile* own = session_->file()) {
      text += formatted("File: {}\n", printable(own->file()->name()));
      if (running() && !own->trouble().empty()) text += waiting_line(own->trouble(), own->samples_waiting());
    }
    text += profile::quality_text(profile.info(), profile.quality());
  }
  backlog_.tend();
  text += backlog_.status();
  const uint64_t unsaved = totals_.sum(Totals::kUnsaved);
  if (unsaved != 0) text += formatted("Never saved: {} samples, whose files could not be written\n", unsaved);
  return text;
}

std::string Profiler::metrics() {
  if (running()) session_->sampler().update_counts();
  if (!disabled_) backlog_.tend();
  update_totals();
  const SessionFile* own = running() ? session_->file() : nullptr;
  const uint64_t waiting =
      (own != nullptr ? own->samples_waiting() : 0) + (disabled_ ? 0 : backlog_.samples_waiting());
  return totals_.metrics(session_ != nullptr ? session_->recording()->quality() : profile::Quality{},
                         waiting);
}

void Profiler::update_totals() {
  const bool has_run = runtime_ != nullptr;
  totals_.follow(Totals::kAttempted, has_run ? runtime_->attempts() : 0);
  totals_.follow(Totals::kFaults,
                 shared_state().breaker.faults() + (has_run ? runtime_->capture().faults() : 0));
  totals_.follow(Totals::kOutputFailures, OutputFile::failures());
}

// After a fault the session may be half changed, so it is neither changed nor destroyed, and its blackbox
// stays. Each step may fault in turn.
void Profiler::disable() {
  disabled_ = true;
  Session* session = session_.release();
  if (runtime_ != nullptr) {
    survive("the worker", [&] { runtime_->sources().stop_after_fault(); });
    runtime_->capture().publish(static_cast<capture::Generation*>(nullptr));
  }
  survive("the worker", [&] {
    update_totals();
    totals_.write_off_attempts();
    totals_.add(Totals::kUnsaved, backlog_.samples_waiting());
    end_lease("a fault in the profiler: " + describe_first_fault(), std::nullopt);
    Log log = session != nullptr ? session->log() : Log();
    log.write(options::LogLevel::kError, disabled_text());
    if (session != nullptr && session->running() && session->file() != nullptr) {
      totals_.add(Totals::kUnsaved, session->recording()->quality().recorded -
                                        session->file()->file()->facts().samples_on_disk);
    }
  });
}

void Profiler::settle() {
  if (!disabled_ && shared_state().breaker.first_fault()) disable();
  FileId file;
  if (!disabled_) {
    survive("the worker", [&] {
      update_totals();
      if (running() && session_->file() != nullptr)
        file = session_->file()->file()->facts().id.value_or(file);
    });
  }
  shared_state().file_device.store(file.device);
  shared_state().file_inode.store(file.inode);
  shared_state().running.store(running());
  shared_state().has_data.store(session_ != nullptr);
  shared_state().samples.store(session_ != nullptr ? session_->recording()->quality().attempted : 0);
}

}  // namespace belay::control
