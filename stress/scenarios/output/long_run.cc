#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// Binding park anew at each start would make the JVM compile a new wrapper for it each time.
void restarts(Lab& lab) {
  const int count = lab.size(500, 8640);  // A day of Pyroscope's.
  const std::string options =
      text("event=cpu,wall=10ms,alloc=64k,lock=0,", lab.holders_option(), "file=", lab.path("period.jfr"));
  const Words compiled = compile_only({"Locks*", "Allocate*", "Cpu", "java/util/concurrent/*", "*Unsafe"});
  Jvm& jvm = lab.launch(
      {.flags = fixed_heap() + compiled + Words{"-XX:TieredStopAtLevel=1", "-XX:-UseCodeCacheFlushing"}});
  jvm.warm_up_symbols();
  jvm.call("Locks.background");
  jvm.call("Allocate.background");
  jvm.call("Natives.cycle", 200, 2, options);
  const Usage before = jvm.usage();
  for (int done = 0; done < count; done += 20) jvm.call("Natives.cycle", 20, 2, options);
  lab.note(text(count, " restarts: ", require_flat(before, jvm.usage(), {.memory_kb = 2048, .threads = 3})));
}

const Scenario kLongRun{"long-run", "Nothing grows over many sessions.", {{"restarts", restarts}}};

}  // namespace
}  // namespace belay::stress
