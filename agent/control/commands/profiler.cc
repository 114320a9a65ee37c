#include "agent/control/commands/profiler.h"

#include <ranges>

#include "agent/control/survival.h"
#include "agent/options/table.h"
#include "agent/perf/event.h"
#include "agent/perf/event_name.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::control {
namespace {

using options::Action;
using sources::kNever;

constexpr size_t kMostBeside = 8;

std::string describe_first_fault() {
  const std::optional<Fault> fault = shared_state().breaker.first_fault();
  return fault ? describe(*fault) : "its cause is not yet known";
}

std::string disabled_text() { return formatted("{}: {}", kAbandonedText, describe_first_fault()); }

// A loop that is resumed without a file goes on as it was started, but for what is given now.
Result<options::Options> resumed_loop(const options::Options& earlier, const options::Options& asked) {
  std::vector<options::Item> items = earlier.items;
  std::erase_if(items, [](const options::Item& item) {
    const options::Row* row = options::find_key(item.key);
    return row != nullptr &&
           (row->group == options::Group::kAction || row->key == "timeout" || row->key == "fdtransfer");
  });
  items.insert(items.end(), asked.items.begin(), asked.items.end());
  Result<options::Options> merged = options::parse(items);
  if (merged) merged->cpu_helper = merged->counter.helper = asked.cpu_helper;
  return merged;
}

// What there can be only one of.
void note_difference(const options::Options& leader, Session& beside) {
  const options::Options& own = beside.options();
  std::vector<std::string_view> names;
  if (own.jstackdepth != leader.jstackdepth) names.emplace_back("jstackdepth");
  if (own.native_frames != leader.native_frames) names.emplace_back("cstack");
  if (own.record_cpu != leader.record_cpu) names.emplace_back("record-cpu");
  if (own.record_policy != leader.record_policy) names.emplace_back("sched");
  if (own.target_cpu != leader.target_cpu) names.emplace_back("target-cpu");
  if (own.features != leader.features) names.emplace_back("features");
  if (own.has(Metric::kCpu) && leader.has(Metric::kCpu) && own.engine != CpuEngine::kAuto &&
      own.engine != leader.engine)
    names.emplace_back("CPU engine");
  profile::Quality& quality = beside.recording()->quality();
  if (!names.empty())
    quality.note(
        formatted("This session ran beside another, and had that one's {}.", joined(names, " and ")));
  if (!own.blackbox.empty()) quality.note("This session had no blackbox while another ran.");
}

Reply started_reply(OwnedSession& started) {
  Reply reply{.text = started.session().options().quiet ? "" : "Profiling started\n"};
  // A mistyped method would otherwise show only when the session is over. The source repeats what stays true.
  std::erase_if(started.session().recording()->quality().notes, [&](const std::string& note) {
    if (note.starts_with(kTraceNote)) reply.notes.push_back(note);
    return note.starts_with(kTraceNote);
  });
  if (const SessionFile* own = started.session().file()) reply.writes.push_back(own->file());
  return reply;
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
  if (action == Action::kList) return {.text = options::event_list() + perf::openable_events()};
  if (action == Action::kVersion) return {.text = BELAY_VERSION};
  if (action == Action::kNone) return {};
  if (disabled_) return Reply::failure(disabled_text());
  if (request.only_checks_jvm) {
    const Status known = runtime_ != nullptr ? Ok{} : prepare();
    return known ? Reply{} : Reply::failure(known.error().message);
  }
  return request.options.starts() ? start(request) : stop_or_dump(request);
}

Status Profiler::prepare() {
  if (shared_state().jvm_exiting.load()) return Error{"The JVM is exiting"};
  if (runtime_ == nullptr) {
    const auto created = make_runtime_();
    if (!created) return created.error();
    runtime_ = *created;
    sampler_ = std::make_unique<Sampler>(*runtime_, totals_);
  }
  if (Status guarded = require_guarded_faults(resident_); !guarded) return guarded;
  runtime_->scan_modules_soon();
  return Ok{};
}

// Sources learn the JVM as they are made, so one that has started since needs new ones.
void Profiler::leave_runtime_without_jvm() {
  if (runtime_ == nullptr || runtime_->has_jvm() || resident_.vm() == nullptr || sampling()) return;
  drop_data();
  totals_.follow_afresh(Totals::kAttempted);
  faults_in_earlier_runtime_ = runtime_->capture().faults();
  sampler_ = nullptr;
  runtime_ = nullptr;
}

Reply Profiler::start(Request request) {
  if (request.lease == nullptr && refuses_start()) {
    Reply refusal = Reply::failure("Profiler already started");
    refusal.detail = " by " + main_->origin();
    return refusal;
  }
  if (request.options.action == Action::kStart) leave_runtime_without_jvm();
  if (request.options.fdtransfer && request.options.cpu_helper == nullptr)
    return Reply::failure("fdtransfer needs Belay's own command, as in 'sudo belay --fdtransfer PID'");
  if (Status prepared = prepare(); !prepared) return Reply::failure(prepared.error().message);
  if (request.lease != nullptr && sampling()) return start_beside(request);

  backlog_.make_room();
  const bool resumes = main_ != nullptr && !running() && request.options.action == Action::kResume;
  if (resumes && main_->session().options().loop && request.options.file.empty()) {
    Result<options::Options> merged = resumed_loop(main_->session().options(), request.options);
    if (!merged) return Reply::failure(merged.error().message, resident::Verdict::kBadOptions);
    request.options = *std::move(merged);
    request.series = main_->session().series();
    if (main_->session().sweeper() != nullptr) request.sweeper = main_->session().sweeper();
  }

  // Earlier data is kept until the start has succeeded, and must not count against the new limit meanwhile.
  Budget& budget = memory_budget();
  const size_t earlier_limit = budget.limit();
  budget.set_limit(request.options.memlimit_bytes + budget.used());
  auto fresh = std::make_unique<OwnedSession>(*sampler_, backlog_, request,
                                              resumes ? main_->session().recording() : nullptr);
  const Status started = fresh->session().start(true, request.file, request.series, request.sweeper);
  budget.set_limit(started ? request.options.memlimit_bytes : earlier_limit);
  if (!started) {
    runtime_->free_retired();
    return refusal_of(request, started.error());
  }

  sampler_->feeds().keep(&fresh->session());
  std::swap(main_, fresh);
  if (fresh != nullptr && !resumes) beside_.push_back(std::move(fresh));
  forget_ended();
  for (const auto& one : beside_) note_difference(main_->session().options(), one->session());
  return started_reply(*main_);
}

// Only the process can tell a mistyped event from the name of one of its functions.
Reply Profiler::refusal_of(const Request& request, const Error& error) const {
  const Result<perf::EventName> name = perf::parse_event_name(request.options.counter.name);
  const bool names_nothing = request.options.has(Metric::kCounter) && name &&
                             name->kind == perf::EventName::Kind::kBreakpoint && !name->subject.empty() &&
                             !runtime_->locate_symbol(name->subject);
  return Reply::failure(error.message,
                        names_nothing ? resident::Verdict::kBadOptions : resident::Verdict::kFailed);
}

Reply Profiler::start_beside(const Request& request) {
  if (beside_.size() >= kMostBeside)
    return Reply::failure(
        formatted("{} sessions already run beside the first, which is the limit", kMostBeside));
  if (!request.options.blackbox.empty())
    return Reply::failure("Another session is running, and one that runs beside it cannot have a blackbox");
  auto fresh = std::make_unique<OwnedSession>(*sampler_, backlog_, request, nullptr);
  if (const Status started = fresh->session().start(false, request.file, request.series, request.sweeper);
      !started)
    return refusal_of(request, started.error());
  note_difference(sampler_->feeds().leader().options(), fresh->session());
  return started_reply(*beside_.emplace_back(std::move(fresh)));
}

void Profiler::forget_ended() {
  beside_.remove_if([&](const std::unique_ptr<OwnedSession>& one) {
    if (!one->running()) sampler_->feeds().release_tracked(one->session());
    return !one->running();
  });
}

std::vector<OwnedSession*> Profiler::running_sessions() const {
  std::vector<OwnedSession*> all;
  if (running()) all.push_back(main_.get());
  for (const auto& one : beside_) all.push_back(one.get());
  return all;
}

Reply Profiler::stop_or_dump(const Request& request) {
  if (request.lease != nullptr) {
    const std::vector<OwnedSession*> all = running_sessions();
    const auto own = std::ranges::find(all, request.lease, &OwnedSession::lease);
    if (own == all.end()) return Reply::failure("Profiler is not active");
    Reply reply = (*own)->stop_or_dump(request);
    forget_ended();
    return reply;
  }
  if (request.options.action == Action::kStop && !running() && !request.options.output.format_given)
    return Reply::failure("Profiler is not active");
  return main_ != nullptr ? main_->stop_or_dump(request) : Reply::failure("Profiler has not started");
}

std::optional<uint64_t> Profiler::next_due() const {
  if (disabled_) return std::nullopt;
  if (!sampling()) return backlog_.next_due();
  uint64_t due = std::min(sampler_->next_due(), backlog_.next_due().value_or(kNever));
  for (OwnedSession* one : running_sessions()) due = std::min(due, one->session().next_due());
  return due;
}

void Profiler::work() {
  if (!shared_state().breaker.tripped()) {
    survive("the worker", [&] {
      backlog_.tend();
      if (sampling()) work_on_sessions();
    });
  }
  settle();
}

void Profiler::work_on_sessions() {
  sampler_->work();
  for (OwnedSession* one : running_sessions()) {
    if (!one->session().timed_out()) {
      one->session().work();
    } else if (const Reply reply = one->stop_unasked("its timeout", false); !reply.ok()) {
      one->session().log().write(options::LogLevel::kError, reply.text);
    }
  }
  forget_ended();
}

Profiler::Exit Profiler::exit() {
  exiting_ = true;
  settle();
  if (disabled_) return {};
  Exit exit{.log = main_ != nullptr ? main_->session().log() : Log()};
  const std::vector<std::shared_ptr<OutputFile>> earlier = backlog_.hurry(std::nullopt);
  // The main one stops last, as it does alone: with all that the sources still owe.
  const std::vector<OwnedSession*> all = running_sessions();
  for (OwnedSession* one : std::views::reverse(all)) {
    const std::shared_ptr<Lease> lease = one->lease();
    Reply reply = one->stop_unasked("the JVM's exit", true);
    if (lease == nullptr) {
      exit.reply.add(std::move(reply));
    } else {
      exit.reply.add({.writes = std::move(reply.writes)});  // The client hears the rest.
      exit.leases.push_back(lease);
    }
  }
  exit.reply.add({.writes = earlier});
  forget_ended();
  settle();
  return exit;
}

void Profiler::leave_jvm() {
  if (runtime_ != nullptr && runtime_->has_jvm() && exiting_) resident_.vm()->DetachCurrentThread();
}

void Profiler::drop_data() {
  if (exiting_ || sampling()) return;
  if (sampler_ != nullptr) sampler_->feeds().keep(nullptr);
  main_ = nullptr;
  if (runtime_ != nullptr && !disabled_) {
    runtime_->forget_symbols();
    runtime_->sources().forget();
  }
  settle();
}

std::string Profiler::status() {
  if (sampling()) sampler_->update_counts();
  std::string text =
      !running() ? "Profiler is not active\n"
                 : formatted("Profiling is running for {} seconds\n",
                             (resident::now() - main_->session().started_at()) / resident::kNanosPerSecond);
  text += formatted("Build: {}\n", build_);
  if (disabled_) return text + formatted("Disabled after a contained fault: {}\n", describe_first_fault());
  if (main_ != nullptr) {
    const Recording& recording = *main_->session().recording();
    text += formatted("{} by {}\n", running() ? "Started" : "Last started", main_->origin());
    if (const SessionFile* own = main_->session().file()) {
      text += formatted("File: {}\n", printable(own->file()->name()));
      if (running() && !own->trouble().empty()) text += waiting_line(own->trouble(), own->samples_waiting());
    }
    text += recording.reach() + profile::quality_text(recording.whole_info(), recording.whole_quality());
  }
  for (const auto& one : beside_) text += formatted("Another session runs, started by {}\n", one->origin());
  backlog_.tend();
  text += backlog_.status();
  const uint64_t unsaved = totals_.sum(Totals::kUnsaved);
  if (unsaved != 0) text += formatted("Never saved: {} samples, whose files could not be written\n", unsaved);
  return text;
}

std::string Profiler::metrics() {
  if (sampling()) sampler_->update_counts();
  if (!disabled_) backlog_.tend();
  update_totals();
  uint64_t waiting = disabled_ ? 0 : backlog_.samples_waiting();
  for (OwnedSession* one : running_sessions()) {
    if (const SessionFile* own = one->session().file()) waiting += own->samples_waiting();
  }
  return totals_.metrics(
      main_ != nullptr ? main_->session().recording()->whole_quality() : profile::Quality{}, waiting);
}

void Profiler::update_totals() {
  const bool has_run = runtime_ != nullptr;
  totals_.follow(Totals::kAttempted, has_run ? runtime_->attempts() : 0);
  totals_.follow(Totals::kFaults, shared_state().breaker.faults() + faults_in_earlier_runtime_ +
                                      (has_run ? runtime_->capture().faults() : 0));
  totals_.follow(Totals::kOutputFailures, OutputFile::failures());
}

// After a fault the sessions may be half changed, so they are neither changed nor destroyed, and a blackbox
// stays. Each step may fault in turn.
void Profiler::disable() {
  disabled_ = true;
  OwnedSession* main = main_.release();
  abandoned_.splice(abandoned_.end(), beside_);
  if (runtime_ != nullptr) {
    survive("the worker", [&] { runtime_->sources().stop_after_fault(); });
    runtime_->capture().publish(static_cast<capture::Generation*>(nullptr));
  }
  survive("the worker", [&] {
    update_totals();
    totals_.write_off_attempts();
    totals_.add(Totals::kUnsaved, backlog_.samples_waiting());
    Log log = main != nullptr ? main->session().log() : Log();
    log.write(options::LogLevel::kError, disabled_text());
  });
  const auto write_off = [&](OwnedSession& one) {
    survive("the worker", [&] {
      one.session().abandon();
      one.end_lease("a fault in the profiler: " + describe_first_fault(), std::nullopt);
      if (const SessionFile* own = one.running() ? one.session().file() : nullptr)
        backlog_.write_off(one.session().recording()->quality().recorded -
                           own->file()->facts().samples_on_disk);
    });
  };
  if (main != nullptr) write_off(*main);
  for (const auto& one : abandoned_) write_off(*one);
}

void Profiler::settle() {
  if (!disabled_ && shared_state().breaker.first_fault()) disable();
  FileId file;
  if (!disabled_) {
    survive("the worker", [&] {
      update_totals();
      if (running() && main_->session().file() != nullptr)
        file = main_->session().file()->file()->facts().id.value_or(file);
    });
  }
  shared_state().file_device.store(file.device);
  shared_state().file_inode.store(file.inode);
  shared_state().running.store(sampling());
  shared_state().refuses_start.store(refuses_start());
  shared_state().has_data.store(main_ != nullptr);
  shared_state().samples.store(main_ != nullptr ? main_->session().recording()->attempted() : 0);
}

}  // namespace belay::control
