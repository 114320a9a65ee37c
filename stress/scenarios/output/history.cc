#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

Jvm& launch_for_history(Lab& lab) {
  lab.only_for_belay();
  return lab.launch({.prepare = drop_privileges, .default_heap = true});
}

void await_next_file(const std::string& folder) {
  const size_t files = files_in(folder).size();
  wait_until("the next period", [&] { return files_in(folder).size() > files; });
}

// The sleeping thread's samples have been one all along, and must be cut to the period.
void last_without_a_file(Lab& lab) {
  Jvm& jvm = launch_for_history(lab);
  jvm.belay({"start", "-e", "cpu,wall"});
  jvm.call("Split.run", 1);
  sleep_for(1);
  const double began = now();
  jvm.call("Cpu.burn", 500);
  require_mention("status", jvm.belay({"status"}), "History: ");
  const double seconds = now() - began + 0.5;
  const Profile cpu = jvm.dump({"-e", "cpu", "--last", text(seconds * 1000, "ms")});
  require_near("recent samples", cpu.count("Cpu.burn"), 50, 5);
  require_near("older samples", cpu.count("Split."), 0, 0);
  const Profile wall = jvm.dump({"-e", "wall", "--total", "--last", "1s", "--thread", "Finalizer"});
  require_near("a sleeping thread's seconds", wall.total() / 1e9, 1, 0.15);
  const Outcome refused = jvm.try_belay({"dump", "--to", "2001-01-01T00:00:00Z"});
  require(refused.status != 0, "a period outside the data gave a profile");
  require_mention("the refusal", refused.err, "cover");
}

void loop_answers(Lab& lab, const std::string& ending) {
  const std::string folder = make_directory(lab.path("files"));
  Jvm& jvm = launch_for_history(lab);
  jvm.belay({"start", "--lock", "0", "--loop", "1s", "-f", folder + "/%n." + ending});
  double parks = jvm.park(300);
  await_next_file(folder);
  require_mention("a bare dump", jvm.belay({"dump"}), "Locks.timeOutFor");
  require_near("parks in a dump", jvm.dump().count("Locks.timeOutFor"), parks, 0);
  require_at_least("samples in status", number_after(jvm.belay({"status"}), " attempted, "), parks);

  jvm.belay({"stop"});
  jvm.park(50);
  jvm.belay({"resume"});
  parks += jvm.park(300);
  await_next_file(folder);
  parks += jvm.park(300);
  require_near("parks after the resume", jvm.stop().count("Locks.timeOutFor"), parks, 0);
  const Profile files(lab.belay(Words{"convert", "-o", "collapsed"} + files_in(folder)));
  require_near("parks in the files", files.count("Locks.timeOutFor"), parks, 0);
}

void leak_between_periods(Lab& lab) {
  const std::string folder = make_directory(lab.path("files"));
  Jvm& jvm = launch_for_history(lab);
  jvm.belay({"start", "--live", "--alloc", "64k", "--loop", "1s", "-f", folder + "/%n.jfr"});
  jvm.call("Allocate.renew", 40);
  Words periods;
  for (const int leaked : {10, 30}) {
    jvm.call("Allocate.keep", leaked);
    jvm.call("Stage.collectGarbage");
    periods.push_back(text(folder, "/", files_in(folder).size() - 1, ".jfr"));
    await_next_file(folder);
  }
  jvm.belay({"stop"});
  const auto megabytes = [&](const std::string& file, std::string_view method) {
    return Profile(lab.belay({"convert", "-e", "live", "--total", "-o", "collapsed", file})).count(method) /
           (1 << 20);
  };
  require_near("leaked at first", megabytes(periods[0], "Allocate.kept"), 10, 4);
  require_near("leaked later", megabytes(periods[1], "Allocate.kept"), 40, 8);
  require_near("kept from an earlier period", megabytes(periods[1], "Allocate.renew"), 40, 8);
  const std::string change = lab.belay(Words{"diff", "-e", "live"} + periods);
  require(change.find("Allocate.kept") < change.find("Allocate.renew"), "the leak does not lead: ", change);
}

const Scenario kHistory{"history",
                        "A session answers for its past, across the periods of a loop and across a stop.",
                        {{"last-without-a-file", last_without_a_file},
                         {"loop-of-jfr", [](Lab& lab) { loop_answers(lab, "jfr"); }},
                         {"loop-of-collapsed", [](Lab& lab) { loop_answers(lab, "collapsed"); }},
                         {"leak-between-periods", leak_between_periods, Jdks::kOne, 11}}};

}  // namespace
}  // namespace belay::stress
