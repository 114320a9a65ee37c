#include "stress/harness/browser.h"
#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void real_recording(Lab& lab) {
  lab.only_for_belay();
  const std::string recording = lab.path("all.jfr");
  Jvm& jvm = lab.launch();
  jvm.start_all_events({"-f", recording});
  jvm.call("Collector.collect", 2);
  jvm.call("Split.run", 15);
  jvm.call("Holders.contend", "monitor", "sleeping", 2, 50);
  jvm.belay({"stop"});
  lab.belay({"convert", "-f", lab.path("report.html"), recording});
  const std::string seen = drive_report(lab, lab.path("report.html"), "explore.js");

  const Profile cpu(lab.belay({"convert", "-o", "collapsed", recording}));
  const Profile held(lab.belay({"convert", "-o", "collapsed", "--holders", "--total", recording}));
  cpu.require_samples("Split.sixty", 100);
  held.require_samples("Holders.holdLong", 1);
  require_near("samples in all", number_after(seen, "whole: all ("), cpu.total(), 0);
  require_near("the matched share", number_after(seen, "search: Matched: "), cpu.percent("Split.sixty"),
               0.01);
  require_near("samples in the zoom", number_after(seen, "zoom: Split.sixty ("), cpu.count("Split.sixty"), 0);
  const double first = number_after(seen, "first half: all (");
  require(first > 0 && first < cpu.total(), "the first half has ", first, " of ", cpu.total(), " samples");
  require_near("samples in both halves", first + number_after(seen, "second half: all ("), cpu.total(), 0);
  require_near("the holder's share", number_after(seen, "holders: Matched: "),
               held.percent("Holders.holdLong"), 0.01);

  const double pauses =
      number_after(lab.belay({"convert", "-o", "json", recording}), "\"gc_pauses\":{\"count\":");
  require_at_least("GC pauses", pauses, 2);
  require_near("GC pauses in all", number_after(seen, "jvm: GC pauses: "), pauses, 0);
  require_near("GC pauses in both halves",
               number_after(seen, "early: GC pauses: ") + number_after(seen, "late: GC pauses: "), pauses, 0);
  require_at_least("pixels of pauses", number_after(seen, "pause pixels: "), 1);
  require_at_least("pixels of heap use", number_after(seen, "heap pixels: "), 100);
}

const Scenario kReport{
    "report",
    "In a browser, the report of a real recording shows the numbers of its collapsed stacks.",
    {{"browser", real_recording}}};

}  // namespace
}  // namespace belay::stress
