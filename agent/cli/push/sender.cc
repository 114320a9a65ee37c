#include "agent/cli/push/sender.h"

#include <algorithm>
#include <random>

#include "agent/plumbing/text.h"
#include "agent/profile/readers/input.h"

namespace belay::cli::pushing {
namespace {

using namespace std::chrono_literals;
using options::LogLevel;
using Kind = Verdict::Kind;

constexpr auto kLookEvery = 1s;
constexpr auto kLongestBackOff = 60s;
constexpr auto kLongestRetryAfter = 3600s;
constexpr int kAttemptsOfADrain = 5;

}  // namespace

void Sender::follow(Deadline end, int stop) {
  std::vector<ClosedFile> waiting;
  std::string put_off;  // The key of a file that goes last, so that it cannot hold up the others for ever.
  for (Deadline next_look, wake = Clock::now();
       wait_for_input(stop, std::min(wake, end)) == WaitResult::kTimedOut && Clock::now() < end;) {
    Verdict verdict;
    // During an outage too, so that it knows which files it has missed.
    if (Clock::now() >= next_look) {
      Outcome<std::vector<ClosedFile>> found = look(/*settled_only=*/true);
      if (!found) verdict = {Kind::kRefused, found.error().cause};
      waiting = found ? std::move(*found) : std::vector<ClosedFile>();
      const auto last = std::ranges::find(waiting, put_off, &ClosedFile::key);
      if (last != waiting.end()) std::ranges::rotate(waiting, last + 1);
      next_look = after(kLookEvery);
    }
    if (Clock::now() >= next_attempt_) {
      if (verdict.kind == Kind::kAccepted) verdict = step(waiting);
      if (verdict.kind != Kind::kAccepted) next_attempt_ = back_off(verdict);
      if (verdict.kind == Kind::kRefused && current_)
        put_off = std::exchange(current_, std::nullopt)->file.key;
    }
    wake = current_ || !waiting.empty() ? std::min(next_look, next_attempt_) : next_look;
  }
}

Outcome<> Sender::drain(Deadline end) {
  const auto unfinished = [&](const std::string& cause) {
    return command_failed(cause, "What was not sent is kept: the same command goes on from there.");
  };
  Outcome<std::vector<ClosedFile>> waiting = look(/*settled_only=*/false);
  if (!waiting) return waiting.error();
  // Only the receiver's own wish for a pause carries over from `follow`.
  failures_ = 0;
  next_attempt_ = std::min(next_attempt_, asked_to_wait_until_);
  while (current_ || !waiting->empty()) {
    if (wait_for_input(-1, std::min(next_attempt_, end)) != WaitResult::kTimedOut || Clock::now() >= end)
      return unfinished("Ended before everything was sent");
    const Verdict verdict = step(*waiting);
    if (verdict.kind == Kind::kAccepted) continue;
    if (verdict.kind == Kind::kRefused || failures_ + 1 == kAttemptsOfADrain) return unfinished(verdict.text);
    next_attempt_ = back_off(verdict);
  }
  (void)look(/*settled_only=*/false);  // It names the files that went while they waited.
  const size_t incomplete = incomplete_files_ + folder_.unreadable_files();
  if (incomplete == 0) return Ok{};
  return command_failed(counted(incomplete, "file") + " could not be read, or did not arrive in full");
}

Verdict Sender::step(std::vector<ClosedFile>& waiting) {
  if (current_) return send_part();
  if (waiting.empty()) return {};
  const ClosedFile file = waiting.front();
  waiting.erase(waiting.begin());
  return open(file);
}

Verdict Sender::open(const ClosedFile& file) {
  Position position = state_.positions().at(file.key);
  // A look while the file was being sent has listed it again.
  if (position.done && file.size() <= position.size) return {};
  if (position.size != file.size()) position = {file.path, file.size(), 0, position.after_ns};
  profile::Profile recording;
  const Result<profile::Notes> notes = read_into(recording, file.path);
  if (!is_unchanged(file.path, file.status)) return {};  // The next look will tell what became of it.
  if (!notes || recording.info().start_wall_ns == 0) {
    console_.log(LogLevel::kWarn, notes ? file.path + " is not a JFR recording" : notes.error().message);
    ++incomplete_files_;
    position.done = true;
    return save(file.key, position);
  }
  console_.log_each(LogLevel::kWarn, *notes);
  current_.emplace(Current{file, position, Parts(std::move(recording), position.after_ns)});
  // What could not be noted as sent would be sent again, so the state must be writable first.
  return save(file.key, position);
}

Verdict Sender::send_part() {
  auto& [file, position, parts, most, refused, refusal] = *current_;
  if (position.sent < parts.sample_count()) {
    const profile::Excerpt part = parts.at(position.sent, most);
    Verdict verdict = receiver_.send(part);
    if (verdict.kind == Kind::kBusy || verdict.kind == Kind::kRefused) return verdict;
    if (verdict.kind == Kind::kTooLarge) {
      most = part.samples.size() / 2;
      return {};
    }
    if (std::exchange(failures_, 0) > 0) console_.log(LogLevel::kInfo, "The receiver answers again");
    if (verdict.kind == Kind::kBadData) refused += part.samples.size();
    if (!verdict.text.empty() && refusal.empty())
      console_.log(LogLevel::kWarn, formatted("{}: {}", file.path, refusal = verdict.text));
    position.sent += part.samples.size();
  }
  position.path = state_.positions().at(file.key).path;  // A look may have found it renamed.
  if (position.sent < parts.sample_count()) return save(file.key, position);

  const bool spooled = folder_.path() == state_.spool();
  if (refused > 0) {
    ++incomplete_files_;
    console_.log(LogLevel::kWarn, formatted("{}: the receiver refused {} of {}, which are not sent again",
                                            file.path, refused, counted(parts.sample_count(), "sample")));
  } else {
    console_.log(spooled ? LogLevel::kDebug : LogLevel::kInfo, "Sent " + file.path);
  }
  position.done = true;
  position.after_ns = parts.newest_wall_ns();
  Verdict saved = save(file.key, position);
  if (spooled) unlink(file.path.c_str());
  current_.reset();
  return saved;
}

Verdict Sender::save(const std::string& key, const Position& position) {
  const Outcome<> saved = state_.save(key, position);
  return saved ? Verdict() : Verdict{Kind::kRefused, saved.error().cause};
}

Deadline Sender::back_off(const Verdict& verdict) {
  const bool busy = verdict.kind == Kind::kBusy;
  const std::chrono::milliseconds longest =
      busy ? std::min(1s * (1 << std::min(failures_, 6)), kLongestBackOff) : kLongestBackOff;
  ++failures_;
  // At random, so that a fleet does not come back all at once.
  std::minstd_rand random(static_cast<uint32_t>(Clock::now().time_since_epoch().count()));
  const std::chrono::milliseconds chosen(
      std::uniform_int_distribution(longest.count() / 2, longest.count())(random));
  const std::chrono::seconds asked = std::clamp(verdict.retry_after, 0s, kLongestRetryAfter);
  asked_to_wait_until_ = after(asked);
  const std::chrono::milliseconds pause = std::max<std::chrono::milliseconds>(chosen, asked);
  console_.log(busy ? LogLevel::kWarn : LogLevel::kError,
               formatted("{}. Trying again in {}.", verdict.text, in_seconds(pause)));
  return after(pause);
}

}  // namespace belay::cli::pushing
