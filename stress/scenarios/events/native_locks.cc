#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// Not those deeper down, in the JVM's own code.
double nanos_awaited(const Profile& waits, std::string_view function) {
  double nanos = 0;
  for (const Stack& stack : waits.stacks()) {
    const Stack top{
        {stack.frames.end() - std::min<std::ptrdiff_t>(std::ssize(stack.frames), 3), stack.frames.end()}};
    if (top.has("Java_NativeLocks_await") && top.has(function)) nanos += stack.count;
  }
  return nanos;
}

void native_waits(Lab& lab) {
  lab.only_for_belay();
  lab.skip_under_sanitizer("it intercepts the locks itself");
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.call("NativeLocks.lockAlone", 1);
  const std::string file = lab.path("locks.jfr");
  jvm.belay({"start", "-e", "nativelock", "-f", file});
  const Words functions = {"pthread_mutex_lock", "pthread_rwlock_rdlock", "pthread_rwlock_wrlock"};
  std::vector<Words> bounds;
  for (int kind = 0; kind < std::ssize(functions); ++kind)
    bounds.push_back(split(jvm.call("NativeLocks.await", kind, lab.size(50, 500)), ' '));
  jvm.call("NativeLocks.lockAlone", 100'000);
  require(jvm.call("NativeLocks.errorsAreKept") == "true", "a hook changed what a lock returns");
  jvm.stop();

  const Profile waits(lab.belay({"convert", "-e", "nativelock", "--total", "-o", "collapsed", file}));
  for (size_t kind = 0; kind < functions.size(); ++kind) {
    const double nanos = nanos_awaited(waits.under("NativeLocks.await"), functions[kind]);
    lab.note(text(nanos / 1e6, " of ", number(bounds[kind][1]) / 1e6, " ms"));
    require_at_least("nanoseconds in " + functions[kind], nanos, number(bounds[kind][0]));
    require_at_most("nanoseconds in " + functions[kind], nanos, number(bounds[kind][1]));
  }
  require_near("nanoseconds for a lock that was free", waits.count("Java_NativeLocks_lockAlone"), 0, 0);
}

const Scenario kNativeLocks{
    "native-locks",
    "Waits for pthread mutexes and read-write locks lie between the holder's clock and the waiter's.",
    {{"waits", native_waits, Jdks::kEvery}}};

}  // namespace
}  // namespace belay::stress
