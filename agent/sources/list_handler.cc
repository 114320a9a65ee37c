// From a sampling signal to its source.

#include "agent/sources/list.h"

namespace belay::sources {

bool SourceList::on_signal(const siginfo_t& info, const ucontext_t& context) {
  bool ours = false;
  auto work = [&] { ours = offer(info, context); };
  // Without a stack the sample is only counted, as lost.
  if (!host_.stacks.run_in_handler(context, work)) work();
  return ours;
}

[[gnu::noinline]] bool SourceList::offer(const siginfo_t& info, const ucontext_t& context) {
  const Pin pin = host_.epochs.pin();
  const auto taken_by = [&](auto& source) {
    if constexpr (requires { source.owns(pin, info); }) {
      if (source.owns(pin, info)) {
        if (host_.sampling.load() && source.admits())
          host_.contain_sampling([&] { source.on_signal(pin, info, context); });
        return true;
      }
    }
    return false;
  };
  bool taken = false;
  each([&](auto&... source) { taken = (taken_by(source) || ...); });
  return taken;
}

}  // namespace belay::sources
