#include <unistd.h>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

Jvm& launch_recording(Lab& lab, const std::string& options) {
  lab.only_for_belay();
  return lab.launch({.flags = {lab.agentpath("start,lock=0," + options)}, .prepare = drop_privileges});
}

double parks_in(Lab& lab, const Words& files) {
  return Profile(lab.belay(Words{"convert", "-o", "collapsed"} + files)).count("Locks.timeOutFor");
}

// Each way of naming a file meets one that another process is writing.
void file_in_use(Lab& lab) {
  const std::string file = lab.path("app.jfr");
  Jvm& first = launch_recording(lab, "file=" + file);
  double first_parks = first.park(400);

  Jvm& second = launch_recording(lab, "file=" + file);
  const double second_parks = second.park(100);
  require_mention("the newcomer's log", second.output(), "app.1.jfr");
  require_mention("the newcomer's status", second.belay({"status"}), "app.1.jfr");
  second.belay({"stop"});
  require_mention("dump's warning", second.try_belay({"dump", "-f", file}).err, "app.2.jfr");
  second.call("Natives.load", lab.library());
  second.call("Natives.execute", "dump,file=" + file);
  require_mention("start's warning", second.try_belay({"start", "--lock", "0", "-f", file}).err, "app.4.jfr");
  const double third_parks = second.park(100);
  second.belay({"stop"});

  first_parks += first.park(400);
  first.belay({"stop"});
  lab.jfr_summary(file);
  require_near("the first process's parks", parks_in(lab, {file}), first_parks, 0);
  for (const char* beside : {"app.1.jfr", "app.2.jfr", "app.3.jfr"}) {
    require_near(text("parks in ", beside), parks_in(lab, {lab.path(beside)}), second_parks, 0);
  }
  require_near("parks in app.4.jfr", parks_in(lab, {lab.path("app.4.jfr")}), third_parks, 0);
}

void restart_after_crash(Lab& lab) {
  const std::string file = make_directory(lab.path("files")) + "/app.jfr";
  Words crashed;
  for (int run = 0; run < 2; ++run) {
    Jvm& jvm = launch_recording(lab, "file=" + file);
    jvm.park(700);
    jvm.kill();
    crashed.push_back(read_file(file));
  }
  Jvm& jvm = launch_recording(lab, "file=" + file);
  require(read_if_present(lab.path("files/app.unfinished.jfr")) == crashed[0] &&
              read_if_present(lab.path("files/app.unfinished.1.jfr")) == crashed[1],
          "the recording of a crash was not kept: ", join(files_in(lab.path("files")), " "));
  require_mention("the log", jvm.output(), "app.unfinished.1.jfr");
  // A finished file is written over, as a client that restarts every few seconds expects.
  jvm.belay({"stop"});
  jvm.belay({"start", "-f", file});
  require_near("files", static_cast<double>(files_in(lab.path("files")).size()), 3, 0);
}

void linked_name(Lab& lab) {
  const std::string target = make_directory(lab.path("volume")) + "/app.jfr";
  require(symlink(target.c_str(), lab.path("link.jfr").c_str()) == 0, "cannot make a link");
  launch_recording(lab, "file=" + lab.path("link.jfr")).kill();
  launch_recording(lab, "file=" + lab.path("link.jfr"));
  require(
      real_path(lab.path("link.jfr")) == real_path(target) && exists(lab.path("volume/app.unfinished.jfr")),
      "the recordings are not where the link leads: ", join(files_in(lab.path("volume")), " "));
}

void numbers_go_on(Lab& lab) {
  const std::string folder = make_directory(lab.path("files"));
  double parks = 0;
  for (int run = 0; run < 2; ++run) {
    Jvm& jvm = launch_recording(lab, "loop=1s,file=" + folder + "/%n.jfr");
    parks += jvm.park(1300);
    jvm.exit();
  }
  const Words files = files_in(folder);
  require_near("parks in all files", parks_in(lab, files), parks, 0);
  for (size_t i = 0; i < files.size(); ++i) {
    require(exists(text(folder, "/", static_cast<double>(i), ".jfr")),
            "the numbers have a gap: ", join(files, " "));
  }
}

void two_loops(Lab& lab) {
  const std::string folder = make_directory(lab.path("files"));
  Jvm& first = launch_recording(lab, "loop=1s,file=" + folder + "/%n.jfr");
  Jvm& second = launch_recording(lab, "loop=1s,file=" + folder + "/%n.jfr");
  first.send("Locks.countParksFor", 2500);
  const double parks = second.park(2500) + number(first.receive());
  first.exit();
  second.exit();
  require_near("parks in all files", parks_in(lab, files_in(folder)), parks, 0);
}

const Scenario kSharedNames{
    "shared-names",
    "No process writes over a recording that is in use, unfinished, or an earlier run's loop file.",
    {{"file-in-use", file_in_use},
     {"restart-after-crash", restart_after_crash},
     {"linked-name", linked_name},
     {"numbers-go-on", numbers_go_on},
     {"two-loops", two_loops}}};

}  // namespace
}  // namespace belay::stress
