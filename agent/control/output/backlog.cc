#include "agent/control/output/backlog.h"

#include <algorithm>

#include "agent/control/shared_state.h"
#include "agent/plumbing/formatted.h"
#include "agent/resident/clock.h"

namespace belay::control {
namespace {

constexpr uint64_t kRetryPeriod = resident::kNanosPerSecond * 3 / 10;
constexpr size_t kMostFiles = 32;  // Each has a thread.
constexpr size_t kMostWithBlackboxes = 2;

}  // namespace

void Backlog::add(Entry entry) {
  if (const auto earlier = std::ranges::find(entries_, entry.file, &Entry::file); earlier != entries_.end()) {
    entry.samples = earlier->samples;
    entry.remove_blackboxes = std::move(earlier->remove_blackboxes);
    entries_.erase(earlier);
  }
  follow_writing(entries_.emplace_back(std::move(entry)));
  next_attempt_ = resident::now() + kRetryPeriod;
}

void Backlog::follow_writing(Entry& entry) {
  entry.file->then([remove = entry.remove_blackboxes](const std::string& /*name*/) { remove(); });
  if (entry.on_saved) entry.file->then(entry.on_saved);
  entry.file->release();
}

void Backlog::render(Entry& entry) {
  if (entry.render && !goes_on(entry)) entry.contents = std::exchange(entry.render, nullptr)();
}

void Backlog::try_again(Entry& entry) {
  if ((entry.contents == nullptr && !goes_on(entry)) || !entry.file->failure() || !entry.file->retry())
    return;
  if (entry.contents != nullptr) {
    entry.file->replace(entry.contents);
  } else {
    entry.file->check_room();
    entry.file->patch({}, entry.samples);
  }
  follow_writing(entry);
}

void Backlog::make_room() {
  review();
  // One that is deferred holds its whole recording, which the new session has no room for.
  std::erase_if(entries_, [&](Entry& entry) {
    const bool too_large = !entry.trouble.empty() && entry.contents != nullptr && entry.contents->deferred();
    if (too_large) give_up(entry);
    return too_large;
  });
}

std::optional<uint64_t> Backlog::next_due() const {
  return entries_.empty() ? std::nullopt : std::optional(next_attempt_);
}

void Backlog::tend() {
  review();
  const uint64_t now = resident::now();
  if (now < next_attempt_) return;
  next_attempt_ = now + kRetryPeriod;
  for (Entry& entry : entries_) {
    // If a later one waits too, the disk is slow, and the bytes take less memory than the profile.
    if (&entry != &entries_.back()) render(entry);
    if (now < entry.rests_until) continue;
    entry.rests_until = now + rest_after(++entry.attempts);
    try_again(entry);
  }
  stay_within_memory();
}

std::vector<std::shared_ptr<OutputFile>> Backlog::hurry(std::optional<uint64_t> session) {
  review();
  std::vector<std::shared_ptr<OutputFile>> files;
  for (Entry& entry : entries_) {
    if (session && entry.session != session) continue;
    try_again(entry);
    files.push_back(entry.file);
  }
  return files;
}

void Backlog::review() {
  std::erase_if(entries_, [&](Entry& entry) {
    const bool settled = entry.file->settled();
    const std::optional<Error> failure = entry.file->failure();
    for (const std::string& news : entry.file->take_news()) entry.log.write(options::LogLevel::kWarn, news);
    if (!failure) return settled;
    entry.trouble = failure->message;
    render(entry);
    const bool hopeless =
        (entry.contents == nullptr && !goes_on(entry)) || !entry.file->facts().can_try_again;
    if (hopeless) give_up(entry);
    return hopeless;
  });
}

uint64_t Backlog::samples_missing(const Entry& entry) {
  return entry.samples - std::min(entry.samples, entry.file->facts().samples_on_disk);
}

void Backlog::give_up(Entry& entry) const {
  const uint64_t missing = samples_missing(entry);
  write_off(missing);
  entry.remove_blackboxes();
  entry.log.write(options::LogLevel::kError,
                  formatted("{} samples of {} could not be saved", missing, entry.file->name()));
}

// The newest stays, whatever its size.
void Backlog::stay_within_memory() {
  const auto too_much = [&] {
    size_t bytes = 0;
    for (const Entry& entry : entries_) {
      if (entry.contents != nullptr) bytes += entry.contents->bytes_held();
      if (entry.completes && !entry.trouble.empty()) bytes += memory_budget().limit() / 8;
    }
    return entries_.size() > kMostFiles || bytes > memory_budget().limit() / 4;
  };
  for (; entries_.size() > 1 && too_much(); entries_.pop_front()) give_up(entries_.front());
  // Blackboxes are usually in memory too.
  for (size_t i = 0; i + kMostWithBlackboxes < entries_.size(); ++i)
    std::exchange(entries_[i].remove_blackboxes, [] {})();
}

uint64_t Backlog::samples_waiting() const {
  uint64_t samples = 0;
  for (const Entry& entry : entries_) samples += entry.trouble.empty() ? 0 : samples_missing(entry);
  return samples;
}

std::string Backlog::status() const {
  std::string text;
  for (const Entry& entry : entries_) {
    if (!entry.trouble.empty()) text += waiting_line(entry.trouble, samples_missing(entry));
  }
  return text;
}

uint64_t rest_after(uint32_t attempts) {
  return attempts * kRetryPeriod < 10 * resident::kNanosPerSecond ? 0 : 5 * resident::kNanosPerSecond;
}

std::string waiting_line(const std::string& trouble, uint64_t samples) {
  return formatted("Not yet saved: {} samples wait in memory. {}\n", samples, trouble);
}

}  // namespace belay::control
