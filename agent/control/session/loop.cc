#include "agent/control/session/loop.h"

#include <algorithm>

#include "agent/plumbing/formatted.h"

namespace belay::control {

void Loop::close_period() {
  using resident::kNanosPerSecond;
  const options::Options& options = session_.options();
  const std::shared_ptr<Recording> closed = session_.sampler().renew(session_);
  if (closed == nullptr) {
    period_end_ = resident::now() + kNanosPerSecond;
    return;
  }
  period_end_ = std::max(when_due(*options.loop, period_end_), resident::now() + (kNanosPerSecond / 2));

  const Result<profile::Notes> written = session_.finish_file(options.output);
  const std::string name = session_.file()->file()->name();
  if (!written) {
    totals_.add(Totals::kUnsaved, closed->quality().recorded);
    session_.warn(formatted("{} was not written: {}", name, written.error().message));
  }
  if (const uint64_t lost = closed->quality().lost_total(); lost != 0)
    session_.log().write(options::LogLevel::kWarn, formatted("{} lacks {} lost samples", name, lost));

  std::shared_ptr<OutputFile> next = series_->open_next();
  session_.set_file(std::move(next), true, series_->on_complete());
}

}  // namespace belay::control
