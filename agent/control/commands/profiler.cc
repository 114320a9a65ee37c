#include "agent/control/commands/profiler.h"

#include <array>
#include <ctime>

#include "agent/control/heap.h"
#include "agent/control/survival.h"
#include "agent/plumbing/text.h"

namespace belay::control {
namespace {

using options::Action;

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

std::string disabled_text() { return std::string(kAbandonedText) + ": " + describe_first_fault(); }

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
    const auto created = Runtime::create(resident_);
    if (!created) return created.error();
    runtime_ = *created;
    shared_state().sources.store(&runtime_->sources());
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

  Session::Setup setup{
      .options = request.options, .build = build_, .file = request.file, .series = request.series};
  backlog_.begin_session();
  if (session_ != nullptr && request.options.action == Action::kResume) setup.resumed = session_->recording();
  if (setup.resumed != nullptr && setup.resumed->on_loan()) {
    return Reply::failure("The profile is still being written out; resume when that is done");
  }
  // The other events happen at calls, where positions are always exact.
  if (request.options.has(Metric::kCpu) || request.options.has(Metric::kWall)) {
    if (auto hint = runtime_->debug_info_hint(shared_state().debug_info_since_launch.load()))
      setup.notes.push_back(*hint);
  }

  // Earlier data is kept until the start has succeeded, and must not count against the new limit meanwhile.
  Budget& budget = memory_budget();
  const size_t earlier_limit = budget.limit();
  budget.set_limit(request.options.memlimit_bytes + budget.used());
  auto session = Session::start(*runtime_, totals_, backlog_, std::move(setup));
  budget.set_limit(session ? request.options.memlimit_bytes : earlier_limit);
  if (!session) {
    runtime_->free_retired();
    return Reply::failure(session.error().message);
  }

  session_ = *std::move(session);
  origin_ = request.who + " at " + local_time() + ", for";
  for (const Metric event : request.options.events) origin_ += " " + std::string(options::name_of(event));
  started_at_launch_ = request.at_launch;
  lease_ = request.lease;
  Reply reply{.text = request.options.quiet ? "" : "Profiling started\n"};
  if (request.file != nullptr) reply.writes.push_back(request.file);
  return reply;
}

Reply Profiler::stop_or_dump(const Request& request) {
  const options::Options& asked = request.options;
  const bool stops = asked.action == Action::kStop;
  if (request.lease != nullptr && request.lease != lease_) return Reply::failure("Profiler is not active");
  if (stops && !running() && !asked.output.requested()) return Reply::failure("Profiler is not active");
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
                           (request.from_client || own->streams() || !asked.output.requested());
  const bool to_own = names_own || implies_own;
  if (to_own && own->streams() && output.format != Format::kJfr) {
    return Reply::failure(own->file()->name() +
                          " is this session's JFR recording; name another file for this format");
  }

  Reply reply;
  const bool ends_now = stops && running();
  if (ends_now) {
    session_->stop();
    if (request.lease == nullptr) end_lease(request.who, std::nullopt);
    lease_ = nullptr;
  } else if (running()) {
    session_->update_profile();
  }
  if (own != nullptr && (to_own || ends_now)) {
    Reply written = write_own_file(to_own ? output : at_start);
    // Trouble with the session's file must not keep the data from going elsewhere.
    if (!to_own) own->file()->wait_briefly();
    const auto failure = own->file()->failure();
    if (!to_own && failure) written = {.notes = {failure->message}};
    add(reply, std::move(written));
  }
  if (!to_own && (request.from_client || asked.output.requested() || !stops))
    add(reply, render_reply(*session_->recording(), output));
  if (request.file != nullptr && reply.output != nullptr) {
    request.file->replace(std::exchange(reply.output, nullptr));
    reply.writes.push_back(request.file);
  }
  if (ends_now && reply.ok()) after_writes(reply, session_->release_blackboxes());
  return reply;
}

Reply Profiler::write_own_file(const OutputSettings& output) {
  Reply reply{.writes = running() ? decltype(reply.writes)() : backlog_.hurry(!exiting_)};
  std::erase(reply.writes, session_->file()->file());
  reply.writes.insert(reply.writes.begin(), session_->file()->file());
  auto notes = session_->write_file(output);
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
  session_->stop();
  const OutputSettings& output = session_->options().output;
  Reply reply;
  if (session_->file() != nullptr) {
    reply = write_own_file(output);
  } else if (lease_ != nullptr || (exiting && (started_at_launch_ || output.requested()))) {
    reply = render_reply(*session_->recording(), output);
  }
  if (lease_ == nullptr && reply.output != nullptr) {
    reply.writes.push_back(OutputFile::standard(STDOUT_FILENO));
    reply.writes.back()->replace(std::exchange(reply.output, nullptr));
  }
  if (reply.ok() && (!exiting || !reply.writes.empty())) {
    after_writes(reply, session_->release_blackboxes());
  } else if (reply.ok() && reply.output != nullptr) {
    reply.on_delivered = session_->release_blackboxes();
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
  return running() ? std::min(session_->next_due(), writing.value_or(UINT64_MAX)) : writing;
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
  if (!session_->timed_out()) return;
  const Reply reply = stop_unasked("its timeout", false);
  if (!reply.ok()) session_->log().write(options::LogLevel::kError, reply.text);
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
    runtime_->sources().alloc().live().free_all();
  }
  settle();
}

std::string Profiler::status() {
  std::string text = "Profiler is not active\n";
  if (running()) {
    session_->update_counts();
    text = "Profiling is running for " + std::to_string(session_->seconds_running()) + " seconds\n";
  }
  text += "Build: " + build_ + "\n";
  if (disabled_) return text + "Disabled after a contained fault: " + describe_first_fault() + "\n";
  if (session_ != nullptr) {
    const profile::Profile& profile = session_->recording()->profile();
    text += (running() ? "Started by " : "Last started by ") + origin_ + "\n";
    if (const SessionFile* own = session_->file()) {
      text += "File: " + printable(own->file()->name()) + "\n";
      if (running() && !own->trouble().empty()) text += waiting_line(own->trouble(), own->samples_waiting());
    }
    text += profile::quality_text(profile.info(), profile.quality());
  }
  backlog_.tend();
  text += backlog_.status();
  const uint64_t unsaved = totals_.sum(Totals::kUnsaved);
  return unsaved == 0 ? text
                      : text + "Never saved: " + std::to_string(unsaved) +
                            " samples, whose files could not be written\n";
}

std::string Profiler::metrics() {
  if (running()) session_->update_counts();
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
    survive("the worker", [&] { runtime_->sources().stop(); });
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
