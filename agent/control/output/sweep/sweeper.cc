#include "agent/control/output/sweep/sweeper.h"

#include <algorithm>

#include "agent/control/survival.h"
#include "agent/control/threads.h"

namespace belay::control {
namespace {

using std::chrono::seconds;

seconds interval_for(const options::Options& options) {
  constexpr uint64_t kLongest = 10;
  return seconds(options.maxage_seconds == 0
                     ? kLongest
                     : std::clamp<uint64_t>(options.maxage_seconds / 10, 1, kLongest));
}

}  // namespace

std::shared_ptr<Sweeper> Sweeper::wanted_by(const options::Options& options, std::optional<uid_t> owner) {
  const bool has_work =
      !options.blackbox.empty() || options.maxsize_bytes != 0 || options.maxage_seconds != 0;
  return options.starts() && has_work ? std::make_shared<Sweeper>(options, owner) : nullptr;
}

Sweeper::Sweeper(const options::Options& options, std::optional<uid_t> owner)
    : log_(options), interval_(interval_for(options)), retention_(options), hints_{.owner = owner} {}

std::vector<std::string> Sweeper::sweep_before_start() {
  Lock lock(mutex_);
  hints_.blackbox_follows = true;
  ask(lock, seconds(3));
  return warnings_;
}

std::shared_ptr<void> Sweeper::keep_sweeping() {
  Lock lock(mutex_);
  periodic_ = retention_.has_limits();
  // The new blackbox counts towards maxsize.
  if (periodic_ || asked_ == 0) ask(lock, seconds(0));
  return {this, [self = shared_from_this()](void* /*unused*/) {
            const Lock ending(self->mutex_);
            self->periodic_ = false;
            self->changed_.notify_all();
          }};
}

void Sweeper::on_saved(const std::string& path) {
  if (!retention_.has_limits()) return;
  Lock lock(mutex_);
  hints_.just_saved = path;
  ask(lock, seconds(periodic_ ? 0 : 1));
}

// Without a thread nothing is deleted, and the next request tries again.
void Sweeper::ask(std::unique_lock<std::mutex>& lock, seconds patience) {
  const uint64_t request = ++asked_;
  if (!serving_)
    serving_ = static_cast<bool>(spawn("Belay sweeper", [self = shared_from_this()] { self->serve(); }));
  changed_.notify_all();
  if (serving_ && patience.count() != 0) changed_.wait_for(lock, patience, [&] { return done_ >= request; });
}

void Sweeper::serve() {
  std::chrono::nanoseconds took{0};
  while (const std::optional<Retention::Hints> hints = await_turn(took)) {
    const auto began = std::chrono::steady_clock::now();
    const std::vector<Retention::Message> messages = retention_.sweep(*hints);
    took = std::chrono::steady_clock::now() - began;
    Log log = log_;
    std::vector<std::string> warnings;
    for (const auto& [level, text] : messages) {
      log.write(level, text);
      if (level == options::LogLevel::kWarn) warnings.push_back(text);
    }
    log.wait();
    const Lock lock(mutex_);
    warnings_ = std::move(warnings);
    done_ = begun_;
    changed_.notify_all();
  }
}

// The longer a sweep takes, the longer the rest: a folder may hold thousands of files.
std::optional<Retention::Hints> Sweeper::await_turn(std::chrono::nanoseconds last_took) {
  using std::chrono::nanoseconds;
  Lock lock(mutex_);
  changed_.wait_for(lock, std::min<nanoseconds>(20 * last_took, seconds(10)), [&] { return !periodic_; });
  changed_.wait_for(lock, std::clamp<nanoseconds>(200 * last_took, interval_, 6 * interval_),
                    [&] { return !periodic_ || asked_ != begun_; });
  serving_ = periodic_ || asked_ != begun_;
  if (!serving_ || shared_state().breaker.tripped()) return std::nullopt;
  begun_ = asked_;
  Retention::Hints hints = hints_;
  hints_.blackbox_follows = false;
  hints_.just_saved.clear();
  return hints;
}

}  // namespace belay::control
