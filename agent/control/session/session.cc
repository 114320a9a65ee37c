#include "agent/control/session/session.h"

#include <algorithm>

#include "agent/plumbing/formatted.h"

namespace belay::control {
namespace {

using resident::kNanosPerSecond;

// When a schedule that began at `from` next comes due.
uint64_t when_due(const options::Schedule& schedule, uint64_t from) {
  return from + (schedule.seconds_from(time(nullptr)) * kNanosPerSecond);
}

}  // namespace

Status Session::start(bool takes_lead, std::shared_ptr<OutputFile> file, std::shared_ptr<FileSeries> series,
                      std::shared_ptr<Sweeper> sweeper) {
  const bool resumes_file = recording() != nullptr && !options().loop;
  if (Status started = start_jdk_recorder(file.get()); !started) return started;
  if (Status started = sampler_.subscribe(*this, takes_lead); !started) return started;
  if (jdk_ && resumes_file) warn("jfrsync: the JDK's events begin where this session was resumed.");
  running_ = true;
  started_at_ = resident::now();
  series_ = std::move(series);
  sweeper_ = std::move(sweeper);
  if (sweeper_ != nullptr) sweeping_ = sweeper_->keep_sweeping();
  if (options().timeout) ends_at_ = when_due(*options().timeout, started_at_);
  const bool loops = options().loop && series_ != nullptr;
  if (loops) period_end_ = when_due(*options().loop, started_at_);
  if (file != nullptr) {
    const bool rewritable = file->facts().rewritable;
    set_file(std::move(file), rewritable);
  } else if (loops) {
    set_file(series_->open_next(), true);
  }
  take_jdk_news();
  return Ok{};
}

// First, so that the samples leave out the recorder's start, which takes the JVM a second or so.
Status Session::start_jdk_recorder(const OutputFile* file) {
  if (options().jfrsync.empty()) return Ok{};
  if (sampler_.java_vm() == nullptr)
    return Error{"jfrsync needs a JVM, and the profiler began in this process without one"};
  if (file != nullptr ? !file->facts().rewritable : !options().loop)
    return Error{"jfrsync needs a regular file for the whole recording, and no selection"};
  jdk_.emplace(sampler_.java_vm(), options(), [this] {
    if (sampler_.running()) sampler_.work();
  });
  return jdk_->start();
}

void Session::update_jdk_events() {
  if (jdk_) jdk_->cut();
  take_jdk_news();
}

void Session::take_jdk_news() {
  if (!jdk_) return;
  const JdkRecorder::News news = jdk_->take_news();
  for (const std::string& warning : news.warnings) warn(warning);
  file_->add_jdk_chunks(news.chunks);
}

void Session::stop() {
  if (jdk_) jdk_->finish();
  take_jdk_news();
  jdk_.reset();
  sampler_.unsubscribe(*this);
  running_ = false;
  sweeping_.reset();
}

void Session::work() {
  if (sampler_.jvm_crashing() || resident::now() < period_end_) return;
  update_jdk_events();
  if (!sampler_.next_period(*this, true, [&] { finish_period(); })) {
    period_end_ = resident::now() + kNanosPerSecond;
    return;
  }
  period_end_ = std::max(when_due(*options().loop, period_end_), resident::now() + (kNanosPerSecond / 2));
  set_file(series_->open_next(), true);
}

void Session::finish_period() {
  const Result<profile::Notes> written = finish_file(options().output);
  const std::string name = file_->file()->name();
  const profile::Quality& quality = recording()->quality();
  if (!written) {
    backlog_.write_off(quality.recorded);
    warn(formatted("{} was not written: {}", name, written.error().message));
  }
  if (const uint64_t lost = quality.lost_total(); lost != 0)
    log_.write(options::LogLevel::kWarn, formatted("{} lacks {} lost samples", name, lost));
}

void Session::keep_up() {
  if (!file_) return;
  if (!sampler_.jvm_crashing()) {  // A warning may need a new thread, and would land in the crash report.
    for (const std::string& news : file_->file()->take_news()) warn(news);
    take_jdk_news();
    if (jdk_) jdk_->tend();
  }
  file_->keep_up();
}

void Session::warn(const std::string& text) {
  recording()->quality().note(text);
  log_.warn_unless_repeated(text);
}

void Session::on_sample(const profile::Sample& sample) {
  if (file_) file_->add(sample);
}

void Session::on_snapshots() {
  if (file_) file_->add_frees();
}

void Session::on_jvm_events(std::span<const profile::JvmEvent> events) {
  if (file_) file_->add_jvm_events(events);
}

void Session::on_outline(std::span<const profile::Sample> outline) {
  if (file_) file_->add_outline(outline);
}

void Session::before_renumbering() {
  if (file_) file_->forget_ids();
}

profile::Profile Session::take_recording() {
  std::optional<profile::Profile> taken;
  if (!sampler_.next_period(*this, false, [&] { taken.emplace(recording()->period()); }))
    return recording()->period();
  release_blackboxes()();
  return *std::move(taken);
}

void Session::set_file(std::shared_ptr<OutputFile> file, bool rewritable) {
  file_.emplace(std::move(file), rewritable, options(), *recording());
  on_saved_ = series_ != nullptr ? series_->on_complete() : nullptr;
}

Result<profile::Notes> Session::finish_file(const OutputSettings& output) {
  Result<profile::Notes> written = file_->write(output, true, sampler_.running());
  if (!written) {
    file_->file()->release();
    return written;
  }
  Backlog::Entry entry = file_->hand_over();
  entry.session = started_at_;
  entry.remove_blackboxes = release_blackboxes();
  entry.on_saved = on_saved_;
  entry.log = log_;
  backlog_.add(std::move(entry));
  return written;
}

}  // namespace belay::control
