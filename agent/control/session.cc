#include "agent/control/session.h"

#include <unistd.h>

#include <algorithm>

#include "agent/control/heap.h"
#include "agent/control/plan.h"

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

Session::Session(Runtime& runtime, Setup setup)
    : runtime_(runtime),
      sources_(runtime.sources()),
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

Result<std::unique_ptr<Session>> Session::start(Runtime& runtime, Setup setup) {
  const std::shared_ptr<OutputFile> file = setup.file;
  if (Status started = runtime.sources().start(plan_for(setup.options, runtime.vm())); !started) {
    return started.error();
  }
  auto session = std::make_unique<Session>(runtime, std::move(setup));
  const bool resumes = session->recording_ != nullptr;
  if (!resumes) session->recording_ = session->begin_recording();
  if (!resumes) runtime.sources().alloc().live().free_all();
  auto intake = Intake::open(runtime, session->options_, *session->recording_);
  if (!intake) {
    runtime.sources().stop();
    return intake.error();
  }
  session->intake_ = *std::move(intake);
  runtime.sources().threads().record_names();
  if (file != nullptr) {
    runtime.contained("the worker's writing of a profile", [&] {
      session->file_.emplace(file, file->rewritable(), session->options_, *session->recording_);
    });
    session->kept_files_.push_back(file->name());
  }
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
  const uint64_t wall_tick = sources_.running().wall ? sources_.wall().next_tick() : kNever;
  const uint64_t holders_tick = sources_.running().holders ? sources_.holders().next_tick() : kNever;
  return std::min({wall_tick, holders_tick, next_tending_, next_period_, ends_at_});
}

void Session::work() {
  const uint64_t now = resident::now();
  const bool tending_due = now >= next_tending_;
  if (tending_due) tend(now);
  if (sources_.cpu().records_kernel_frames()) read_kernel_symbols();  // Before anything that drains.
  if (sources_.running().wall && now >= sources_.wall().next_tick()) {
    runtime_.contained("the wall-clock sampler", [&] { sources_.wall().tick(now, [&] { drain(); }); });
  }
  if (sources_.running().holders && now >= sources_.holders().next_tick()) {
    runtime_.contained("the search for lock holders",
                       [&] { sources_.holders().tick(now, [&] { drain(); }); });
  }
  runtime_.capture().rearm_wakeup();
  drain();
  for (const pid_t thread : intake_->take_started_threads()) sources_.on_java_thread_started(thread);
  if (runtime_.breaker().tripped()) return;

  // What lives only in the worker's memory would be lost in a crash.
  if (now >= next_flush_ && ((file_ && file_->streams()) || !options_.blackbox.empty())) {
    next_flush_ = now + kFlushPeriod;
    flush_wall();
    update_counts();
    if (file_) runtime_.contained("the worker's writing of a profile", [&] { file_->flush(); });
  }
  if (now >= next_period_ && !timed_out()) {
    next_period();
  } else if (tending_due && intake_->nearly_full()) {
    next_generation(*recording_);
  }
}

void Session::tend(uint64_t now) {
  next_tending_ = now + kTendingPeriod;
  if (runtime_.guard_faults() != resident::Guard::kInPlace) {
    warn(
        "Another library replaced the handler for SIGSEGV. No stack is read while ours is not in front of "
        "it.");
  }
  if (runtime_.capture().take_modules_stale() && runtime_.scan_modules()) sources_.wall().forget_stacks();
  for (const std::string& text : sources_.tend(now)) warn(text);
  runtime_.reclaimer().reclaim();

  if (const auto failure = file_ ? file_->file()->failure() : std::nullopt) warn(failure->message);
  if (const auto failure = previous_file_ ? previous_file_->failure() : std::nullopt) {
    warn(failure->message);
    previous_file_ = nullptr;
  }
}

// Left to the decoder, this would keep new threads waiting for their first sample.
void Session::read_kernel_symbols() {
  const auto discover_threads = [&] {
    sources_.discover_threads();
    // Tending names them as the kernel does, unless Java's names have had time to arrive.
    next_tending_ = resident::now() + kTendingPeriod;
  };
  runtime_.contained("the worker's reading of kernel symbols",
                     [&] { runtime_.symbols().read_kernel(discover_threads); });
}

void Session::warn(const std::string& text) {
  recording_->quality().note(text);
  if (std::exchange(last_warning_, text) != text) log_.write(options::LogLevel::kWarn, text);
}

