#include "agent/control/session/generations.h"

#include "agent/plumbing/formatted.h"
#include "agent/resident/clock.h"

namespace belay::control {

using resident::kNanosPerSecond;
using sources::Source;

Status Generations::open(uint64_t memlimit) {
  const uint64_t earlier = std::exchange(memlimit_, memlimit);
  Status opened = replace(feeds_.leader().recording()->profile().info(), true);
  if (!opened) memlimit_ = earlier;
  return opened;
}

bool Generations::renew(const profile::Info& info) {
  Status next = replace(info, true);
  if (!next && !feeds_.leader().options().blackbox.empty()) {
    totals_.add(Totals::kBlackboxFailures, 1);
    feeds_.leader().warn(formatted("Recording goes on without a blackbox. {}", next.error().message));
    next = replace(info, false);
  }
  if (!next) feeds_.warn(next.error().message);
  return static_cast<bool>(next);
}

Status Generations::replace(const profile::Info& info, bool with_blackbox) {
  options::Options options = feeds_.leader().options();
  options.memlimit_bytes = memlimit_;
  if (!with_blackbox) options.blackbox.clear();
  const std::span<Source* const> running =
      drain_ != nullptr ? runtime_.sources().running() : std::span<Source* const>();
  for (Source* source : running) source->commit_kept_stacks();
  auto next = Drain::open(runtime_, options, info, feeds_);
  if (!next) return next.error();
  for (Source* source : running) source->forget_stacks();
  if (const std::unique_ptr<Drain> closed = std::exchange(drain_, *std::move(next))) finish(*closed);
  owner_ = drain_->has_blackbox() ? &feeds_.leader() : nullptr;
  return Ok{};
}

void Generations::close() {
  runtime_.capture().publish(static_cast<capture::Generation*>(nullptr));
  finish(*std::exchange(drain_, nullptr));
  owner_ = nullptr;
}

void Generations::finish(Drain& closed) {
  constexpr size_t kMostBlackboxes = 8;
  std::unique_ptr<profile::Blackbox> blackbox = closed.close();
  closed.add_news_to(totals_);
  if (blackbox == nullptr) return;
  if (owner_ == nullptr) return blackbox->remove();
  auto& kept = owner_->blackboxes_;
  kept.push_back(std::move(blackbox));
  if (kept.size() < kMostBlackboxes) return;
  kept.front()->remove();
  kept.erase(kept.begin());
  owner_->warn(
      "The blackbox no longer holds the start of this recording: its names filled up too many times.");
}

void Generations::tend_blackbox(uint64_t now) {
  Subscriber& leader = feeds_.leader();
  if (const std::optional<Error> failure = drain_->take_journal_failure()) {
    totals_.add(Totals::kBlackboxFailures, 1);
    leader.warn(formatted("The blackbox has gaps: {}", failure->message));
  }
  if (now < next_blackbox_attempt_) return;
  const profile::Info& info = leader.recording()->profile().info();
  if (const std::optional<std::string> trouble = drain_->check_blackbox()) {
    totals_.add(Totals::kBlackboxFailures, 1);
    leader.warn(formatted("The blackbox {}. Earlier samples are now in memory only.", *trouble));
    if (!renew(info)) next_blackbox_attempt_ = now + kNanosPerSecond;
    runtime_.sources().threads().record_names();  // Some may have been in its rings.
  } else if (!drain_->has_blackbox() && !replace(info, true)) {
    next_blackbox_attempt_ = now + kNanosPerSecond;
  }
}

}  // namespace belay::control
