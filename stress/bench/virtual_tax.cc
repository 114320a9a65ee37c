// What virtual threads lose to Belay, beyond what they lose to any JVMTI agent.

#include <array>

#include "stress/bench/bench.h"

namespace belay::stress {

void virtual_tax(Bench& bench) {
  constexpr int kMillis = 300;
  constexpr std::array kWorks = {"yields", "starts", "virtualMonitors", "platformMonitors"};
  Lab& lab = bench.lab();
  if (lab.jdk().version < 21) skip("give a JDK with virtual threads, with --jdk");
  const Launch launch{.default_heap = true};
  const Words start = {"start", "-e", "cpu,wall,alloc,lock"};
  Jvm& bare = lab.launch(launch);
  Jvm& empty = lab.launch(launch);
  Jvm& profiled = lab.launch(launch);
  empty.jcmd({"JVMTI.agent_load", lab.asset("empty_agent.so")});
  profiled.belay(start);
  const auto time = [&](Jvm& jvm, const char* work) {
    return number(jvm.call(text("Switches.", work), kMillis));
  };
  for (int round = 0; round < 3; ++round) {
    for (const char* work : kWorks) {
      for (Jvm* jvm : {&bare, &empty, &profiled}) time(*jvm, work);
    }
  }
  profiled.belay({"stop"});

  Words rows;
  for (const char* work : kWorks) {
    for (const char* row : {"nanoseconds with an empty agent", "with no agent, over that",
                            "in a session, over that", "after a session, over that"})
      rows.push_back(text(work, ": ", row));
  }
  bench.repeat(rows, [&] {
    Figures figures;
    for (const char* work : kWorks) {
      const double without = time(bare, work);
      const double before = time(empty, work);
      profiled.belay(start);
      const double during = time(profiled, work);
      profiled.belay({"stop"});
      const double after = time(profiled, work);
      const double usual = (before + time(empty, work)) / 2;
      figures.insert(figures.end(), {usual, without / usual, during / usual, after / usual});
    }
    return figures;
  });
}

}  // namespace belay::stress
