#include "agent/control/session/session.h"

#include <algorithm>

#include "agent/control/heap.h"
#include "agent/control/session/describe.h"
#include "agent/control/shared_state.h"

namespace belay::control {
namespace {

using resident::kNanosPerSecond;

constexpr uint64_t kTendingPeriod = kNanosPerSecond / 10;
constexpr uint64_t kFlushPeriod = kNanosPerSecond * 3 / 10;
constexpr size_t kMostBlackboxes = 8;

uint64_t when_due(const options::Schedule& schedule, uint64_t from) {
  return from + (schedule.seconds_from(time(nullptr)) * kNanosPerSecond);
}

}  // namespace

Session::Session(Runtime& runtime, Totals& totals, Backlog& backlog, Setup setup)
    : runtime_(runtime),
      sources_(runtime.sources()),
      totals_(totals),
      backlog_(backlog),
      series_(std::move(setup.series)),
      options_(std::move(setup.options)),
      build_(std::move(setup.build)),
      notes_(std::move(setup.notes)),
      tracks_live_(sources_.running().alloc && sources_.running().alloc->live),
      log_(options_),
      recording_(std::move(setup.resumed)),
      cpu_counted_(runtime.own_cpu_ns()) {
  if (options_.timeout) ends_at_ = when_due(*options_.timeout, started_at_);
  if (options_.loop) next_period_ = when_due(*options_.loop, started_at_);
}

Result<std::unique_ptr<Session>> Session::start(Runtime& runtime, Totals& totals, Backlog& backlog,
                                                Setup setup) {
  const std::shared_ptr<OutputFile> file = setup.file;
  if (Status started = runtime.sources().start(plan_for(setup.options, runtime.vm())); !started) {
    return started.error();
  }
  auto session = std::make_unique<Session>(runtime, totals, backlog, std::move(setup));
  const bool resumes = session->recording_ != nullptr;
  if (!resumes) session->recording_ = session->begin_recording();
  if (!resumes) runtime.sources().alloc().live().free_all();
  auto intake = Drain::open(runtime, session->options_, *session->recording_);
  if (!intake) {
    runtime.sources().stop();
    return intake.error();
  }
  session->drain_ = *std::move(intake);
  runtime.sources().admit_samples();
  if (Status begun = runtime.sources().running().alloc ? runtime.sources().alloc().begin() : Ok{}; !begun) {
    session->stop();
    session->release_blackboxes()();
    return begun.error();
  }
  runtime.sources().threads().record_names();
  if (file != nullptr)
    session->file_.emplace(file, file->facts().rewritable, session->options_, *session->recording_);
  return session;
}

std::shared_ptr<Recording> Session::begin_recording() {
  auto recording = std::make_shared<Recording>();
  recording->profile().info() = begin_info(runtime_, options_, build_);
  describe_sources(sources_, options_, recording->profile());
  for (const std::string& note : notes_) recording->quality().note(note);
  return recording;
}

uint64_t Session::seconds_running() const { return (resident::now() - started_at_) / kNanosPerSecond; }

uint64_t Session::next_due() const {
  const uint64_t audit = sources_.cpu_audit().running() ? sources_.cpu_audit().next_look() : kNever;
  return std::min({sources_.next_tick(), audit, next_tending_, next_period_, ends_at_});
}

void Session::work() {
  const uint64_t now = resident::now();
  const bool tending_due = now >= next_tending_;
  if (tending_due) tend(now);
  if (sources_.cpu().records_kernel_frames()) read_kernel_symbols();  // Before anything that drains.
  sources_.tick(now, [&] { drain(); });
  drain();
  for (const pid_t thread : drain_->take_started_threads()) sources_.on_java_thread_started(thread);
  if (now >= sources_.cpu_audit().next_look()) audit_cpu(false);
  if (tending_due && !jvm_crashing_) audit_alloc(false);
  if (!options_.blackbox.empty() && (tending_due || drain_->blackbox_cut())) tend_blackbox(now);

  // What lives only in the worker's memory would be lost in a crash.
  if (now >= next_flush_) {
    next_flush_ = now + kFlushPeriod;
    if ((file_ && file_->streams()) || !options_.blackbox.empty()) commit_kept_stacks();
    update_counts();
    if (file_) file_->keep_up();
  }
  if (jvm_crashing_) return;
  if (now >= next_period_ && !timed_out()) {
    next_period();
  } else if (tending_due && drain_->nearly_full()) {
    next_generation(*recording_);
  }
}

void Session::tend(uint64_t now) {
  next_tending_ = now + kTendingPeriod;
  const resident::Guard guard = runtime_.guard_faults();
  if (guard == resident::Guard::kJvmCrashing && !std::exchange(jvm_crashing_, true)) {
    recording_->quality().note("The JVM crashed. No stack was read after that.");
    next_flush_ = now;
    next_period_ = ends_at_ = kNever;
  }
  if (jvm_crashing_) return;
  if (guard != resident::Guard::kInPlace) {
    warn(
        "Another library replaced the handler for SIGSEGV. No stack is read while ours is not in front of "
        "it.");
  }
  if (runtime_.capture().take_modules_stale() && runtime_.scan_modules()) sources_.wall().forget_stacks();
  for (const std::string& text : sources_.tend(now)) warn(text);
  runtime_.reclaimer().reclaim();
  if (!file_) return;
  for (const std::string& news : file_->file()->take_news()) warn(news);
}

void Session::tend_blackbox(uint64_t now) {
  if (const std::optional<Error> failure = drain_->take_journal_failure()) {
    totals_.add(Totals::kBlackboxFailures, 1);
    warn("The blackbox has gaps: " + failure->message);
  }
  if (now < next_blackbox_attempt_) return;
  if (const std::optional<std::string> trouble = drain_->check_blackbox()) {
    totals_.add(Totals::kBlackboxFailures, 1);
    warn("The blackbox " + *trouble + ". Earlier samples are now in memory only.");
    if (!next_generation(*recording_)) next_blackbox_attempt_ = now + kNanosPerSecond;
    sources_.threads().record_names();  // Some may have been in its rings.
  } else if (!drain_->has_blackbox()) {
    commit_kept_stacks();
    auto next = Drain::open(runtime_, options_, *recording_);
    if (next) return move_on_to(*std::move(next));
    next_blackbox_attempt_ = now + kNanosPerSecond;
  }
}

// Left to the decoder, this would keep new threads waiting for their first sample.
void Session::read_kernel_symbols() {
  runtime_.symbols().read_kernel([&] {
    sources_.discover_threads();
    // Tending names them as the kernel does, unless Java's names have had time to arrive.
    next_tending_ = resident::now() + kTendingPeriod;
  });
}

void Session::warn(const std::string& text) {
  recording_->quality().note(text);
  if (std::exchange(last_warning_, text) != text) log_.write(options::LogLevel::kWarn, text);
}

void Session::take(const profile::Sample& sample) {
  if (file_) file_->add(sample);
  if (sample.event == record::Event::kCpu && sample.detail != sources::CpuAudit::kUnsampledDetail) {
    const uint32_t thread = recording_->profile().threads()[sample.thread].os_id;
    sources_.cpu_audit().count_recorded(static_cast<pid_t>(thread), sample.weight);
  }
  if (sources::AllocAudit* audit = sources_.alloc().audit();
      audit != nullptr && sample.event == record::Event::kAlloc) {
    const uint32_t thread = recording_->profile().threads()[sample.thread].os_id;
    audit->count_recorded(static_cast<pid_t>(thread), sample.weight, sample.detail);
  }
}

void Session::drain() {
  drain_->drain([&](const profile::Sample& sample) { take(sample); });
}

void Session::audit_cpu(bool settles) {
  if (!sources_.cpu_audit().running()) return;
  const sources::CpuAudit::Coverage news = sources_.cpu_audit().look(settles, [&] { drain(); });
  recording_->quality().cpu_kernel_ns += news.kernel_ns;
  recording_->quality().cpu_unsampled_ns += news.unsampled_ns;
}

void Session::audit_alloc(bool settles) {
  sources::AllocAudit* audit = sources_.alloc().audit();
  if (audit == nullptr) return;
  const sources::AllocAudit::Coverage news = audit->look(settles, [&] { drain(); });
  recording_->quality().alloc_jvm_bytes += news.jvm_bytes;
  recording_->quality().alloc_unsampled_bytes += news.unsampled_bytes;
  if (sources_.alloc().take_too_many_threads())
    warn("There were too many threads to check the allocations of all against the JVM's count.");
}

void Session::commit_kept_stacks() {
  sources_.commit_kept_stacks([&] { drain(); });
}

void Session::update_counts() {
  if (running()) drain();
  profile::Profile& profile = recording_->profile();
  const uint64_t now = resident::now();
  const uint64_t cpu = runtime_.own_cpu_ns();
  profile.info().duration_ns += now - std::exchange(counted_until_, now);
  profile.quality().profiler_cpu_ns += cpu - std::exchange(cpu_counted_, cpu);
  profile.quality().memory_bytes = memory_budget().used();
  if (sources_.running().cpu) describe_sources(sources_, options_, profile);
  totals_.count(*recording_);
}

void Session::update_profile() {
  audit_cpu(true);
  audit_alloc(true);
  sources_.settle([&] { drain(); });
  update_counts();
  settle_profile();
}

void Session::settle_profile() {
  sources::LiveObjects& live = sources_.alloc().live();
  if (!tracks_live_) return;
  live.settle(shared_state().jvm_exiting.load());
  recording_->update_live(live);
}

void Session::stop() {
  audit_cpu(true);
  if (sources_.running().alloc) sources_.alloc().end();
  audit_alloc(true);
  sources_.settle([&] { drain(); });
  update_counts();
  sources_.stop();
  runtime_.capture().publish(static_cast<capture::Generation*>(nullptr));
  close_generation(*std::exchange(drain_, nullptr));
  settle_profile();
  if (tracks_live_) {
    for (const std::string& note : sources_.alloc().live().notes()) recording_->quality().note(note);
  }
}

// Capture moves on to the new generation before the old one closes, so there is no gap.
bool Session::next_generation(Recording& recording) {
  commit_kept_stacks();
  auto next = Drain::open(runtime_, options_, recording);
  if (!next && !options_.blackbox.empty()) {
    totals_.add(Totals::kBlackboxFailures, 1);
    warn("Recording goes on without a blackbox. " + next.error().message);
    options::Options without = options_;
    without.blackbox.clear();
    next = Drain::open(runtime_, without, recording);
  }
  if (!next) {
    warn(next.error().message);
    return false;
  }
  move_on_to(*std::move(next));
  return true;
}

void Session::move_on_to(std::unique_ptr<Drain> next) {
  sources_.forget_stacks();
  close_generation(*std::exchange(drain_, std::move(next)));
}

void Session::close_generation(Drain& closed) {
  auto blackbox = closed.close([&](const profile::Sample& sample) { take(sample); });
  totals_.count(*recording_);
  if (blackbox != nullptr) blackboxes_.push_back(std::move(blackbox));
  if (blackboxes_.size() >= kMostBlackboxes) {
    blackboxes_.front()->remove();
    blackboxes_.erase(blackboxes_.begin());
    warn("The blackbox no longer holds the start of this recording: its names filled up too many times.");
  }
}

std::function<void()> Session::release_blackboxes() {
  return [blackboxes = std::exchange(blackboxes_, {})] {
    for (const auto& blackbox : blackboxes) blackbox->remove();
  };
}

// Null if capture cannot move on to it.
std::shared_ptr<Recording> Session::capture_into_new_recording() {
  update_profile();
  std::shared_ptr<Recording> next = begin_recording();
  return next_generation(*next) ? next : nullptr;
}

std::shared_ptr<Recording> Session::take_recording() {
  const std::shared_ptr<Recording> next = capture_into_new_recording();
  if (next == nullptr) return recording_;
  next->inherit(*recording_, sources_.threads(), sources_.alloc().live());
  release_blackboxes()();
  return std::exchange(recording_, next);
}

void Session::next_period() {
  const std::shared_ptr<Recording> next = capture_into_new_recording();
  if (next == nullptr) {
    next_period_ = resident::now() + kNanosPerSecond;
    return;
  }
  next_period_ = std::max(when_due(*options_.loop, next_period_), resident::now() + (kNanosPerSecond / 2));
  next->inherit(*recording_, sources_.threads(), sources_.alloc().live());
  const Result<profile::Notes> written = finish_file(options_.output);
  const std::string name = file_->file()->name();
  const uint64_t lost = recording_->quality().lost_total();
  if (!written) totals_.add(Totals::kUnsaved, recording_->quality().recorded);
  file_.reset();
  recording_ = next;
  if (!written) warn(name + " was not written: " + written.error().message);
  if (lost != 0)
    log_.write(options::LogLevel::kWarn, name + " lacks " + std::to_string(lost) + " lost samples");
  file_.emplace(series_->open_next(), true, options_, *recording_);
}

Result<profile::Notes> Session::write_file(const OutputSettings& output) {
  return running() ? file_->write(output, false) : finish_file(output);
}

Result<profile::Notes> Session::finish_file(const OutputSettings& output) {
  Result<profile::Notes> written = file_->write(output, true);
  if (!written) {
    file_->file()->release();
    return written;
  }
  Backlog::Entry entry = file_->hand_over();
  entry.remove_blackboxes = release_blackboxes();
  if (series_ != nullptr) entry.on_saved = series_->on_complete();
  entry.log = log_;
  backlog_.add(std::move(entry));
  return written;
}

}  // namespace belay::control