void Session::drain() {
  intake_->drain([&](const profile::Sample& sample) {
    if (file_) file_->add(sample);
  });
}

void Session::flush_wall() {
  runtime_.contained("the wall-clock sampler", [&] { sources_.wall().flush([&] { drain(); }); });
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
}

void Session::update_profile() {
  flush_wall();
  sources_.threads().record_names();
  update_counts();
  settle_profile();
}

void Session::settle_profile() {
  sources::LiveObjects& live = sources_.alloc().live();
  if (!tracks_live_) return;
  live.free_collected();
  runtime_.contained("the worker's list of live objects", [&] { recording_->update_live(live); });
}

void Session::stop() {
  flush_wall();
  sources_.threads().record_names();
  update_counts();
  sources_.stop();
  runtime_.capture().publish(static_cast<capture::Generation*>(nullptr));
  close_generation(*std::exchange(intake_, nullptr));
  settle_profile();
  if (file_) delete_old_files(*file_->file(), 0);
  if (tracks_live_) {
    for (const std::string& note : sources_.alloc().live().notes()) recording_->quality().note(note);
  }
}

void Session::abandon() {
  runtime_.capture().publish(static_cast<capture::Generation*>(nullptr));
  sources_.stop();
  runtime_.free_retired();
}

// Capture moves on to the new generation before the old one closes, so there is no gap.
bool Session::next_generation(Recording& recording) {
  flush_wall();
  auto next = Intake::open(runtime_, options_, recording);
  if (!next && !options_.blackbox.empty()) {
    warn("Recording goes on without a blackbox. " + next.error().message);
    options::Options without = options_;
    without.blackbox.clear();
    next = Intake::open(runtime_, without, recording);
  }
  if (!next) {
    warn(next.error().message);
    return false;
  }
  sources_.wall().forget_stacks();
  close_generation(*std::exchange(intake_, *std::move(next)));
  return true;
}

void Session::close_generation(Intake& intake) {
  auto blackbox = intake.close([&](const profile::Sample& sample) {
    if (file_) file_->add(sample);
  });
  if (blackbox != nullptr) blackboxes_.push_back(std::move(blackbox));
  if (blackboxes_.size() >= kMostBlackboxes) {
    blackboxes_.front()->remove();
    blackboxes_.erase(blackboxes_.begin());
    warn("The blackbox no longer holds the start of this recording: its names filled up too many times.");
  }
}

std::function<void()> Session::release_blackboxes() {
  if (runtime_.breaker().tripped()) blackboxes_.clear();  // They are the only copy left.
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
  runtime_.contained("the worker's writing of a profile",
                     [&] { next->inherit(*recording_, sources_.threads(), sources_.alloc().live()); });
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
  Result<profile::Notes> written = profile::Notes{};
  runtime_.contained("the worker's writing of a profile", [&] {
    written = file_->write(options_.output, true);
    next->inherit(*recording_, sources_.threads(), sources_.alloc().live());
  });
  if (runtime_.breaker().tripped()) return;
  if (auto remove = release_blackboxes(); written) file_->file()->then(std::move(remove));
  previous_file_ = file_->file();
  const uint64_t lost = recording_->quality().lost_total();
  file_.reset();
  recording_ = next;
  if (!written) warn(previous_file_->name() + " was not written: " + written.error().message);
  if (lost != 0) {
    log_.write(options::LogLevel::kWarn,
               previous_file_->name() + " lacks " + std::to_string(lost) + " lost samples");
  }
  next_file();
}

void Session::next_file() {
  // The pattern was expanded once at start, so only a variable that has since been unset can fail.
  const auto path = options::expand_file_pattern(options_.file, getpid(), ++period_, time(nullptr));
  const auto file = OutputFile::open(path ? *path : kept_files_.back());
  std::erase(kept_files_, file->name());
  kept_files_.push_back(file->name());
  // A file that is written whole is empty until its period ends, and does not count.
  delete_old_files(*file, options_.output.format == options::Format::kJfr ? 0 : 1);
  runtime_.contained("the worker's writing of a profile",
                     [&] { file_.emplace(file, true, options_, *recording_); });
}

// Through the newest file's thread, before it is written: on a full disk an older one has failed already.
void Session::delete_old_files(OutputFile& newest, size_t spare) {
  for (; kept_files_.size() > std::max(options_.keep, 1U) + spare; kept_files_.pop_front()) {
    if (options_.keep != 0) newest.then([oldest = kept_files_.front()] { unlink(oldest.c_str()); });
  }
}

}  // namespace belay::control
