#pragma once

#include <memory>

#include "agent/control/output/file_series.h"
#include "agent/control/session/session.h"

namespace belay::control {

// `loop=`: at the end of each period, closes a session's file and gives it the next. For the worker.
class Loop {
 public:
  // The session has started, with the first file of the series.
  Loop(Session& session, std::shared_ptr<FileSeries> series, const Totals& totals)
      : session_(session),
        series_(std::move(series)),
        totals_(totals),
        period_end_(when_due(*session.options().loop, resident::now())) {}

  // While the session runs.
  uint64_t next_due() const { return session_.sampler().jvm_crashing() ? sources::kNever : period_end_; }
  void close_period();

 private:
  Session& session_;
  const std::shared_ptr<FileSeries> series_;
  const Totals& totals_;
  uint64_t period_end_;
};

}  // namespace belay::control
