#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void require_waits(Lab& lab, std::string_view threads) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.call("Pools.idle", threads);
  for (const auto& [what, name] : {std::pair("pool", "Pools$Connections"),
                                   {"promise", "CompletableFuture"},
                                   {"task", "FutureTask"},
                                   {"queue", "ArrayBlockingQueue"}}) {
    jvm.belay({"start", "-e", "lock"});
    const double waited = number(jvm.call("Pools.waitFor", what, threads, 600));
    const Profile waits = jvm.stop({"--total"});
    const Profile requests = waits.under("Pools.request");
    double named = 0;
    for (const Stack& stack : requests.stacks())
      named += contains(stack.frames.back(), name) ? stack.count : 0;
    lab.note(text(what, ": ", 100 * named / waited, "%"));
    require_near(text("nanoseconds waited for a ", name), named, waited, waited / 20);
    // A worker that is handed a task does wait for its queue's lock.
    for (const char* idle : {"Pools.idler", "getTask", "awaitWork", "CountDownLatch.await"})
      require_at_most(text("nanoseconds in ", idle),
                      waits.count(idle) - waits.under(idle).count("ReentrantLock$NonfairSync_"), 0);
  }
}

const Scenario kPoolWaits{
    "pool-waits",
    "A task's wait for a pool, a future or room in a queue is contention, and a wait for work is not.",
    {{"platform", [](Lab& lab) { require_waits(lab, "platform"); }, Jdks::kEvery},
     {"virtual", [](Lab& lab) { require_waits(lab, "virtual"); }, Jdks::kEvery, 21}}};

}  // namespace
}  // namespace belay::stress
