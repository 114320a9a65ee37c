#include <unistd.h>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

Jvm& launch_with_blackbox(Lab& lab, const std::string& box) {
  lab.only_for_belay();
  Jvm& jvm =
      lab.launch({.environment = {"LD_PRELOAD=" + lab.asset("bad_disk.so")}, .prepare = drop_privileges});
  jvm.belay({"start", "-e", "cpu", "-i", "1ms", "--wall", "10ms", "--lock", "0", "--blackbox", box});
  jvm.call("Cpu.simmer");
  return jvm;
}

void require_told(Jvm& jvm, double failures) {
  wait_until("metrics to tell", [&] { return jvm.metric("blackbox_failures_total") >= failures; });
  require_mention("status", jvm.belay({"status"}), "blackbox");
  wait_until("the log", [&] { return mentions(jvm.output(), "blackbox"); });
}

void require_recovery_from_now_on(Lab& lab, Jvm& jvm, const std::string& box) {
  jvm.call("Locks.parks", 1, 5);
  jvm.kill();
  Profile(lab.belay({"recover", "-e", "lock", "-o", "collapsed", box})).require_samples("Locks.acquire", 1);
}

// All that may be lost is what was in the rings, and that is counted.
void damaged(Lab& lab, void (*damage)(const std::string& file)) {
  const std::string box = make_directory(lab.path("box"));
  Jvm& jvm = launch_with_blackbox(lab, box);
  jvm.expect_losses();
  double parks = 0;
  for (int round = 1; round <= lab.size(3, 7); ++round) {
    jvm.send("Locks.countParksFor", 500);
    sleep_for(0.2 + (static_cast<double>(lab.random(100)) / 1000));
    damage(files_in(box).back());
    parks += number(jvm.receive());
    require_told(jvm, round);
  }
  const double missing = parks - jvm.dump({"-e", "lock"}).count("Locks.timeOutFor");
  lab.note(text(missing, " of ", parks, " parks lost"));
  require_near("parks lost", missing, parks / 4, parks / 4);
  require_at_least("samples counted as lost", jvm.metric("samples_lost_total"), missing);
  jvm.stop();
  jvm.belay({"resume", "--lock", "0", "--blackbox", box});
  damage(files_in(box).back());
  wait_until("a new blackbox", [&] { return jvm.metric("blackbox_failures_total") > lab.size(3, 7); });
  require_recovery_from_now_on(lab, jvm, box);
}

void halve(const std::string& file) {
  require(truncate(file.c_str(), static_cast<off_t>(read_file(file).size() / 2) + 13) == 0,
          "cannot truncate ", file);
}

// The write makes the file as long as it should be.
void cut_before_a_write(Lab& lab) {
  const std::string box = make_directory(lab.path("shared-disk"));
  Jvm& jvm = launch_with_blackbox(lab, box);
  jvm.expect_losses();
  write_file(box + ".cut", "");
  require_told(jvm, 1);
  require_recovery_from_now_on(lab, jvm, box);
}

void folder_deleted(Lab& lab) {
  const std::string box = make_directory(lab.path("box"));
  Jvm& jvm = launch_with_blackbox(lab, box);
  double parks = jvm.park(200);
  remove_path(box);
  parks += jvm.park(300);
  require_told(jvm, 1);
  make_directory(box);
  wait_until("a new blackbox", [&] { return !files_in(box).empty(); });
  require_near("parks", jvm.dump({"-e", "lock"}).count("Locks.timeOutFor"), parks, 0);
  require_recovery_from_now_on(lab, jvm, box);
}

void disk_full(Lab& lab) {
  const std::string box = make_directory(lab.path("shared-disk"));
  Jvm& jvm = launch_with_blackbox(lab, box);
  write_file(box + "/FULL", "");
  const double parks = jvm.park(400);
  require_told(jvm, 1);
  remove_path(box + "/FULL");
  require_near("parks", jvm.dump({"-e", "lock"}).count("Locks.timeOutFor"), parks, 0);
  require_recovery_from_now_on(lab, jvm, box);
}

const Scenario kDamagedBlackbox{
    "damaged-blackbox",
    "A blackbox that is truncated, overwritten, deleted or out of room harms nothing, and gets a successor.",
    {{"emptied", [](Lab& lab) { damaged(lab, [](const std::string& file) { write_file(file, ""); }); }},
     {"halved", [](Lab& lab) { damaged(lab, halve); }},
     {"overwritten",
      [](Lab& lab) {
        damaged(lab, [](const std::string& file) { write_file(file, std::string(12 << 20, '\x5b')); });
      }},
     {"cut-before-a-write", cut_before_a_write},
     {"folder-deleted", folder_deleted},
     {"disk-full", disk_full}}};

}  // namespace
}  // namespace belay::stress
