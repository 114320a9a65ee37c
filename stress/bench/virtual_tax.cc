// What virtual threads lose to Belay, beyond what they lose to any JVMTI agent.

#include <array>

#include "stress/bench/bench.h"

namespace belay::stress {

void virtual_tax(Bench& bench) {
  static constexpr int kMillis = 300;
  constexpr std::array kWorks = {"yields", "starts", "virtualMonitors", "platformMonitors"};
  Lab& lab = bench.lab();
  if (lab.jdk().version < 21) skip("give a JDK with virtual threads, with --jdk");
  Words rows;
  for (const char* work : kWorks) {
    for (const char* row : {"nanoseconds with an empty agent", "with no agent, over that",
                            "in a session, over that", "after a session, over that"})
      rows.push_back(text(work, ": ", row));
  }
  // What the JIT makes of the work differs from one JVM to the next by more than the tax. So each round takes
  // a new one through all four states.
  bench.repeat(rows, [&] {
    Jvm& jvm = lab.launch({.default_heap = true});
    const auto time_each = [&] {
      Figures times;
      for (const char* work : kWorks) {
        jvm.call(text("Switches.", work), kMillis);
        times.push_back(number(jvm.call(text("Switches.", work), kMillis)));
      }
      return times;
    };
    const Figures without = time_each();
    jvm.jcmd({"JVMTI.agent_load", lab.asset("empty_agent.so")});
    const Figures usual = time_each();
    jvm.belay({"start", "-e", "cpu,wall,alloc,lock"});
    const Figures during = time_each();
    jvm.belay({"stop"});
    const Figures after = time_each();
    jvm.exit();
    Figures figures;
    for (size_t i = 0; i < kWorks.size(); ++i)
      figures.insert(figures.end(),
                     {usual[i], without[i] / usual[i], during[i] / usual[i], after[i] / usual[i]});
    return figures;
  });
}

}  // namespace belay::stress
