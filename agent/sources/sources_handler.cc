// From a sampling signal to its source.

#include "agent/sources/sources.h"

namespace belay::sources {

bool Sources::on_signal(const siginfo_t& info, const ucontext_t& context) {
  bool ours = false;
  auto work = [&] { ours = offer(info, context); };
  // Without a stack the sample is only counted, as lost.
  if (!host_.stacks.run_in_handler(context, work)) work();
  return ours;
}

[[gnu::noinline]] bool Sources::offer(const siginfo_t& info, const ucontext_t& context) {
  const Pin pin = host_.epochs.pin();
  const bool for_cpu = cpu_.owns(pin, info);
  if (!for_cpu && !wall_.owns(info) && !holders_.owns(info)) return false;
  if (!host_.sampling.load()) return true;
  host_.contain_sampling([&] {
    if (for_cpu) return cpu_.on_signal(pin, info, context);
    wall_.owns(info) ? wall_.on_signal(info, context) : holders_.on_signal(info, context);
  });
  return true;
}

}  // namespace belay::sources
