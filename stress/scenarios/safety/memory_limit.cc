#include <algorithm>
#include <array>
#include <utility>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// Of one thread, with its stacks left out: they would make gigabytes of text.
double weight_of(Lab& lab, const std::string& file, const std::string& event, const std::string& thread) {
  const std::string summary = lab.belay({"convert", "-e", event, "--thread", thread, "-o", "json", file});
  return number_after(summary, "\"total\":");
}

void require_weights(Lab& lab, const std::string& what, const std::string& file, const std::string& account) {
  std::string figures = what;
  for (const auto& [event, marker] :
       {std::pair<std::string, const char*>{"alloc", "bytes "}, {"cpu", "cpu "}, {"wall", "wall "}}) {
    const double truth = number_after(account, marker);
    const double found = weight_of(lab, file, event, "endless");
    figures += text(", ", event, " ", 100 * found / truth, "%");
    const std::string name = text(event, " weight ", what);
    event == "alloc" ? require_sampled_bytes(name, found, truth)
                     : require_near(name, found, truth, (event == "cpu" ? 50e6 : 200e6) + (truth / 100));
  }
  lab.note(figures);
  const Profile late(
      lab.belay({"convert", "-e", "cpu", "--total", "--thread", "main", "-o", "collapsed", file}));
  require_near(text("a stack that came last, ", what), late.count("Cpu.burn") / 1e6, 500, 50);
}

// The heap is fixed only so that its growth is not taken for the profiler's.
void endless_stacks(Lab& lab, int limit_mb, bool with_file) {
  lab.only_for_belay();
  lab.skip_under_sanitizer("its shadow memory grows");
  const std::string file = lab.path("stream.jfr");
  Jvm& jvm = lab.launch({.flags = fixed_heap(), .prepare = drop_privileges});
  jvm.call("Bits.allocateEverywhere", 20'000);
  jvm.call("Cpu.burn", 100);
  // With no profiler at all, compiling this grows JDK 24 by 7 MB.
  jvm.call("Endless.begin", 64, 1000);
  sleep_for(1);
  jvm.call("Endless.end");
  const double before = jvm.resident_kb();
  Words start = {"start", "-e", "cpu,wall,lock", "--alloc", "512k"};  // Unpaced, to fill memory.
  if (limit_mb != 64) start = start + Words{"--memlimit", text(limit_mb, "m")};
  jvm.belay(with_file ? start + Words{"-f", file} : start);
  const double seconds = lab.duration(4, 120);
  jvm.call("Endless.begin", seconds < 600 ? 64 : 28, seconds < 600 && limit_mb == 64 ? 2000 : 500);

  const double began = now();
  const auto thinned = [&] {
    sleep_for(0.5);
    return contains(jvm.belay({"status"}), "thinned");
  };
  require(happens_within(kPatience + (seconds / 4), thinned),
          "memory never filled up, so this shows too little");
  const double full_at = now();
  const double end = std::max(began + seconds, full_at + 2);
  std::array<double, 2> peaks{};  // In each half of the time since memory filled up.
  for (; now() < end; sleep_for(std::min(seconds / 100, 1.0))) {
    double& peak = peaks[now() < (full_at + end) / 2 ? 0 : 1];
    peak = std::max(peak, jvm.resident_kb() - before);
  }
  lab.note(text("full after ", full_at - began, " s of ", end - began, "; the JVM grew by at most ",
                peaks[0] / 1024, " MB, then ", peaks[1] / 1024));
  require_at_most("KB of growth", std::max(peaks[0], peaks[1]), (limit_mb * 1024) + Usage().memory_kb);
  if (seconds >= 120) require_at_most("KB of later growth", peaks[1], peaks[0] + Usage().memory_kb);

  const std::string account = jvm.call("Endless.end");
  jvm.call("Cpu.burn", 500);
  const std::string dump = lab.path("memory.jfr");
  require_mention("the dump's notes", jvm.try_belay({"dump", "-f", dump}).err, "were thinned");
  jvm.belay({"stop", "-o", "summary"});
  const Accounts accounts = jvm.audit();
  lab.note(text(accounts.recorded, " samples, ", accounts.lost, " lost"));
  require_near("samples lost", accounts.lost, 0, 0);
  require_weights(lab, "in memory", dump, account);
  if (!with_file) return;
  require_weights(lab, "in the file", file, account);
  for (const char* event : {"alloc", "cpu", "wall"}) {
    const double on_disk = weight_of(lab, file, event, "endless");
    require_near(text(event, " weight in memory, against the file"), weight_of(lab, dump, event, "endless"),
                 on_disk, on_disk / 200);
  }
  require(!contains(lab.belay({"convert", file}), "thinned"), "the file was thinned too");
}

// Other threads write these out, from names and stacks that the worker meanwhile prunes and adds to.
void dumps_while_thinning(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "-e", "alloc", "--memlimit", "16m"});
  jvm.call("Endless.begin", 64, 1000);
  double samples = 0;
  int after_thinning = 0;
  for (const double end = now() + lab.duration(3, 60); now() < end || after_thinning < 5;) {
    const Outcome dump = jvm.try_belay({"dump", "--thread", "end*", "--thread", "main", "-o", "collapsed"});
    if (samples == 0 && dump.status != 0) continue;
    require(dump.status == 0, "a dump failed: ", dump.err);
    const Profile spelled = Profile(dump.out).under("Bits.spell");
    for (const Stack& stack : spelled.stacks())
      require(stack.has("Endless.") || stack.frames[0].starts_with("["),
              "a stack has changed: ", join(stack.frames, ";"));
    require_at_least("samples in a later dump", Profile(dump.out).total(),
                     std::exchange(samples, Profile(dump.out).total()));
    after_thinning += contains(dump.err, "thinned") ? 1 : 0;
  }
  jvm.call("Endless.end");
}

const Scenario kMemoryLimit{
    "memory-limit",
    "With endless distinct stacks, memory stays flat under `memlimit` and no weight is lost.",
    {{"default", [](Lab& lab) { endless_stacks(lab, 64, false); }},
     {"default-with-file", [](Lab& lab) { endless_stacks(lab, 64, true); }},
     {"dumps-while-thinning", dumps_while_thinning},
     {"least", [](Lab& lab) { endless_stacks(lab, 10, false); }},
     {"least-with-file", [](Lab& lab) { endless_stacks(lab, 10, true); }}}};

}  // namespace
}  // namespace belay::stress
