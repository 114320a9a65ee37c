#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

const Words kKinds = {"plain", "scoped", "nested", "endless", "handed", "carried"};

// Each kind of request runs the method of its name. Requests.bare runs under no label.
void require_own_labels(Lab& lab, Jvm& jvm) {
  jvm.stop();
  for (const std::string event : {"cpu", "wall", "alloc", "lock"}) {
    const Profile all = jvm.dump({"-e", event});
    double expected = 0;
    double labelled = 0;
    for (const std::string& kind : kKinds) {
      const Profile chosen = jvm.dump({"-e", event, "--label", "kind=" + kind});
      for (const std::string& other : kKinds + Words{"bare"}) {
        if (other != kind)
          require_at_most(text(event, " samples of ", other, " labelled ", kind),
                          chosen.count("Requests." + other), 0);
      }
      expected += all.count("Requests." + kind);
      labelled += chosen.count("Requests." + kind);
    }
    lab.note(text(event, ": ", labelled, " of ", expected));
    require_at_least(event + " samples", expected, 30);
    require_at_least("percent of " + event + " samples with their own label", 100 * labelled / expected, 98);
  }
}

// Only the jar is there at first, and its classes have found no library.
void serve(Lab& lab, const Words& flags, std::string_view threads) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.flags = flags, .prepare = drop_privileges, .default_heap = true});
  require(jvm.call("Requests.spansAreActive") == "false", "a span is active without a session");
  require(!contains(read_file(jvm.proc("maps")), "libbelay"), "a span has loaded the library");
  jvm.belay({"start", "-e", "cpu,wall,alloc,lock", "-i", "1ms"});
  const double ended = number(jvm.call("Requests.serve", threads, lab.size(700, 14'000), 16));
  require_own_labels(lab, jvm);
  require_near("spans that ended", jvm.metric("spans_ended"), ended, 0);
  require(jvm.call("Requests.spansAreActive") == "false", "a span is active after the session");
}

void on_pool(Lab& lab) { serve(lab, {}, "pool"); }
void on_virtual(Lab& lab) { serve(lab, {"-XX:+UseG1GC"}, "virtual"); }
void on_virtual_with_zgc(Lab& lab) { serve(lab, {"-XX:+UseZGC"}, "virtual"); }

// More die than the table has slots, in a session and outside one.
void abandoned(Lab& lab) {
  constexpr int kThreads = 80'000;
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.flags = fixed_heap()});
  jvm.belay({"start", "-e", "cpu"});
  jvm.call("Requests.abandon", "labels", 10'000);
  const double before = jvm.resident_kb();
  require_near("active spans", number(jvm.call("Requests.abandon", "span", kThreads)), kThreads, 0);
  jvm.stop();
  require_near("contexts refused", jvm.metric("contexts_refused"), 0, 0);
  require_near("active scopes", number(jvm.call("Requests.abandon", "labels", kThreads)), kThreads, 0);
  lab.note(text(jvm.resident_kb() - before, " KB more"));
  if (!lab.sanitized()) require_at_most("KB of growth", jvm.resident_kb() - before, 16'000);
}

void crowded(Lab& lab) {
  constexpr int kRoom = 50'000;
  constexpr int kSlots = 65'024;
  constexpr int kThreads = 70'000;
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.default_heap = true});
  jvm.belay({"start", "-e", "cpu", "--span", "100s"});
  jvm.call("Requests.crowd", kThreads);
  jvm.call("Requests.dismiss");
  require_mention("the summary", jvm.belay({"stop", "-o", "summary"}), "for lack of room");
  const double refused = jvm.metric("contexts_refused");
  lab.note(text(kThreads - refused, " had room"));
  require(refused >= kThreads - kSlots && refused <= kThreads - kRoom, refused, " were refused");
  require_near("spans that ended", jvm.metric("spans_ended"), kThreads, 0);
}

const Scenario kLabels{
    "labels",
    "No sample has another request's label, though spans never end, end twice or end on another thread.",
    {{"pool", on_pool},
     {"virtual", on_virtual, Jdks::kEvery, 21},
     {"virtual-zgc", on_virtual_with_zgc, Jdks::kEvery, 21},
     {"abandoned", abandoned, Jdks::kOne, 21},
     {"crowded", crowded, Jdks::kOne, 21}}};

}  // namespace
}  // namespace belay::stress
