#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// With no threshold every park is a sample, so a gap between two files would show as missing parks.
void no_gap(Lab& lab, const std::string& extension) {
  lab.only_for_belay();
  const std::string folder = make_directory(lab.path("files"));
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "--lock", "0", "--loop", "1s", "-f", folder + "/period-%n." + extension});
  double parks = 0;
  wait_until("four files", [&] {
    parks += jvm.park(3500);
    return files_in(folder).size() >= 4;
  });
  jvm.belay({"stop"});
  const double recorded =
      Profile(lab.belay(Words{"convert", "-o", "collapsed"} + files_in(folder))).count("Locks.timeOutFor");
  lab.note(text(recorded, " of ", parks, " parks in ", files_in(folder).size(), " files"));
  require_near("parks in all files", recorded, parks, 0);
}

void keep(Lab& lab) {
  lab.only_for_belay();
  const std::string folder = make_directory(lab.path("files"));
  const std::string foreign = folder + "/period-other.collapsed";
  write_file(foreign, "not the profiler's");
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "-e", "cpu", "--loop", "1s", "--keep", "2", "-f", folder + "/period-%n.collapsed"});
  wait_until("the fourth file", [&] {
    return exists(folder + "/period-3.collapsed") || exists(folder + "/period-4.collapsed");
  });
  jvm.belay({"stop"});
  require(exists(foreign), "a file that the profiler had not written was deleted");
  require(files_in(folder).size() == 3,
          "expected two files and the foreign one: ", join(files_in(folder), " "));
}

const Scenario kLoopFiles{"loop-files",
                          "`loop` rotates files with no gap in sampling, and `keep` bounds their number.",
                          {{"jfr", [](Lab& lab) { no_gap(lab, "jfr"); }},
                           {"collapsed", [](Lab& lab) { no_gap(lab, "collapsed"); }},
                           {"keep", keep}}};

}  // namespace
}  // namespace belay::stress
