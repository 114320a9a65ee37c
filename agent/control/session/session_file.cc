#include "agent/control/session/session_file.h"

#include <algorithm>
#include <iterator>

#include "agent/profile/views/selection.h"
#include "agent/resident/clock.h"

namespace belay::control {

SessionFile::SessionFile(std::shared_ptr<OutputFile> file, bool rewritable, const options::Options& options,
                         Recording& recording)
    : file_(std::move(file)),
      options_(options),
      recording_(recording),
      streams_(rewritable && traits_of(options.output.format).streams),
      filter_(std::in_place, recording.profile(), options.output) {
  if (streams_) begin_stream();
}

void SessionFile::begin_stream() {
  file_->clear();
  const profile::Profile& profile = recording_.profile();
  stream_.emplace(
      profile, profile::JfrStream::Limits{.chunk_bytes = options_.chunksize_bytes,
                                          .chunk_ns = options_.chunktime_seconds * resident::kNanosPerSecond,
                                          .constant_bytes = options_.memlimit_bytes / 32,
                                          .context_fields = options_.output.jfr_context,
                                          .beside_jdk = !options_.jfrsync.empty()});
  samples_added_ = caught_up_at_ = 0;
  weights_added_ = {};
  jvm_events_until_ = {};
  jdk_chunks_added_ = 0;
  if (jdk_chunks_dropped_)
    recording_.quality().note("jfrsync: this file had to start over, and lacks the JDK's earliest events.");
  catch_up();
}

void SessionFile::catch_up() {
  const uint64_t began = resident::now();
  if (recording_.period_thinned_until() > caught_up_at_) {
    recording_.quality().note(
        "A part of this session's file was written from memory, where samples had been thinned. "
        "Its totals are exact, and the shares of rare stacks are estimates.");
  }
  add_missing(false);
  add_missing_jvm_events();
  add_missing_jdk_chunks();
  flush();
  // A file that keeps failing half-way must not take all of the worker's time.
  constexpr uint64_t kRestPerAttempt = 10;
  rests_until_ = began + (kRestPerAttempt * (resident::now() - began));
}

void SessionFile::add(const profile::Sample& sample) {
  if (!takes_more()) return;
  weights_added_[static_cast<size_t>(sample.event)] += sample.weight;
  if (!traits_of(metric_of(sample.event)).snapshot) samples_added_ += sample.count;
  if (!filter_->admits(sample)) return;
  stream_->add(sample);
  // Less than the room that a new beginning is sure of, so that it never ends short of the old contents.
  constexpr size_t kLargestBatch = 96 << 10;
  if (stream_->pending_bytes() <= kLargestBatch) return;
  flush();
  notice_failure();
}

void SessionFile::add_frees() {
  if (stream_ && trouble_.empty()) stream_->add_frees(resident::now());
}

void SessionFile::add_outline(std::span<const profile::Sample> outline) {
  if (!stream_ || !trouble_.empty()) return;
  std::vector<profile::Sample> admitted;
  std::ranges::copy_if(outline, std::back_inserter(admitted),
                       [&](const auto& sample) { return filter_->admits(sample); });
  stream_->add_outline(admitted, resident::now());
}

void SessionFile::add_jvm_events(std::span<const profile::JvmEvent> events) {
  if (!takes_more()) return;
  for (const profile::JvmEvent& event : events) {
    stream_->add(event);
    uint64_t& until = jvm_events_until_[static_cast<size_t>(event.family())];
    until = std::max(until, event.time + std::max<uint64_t>(event.length, 1));
  }
}

void SessionFile::add_missing_jvm_events() {
  const auto had = jvm_events_until_;
  for (const profile::JvmEvent& event : recording_.profile().jvm_log()) {
    if (const auto part = profile::part_between(event, had[static_cast<size_t>(event.family())], UINT64_MAX))
      add_jvm_events({&*part, 1});
  }
}

void SessionFile::add_jdk_chunks(const JdkChunks& chunks) {
  constexpr size_t kMostKept = 128;  // Each can hold a descriptor.
  constexpr uint64_t kMostBytesKept = uint64_t{250} << 20;
  if (chunks.empty()) return;
  jdk_chunks_.insert(jdk_chunks_.end(), chunks.begin(), chunks.end());
  add_missing_jdk_chunks();
  uint64_t bytes = 0;
  for (const profile::FilePart& chunk : jdk_chunks_) bytes += chunk.size;
  while (jdk_chunks_.size() > chunks.size() && (jdk_chunks_.size() > kMostKept || bytes > kMostBytesKept)) {
    if (jdk_chunks_added_ == 0)
      recording_.quality().note(
          "jfrsync: some of the JDK's events were dropped while this file could not be written.");
    jdk_chunks_added_ -= std::min<size_t>(jdk_chunks_added_, 1);
    bytes -= jdk_chunks_.front().size;
    jdk_chunks_.erase(jdk_chunks_.begin());
    jdk_chunks_dropped_ = true;
  }
}

void SessionFile::add_missing_jdk_chunks() {
  while (takes_more() && jdk_chunks_added_ < jdk_chunks_.size())
    stream_->insert(jdk_chunks_[jdk_chunks_added_++], resident::now());
}

void SessionFile::forget_jdk_chunks() {
  jdk_chunks_dropped_ |= !jdk_chunks_.empty();
  jdk_chunks_.clear();
  jdk_chunks_added_ = 0;
}

void SessionFile::forget_ids() {
  if (stream_) stream_->forget_ids();
  filter_.emplace(recording_.profile(), options_.output);
}

// Thinning keeps the order and the weights, so it is by weight that the samples which it has had are known.
void SessionFile::add_missing(bool snapshots) {
  for (const record::Event event : kEveryEvent) {
    if (traits_of(metric_of(event)).snapshot != snapshots) continue;
    uint64_t had = weights_added_[static_cast<size_t>(event)];
    recording_.profile().logs()[static_cast<size_t>(event)].for_each([&](profile::Sample sample) {
      const uint64_t known = std::min(had, sample.weight);
      had -= known;
      if (known != 0 && known == sample.weight) return;
      if (known != 0)
        sample.count -=
            std::min(sample.count - 1, known / std::max<uint64_t>(sample.weight / sample.count, 1));
      sample.weight -= known;
      add(sample);
    });
  }
}

void SessionFile::flush() {
  if (stream_) file_->patch(stream_->flush(resident::now()), samples_added_);
}

bool SessionFile::notice_failure() {
  if (const std::optional<Error> failure = file_->failure()) {
    trouble_ = failure->message;
  }
  return !trouble_.empty();
}

// What is on disk stays until there is room for more.
void SessionFile::mend() {
  if (file_->failure() && file_->retry()) {
    streams_ ? file_->check_room() : file_->secure();
    file_->wait_briefly();
  }
  if (!file_->settled() || file_->failure()) return;
  trouble_.clear();
  attempts_ = 0;
  if (streams_) stream_ && file_->facts().can_go_on ? catch_up() : begin_stream();
}

void SessionFile::keep_up() {
  if (notice_failure()) {
    const uint64_t now = resident::now();
    if (now < rests_until_) return;
    rests_until_ = now + rest_after(++attempts_);
    mend();
  } else if (streams_) {
    caught_up_at_ = resident::now();
    flush();
  } else if (file_->settled()) {
    file_->secure();
  }
}

profile::Profile SessionFile::contents(const OutputSettings& output) const {
  return slow_or_whole(recording_.period(), options_.selection.slower_than_ns, output.format);
}

Result<profile::Notes> SessionFile::write_whole(const OutputSettings& output, bool last, bool busy) {
  auto rendered = render(contents(output), output, busy, jdk_chunks_);
  if (!rendered) return rendered.error();
  file_->retry();
  file_->replace(rendered->bytes);
  trouble_.clear();
  if (last && !rendered->bytes->deferred()) last_contents_ = rendered->bytes;
  if (last) last_output_ = output;
  return std::move(rendered->notes);
}

Result<profile::Notes> SessionFile::write(const OutputSettings& output, bool last, bool busy) {
  if (!streams_) return write_whole(output, last, busy);
  if (notice_failure() && stream_ && (!last || file_->facts().can_go_on)) mend();
  // Memory has less than the file, which must therefore be completed and not replaced.
  completes_ =
      completes_ || (last && stream_ && recording_.period_thinned_until() != 0 && file_->facts().can_go_on);
  if (stream_ && (completes_ || !notice_failure())) {
    if (completes_ && notice_failure()) catch_up();
    if (last) {
      add_missing(true);
      stream_->add_frees(resident::now());
      file_->patch(stream_->finish(resident::now()), samples_added_);
      stream_.reset();
    }
    flush();
    file_->wait_briefly();
  }
  if (notice_failure() && last && !completes_) {
    stream_.reset();
    if (auto written = write_whole(options_.output, true, busy); !written) return written;
  }
  if (output.include == options_.output.include && output.exclude == options_.output.exclude)
    return profile::Notes{};
  return profile::Notes{file_->name() +
                        " was written as samples arrived, with the filters given at the start."};
}

Backlog::Entry SessionFile::hand_over() {
  Backlog::Entry entry{.file = file_,
                       .samples = std::exchange(handed_over_, true) ? 0 : recording_.quality().recorded,
                       .completes = completes_,
                       .contents = std::move(last_contents_)};
  if (entry.contents != nullptr) return entry;
  entry.render = [period = lend(contents(last_output_)), output = last_output_, chunks = jdk_chunks_] {
    const auto rendered = render(*period, output, false, chunks);
    return rendered ? rendered->bytes : nullptr;
  };
  return entry;
}

uint64_t SessionFile::samples_waiting() const {
  return trouble_.empty() ? 0
                          : sources::excess(recording_.quality().recorded, file_->facts().samples_on_disk);
}

}  // namespace belay::control
