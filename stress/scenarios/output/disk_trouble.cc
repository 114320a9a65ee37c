#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "stress/harness/scenario.h"

// With no threshold each park is one sample, so the files must add up to the JVM's own count of waits.

namespace belay::stress {
namespace {

class Trial {
 public:
  Trial(Lab& lab, const Words& flags, const std::string& name)
      : lab_(lab),
        jvm_(lab.launch(
            {.environment = {"LD_PRELOAD=" + lab.asset("bad_disk.so")}, .prepare = drop_privileges})) {
    lab.only_for_belay();
    jvm_.belay(Words{"start", "--lock", "0", "-f", path(name)} + flags);
  }

  Jvm& jvm() { return jvm_; }
  const std::string& folder() const { return folder_; }
  std::string path(std::string_view name) const { return text(folder_, "/", name); }
  void park(int millis) { parks_ += jvm_.park(millis); }
  void fill_disk() const { write_file(path("FULL"), ""); }
  void free_disk() const { remove_path(path("FULL")); }

  double parks_missing_from(const Words& files) {
    const Outcome read = lab_.run(Words{lab_.command(), "convert", "-e", "lock", "-o", "collapsed"} + files);
    return parks_ - Profile(read.status == 0 ? read.out : "").count("Locks.timeOutFor");
  }
  // While the session still runs.
  void await_all_in(const std::string& file) {
    require(happens_within(20, [&] { return parks_missing_from({file}) == 0; }), file,
            " was not written again");
  }
  void require_told(std::string_view log_text) {
    wait_until("the log", [&] { return mentions(jvm_.output(), log_text); });
    require_at_least("output_failures_total", jvm_.metric("output_failures_total"), 1);
  }
  void stop_and_require_all() {
    jvm_.belay({"stop"});
    require_near("parks missing from the files", parks_missing_from(files_in(folder_)), 0, 0);
    require_near("samples_unsaved_total", jvm_.metric("samples_unsaved_total"), 0, 0);
  }

 private:
  Lab& lab_;
  std::string folder_ = make_directory(lab_.path("shared-disk"));
  Jvm& jvm_;
  double parks_ = 0;
};

void full_for_a_moment(Lab& lab) {
  Trial trial(lab, {}, "app.jfr");
  trial.park(500);
  trial.fill_disk();
  wait_until("the disk to matter", [&] {
    trial.park(300);
    return trial.parks_missing_from({trial.path("app.jfr")}) > 600;
  });
  lab.jfr_summary(trial.path("app.jfr"));
  const std::string status = trial.jvm().belay({"status"});
  require_mention("status", status, "wait in memory");
  require_mention("status", status, "No space");
  require_at_least("samples_awaiting_write", trial.jvm().metric("samples_awaiting_write"), 600);
  trial.free_disk();
  trial.await_all_in(trial.path("app.jfr"));
  trial.require_told("No space");
  trial.stop_and_require_all();
}

// Memory has only a thinned copy of what is on disk, and of a part of what is not.
void full_after_thinning(Lab& lab, bool until_the_stop) {
  Trial trial(lab, {"--alloc", "512k", "--memlimit", "10m"}, "app.jfr");
  const std::string file = trial.path("app.jfr");
  trial.park(200);
  trial.jvm().call("Endless.begin", 64, 1000);
  wait_until("thinning", [&] { return contains(trial.jvm().belay({"status"}), "thinned"); });
  trial.fill_disk();
  trial.require_told("No space");
  const Profile saved(lab.belay({"convert", "-e", "alloc", "-o", "collapsed", file}));
  sleep_for(2);
  const double bytes = number_after(trial.jvm().call("Endless.end"), "bytes ");
  if (until_the_stop) require(trial.jvm().try_belay({"stop"}).status != 0, "a stop hid the failure");
  trial.free_disk();
  wait_until("the file to catch up",
             [&] { return !contains(trial.jvm().belay({"status"}), "Not yet saved"); });
  if (!until_the_stop) trial.stop_and_require_all();
  const Profile all(
      lab.belay({"convert", "-e", "alloc", "--total", "--thread", "endless", "-o", "collapsed", file}));
  require_sampled_bytes("bytes in the file", all.total(), bytes);
  std::set<Words> stacks;
  for (const Stack& stack : all.stacks()) stacks.insert(stack.frames);
  const Profile earlier = saved.under("Bits.spell");
  for (const Stack& stack : earlier.stacks())
    require(stacks.contains(stack.frames), "a stack that was on disk has gone");
  require_mention("the file's notes", lab.belay({"convert", file}), "thinned");
}

void full_across_periods(Lab& lab, const std::string& ending) {
  Trial trial(lab, {"--loop", "1s"}, "%n." + ending);
  trial.park(500);
  trial.fill_disk();
  trial.park(2200);
  trial.free_disk();
  trial.park(500);
  trial.stop_and_require_all();
}

void read_only_folder(Lab& lab) {
  Trial trial(lab, {"--loop", "1s"}, "%n.jfr");
  trial.park(500);
  chmod(trial.folder().c_str(), 0555);
  trial.park(1800);
  chmod(trial.folder().c_str(), 0755);
  trial.park(500);
  trial.stop_and_require_all();
  trial.require_told("Permission denied");
}

void only_complete_files_push(Lab& lab) {
  Trial trial(lab, {"--loop", "1s", "--keep", "2"}, "%n.jfr");
  wait_until("the third file", [&] {
    trial.park(100);
    return exists(trial.path("2.jfr"));
  });
  trial.fill_disk();
  trial.park(4000);
  const Words files = files_in(trial.folder());
  const auto good = std::ranges::count_if(
      files, [](const std::string& file) { return read_if_present(file).size() > 4096; });
  require_at_least("good files left among " + join(files, " "), static_cast<double>(good), 2);
  trial.free_disk();
  trial.jvm().belay({"stop"});
  require_near("files kept", static_cast<double>(files_in(trial.folder()).size()), 2, 0);
}

// The names come round, so each period would write over a good file.
void wrapping_names(Lab& lab) {
  Trial trial(lab, {"--loop", "1s"}, "%n{2}.jfr");
  trial.park(1500);
  trial.fill_disk();
  const auto parks_on_disk = [&] {
    Words files = files_in(trial.folder());
    std::erase(files, trial.path("FULL"));
    return Profile(lab.belay(Words{"convert", "-e", "lock", "-o", "collapsed"} + files))
        .count("Locks.timeOutFor");
  };
  const double before = parks_on_disk();
  require_at_least("parks on disk at first", before, 1);
  trial.park(2500);
  trial.jvm().exit();
  require_at_least("parks on disk", parks_on_disk(), before);
}

void blackboxes_of_waiting_files(Lab& lab) {
  const std::string box = make_directory(lab.path("box"));
  Trial trial(lab, {"--loop", "1s", "--blackbox", box}, "%n.jfr");
  trial.fill_disk();
  trial.park(5500);
  require_at_most("blackbox files", static_cast<double>(files_in(box).size()), 4);
  trial.free_disk();
  trial.stop_and_require_all();
  require(files_in(box).empty(), "blackboxes were left: ", join(files_in(box), " "));
}

// A profiler that has disabled itself writes nothing more.
void fault_while_files_wait(Lab& lab) {
  const std::string folder = make_directory(lab.path("shared-disk"));
  Jvm& jvm = lab.launch({.environment = {"LD_PRELOAD=" + lab.asset("bad_disk.so"),
                                         "BELAY_FAILPOINT=wild-pointer-in-worker:250"}});
  jvm.use_command(lab.install("faulty", lab.library_variant("lab")).command);
  jvm.expect_contained_faults();
  jvm.belay({"start", "--lock", "0", "--loop", "1s", "-f", folder + "/%n.collapsed"});
  write_file(folder + "/FULL", "");
  wait_until("the planted fault", [&] {
    jvm.park(300);
    return mentions(jvm.output(), "disabled itself");
  });
  require_at_least("samples_unsaved_total", jvm.metric("samples_unsaved_total"),
                   jvm.metric("samples_recorded_total"));
  require_at_least("samples", jvm.metric("samples_recorded_total"), 100);
}

// More periods than may wait in memory.
void full_for_long(Lab& lab) {
  if (lab.size(0, 1) == 0) skip("only with --full: it takes 40 s");
  Trial trial(lab, {"--loop", "1s"}, "%n.collapsed");
  trial.fill_disk();
  trial.park(37'000);
  trial.free_disk();
  trial.jvm().belay({"stop"});
  const double missing = trial.parks_missing_from(files_in(trial.folder()));
  require_at_least("parks given up", missing, 1);
  require_near("samples_unsaved_total", trial.jvm().metric("samples_unsaved_total"), missing + 5, 5);
  require_mention("status", trial.jvm().belay({"status"}), "Never saved");
}

void tampered(Lab& lab, void (*tamper)(const std::string& file), const std::string& goes_on_in) {
  Trial trial(lab, {}, "app.jfr");
  trial.park(700);
  tamper(trial.path("app.jfr"));
  trial.park(300);
  trial.await_all_in(trial.path(goes_on_in));
  trial.require_told("app.jfr");
  require_mention("status", trial.jvm().belay({"status"}), "something else has");
  trial.park(100);
  trial.jvm().belay({"stop"});
  require_near("parks missing", trial.parks_missing_from({trial.path(goes_on_in)}), 0, 0);
  lab.jfr_summary(trial.path(goes_on_in));
}

// The write makes the file as long as it should be.
void jfr_cut_before_a_write(Lab& lab) {
  Trial trial(lab, {}, "app.jfr");
  trial.park(700);
  write_file(trial.folder() + ".cut", "");
  wait_until("the file to grow", [&] {
    trial.park(100);
    return !exists(trial.folder() + ".cut");
  });
  trial.stop_and_require_all();
  trial.require_told("truncated");
  lab.jfr_summary(trial.path("app.jfr"));
}

void truncate_file(const std::string& file) { write_file(file, ""); }

void replace_file(const std::string& file) {
  write_file(file + ".new", "someone else's");
  std::rename((file + ".new").c_str(), file.c_str());
}

void deleted_just_before_stop(Lab& lab, const std::string& name) {
  Trial trial(lab, {}, name);
  trial.park(500);
  remove_path(trial.path(name));
  trial.stop_and_require_all();
}

const Scenario kDiskTrouble{
    "disk-trouble",
    "An output that fills its disk, or is truncated, deleted or replaced, is written again from memory.",
    {{"full-for-a-moment", full_for_a_moment},
     {"full-after-thinning", [](Lab& lab) { full_after_thinning(lab, false); }},
     {"full-at-the-stop-after-thinning", [](Lab& lab) { full_after_thinning(lab, true); }},
     {"full-across-periods", [](Lab& lab) { full_across_periods(lab, "jfr"); }},
     {"full-across-periods-collapsed", [](Lab& lab) { full_across_periods(lab, "collapsed"); }},
     {"full-for-long", full_for_long},
     {"read-only-folder", read_only_folder},
     {"only-complete-files-push", only_complete_files_push},
     {"wrapping-names", wrapping_names},
     {"blackboxes-of-waiting-files", blackboxes_of_waiting_files},
     {"fault-while-files-wait", fault_while_files_wait},
     {"deleted", [](Lab& lab) { tampered(lab, remove_path, "app.jfr"); }},
     {"truncated", [](Lab& lab) { tampered(lab, truncate_file, "app.jfr"); }},
     {"cut-before-a-write", jfr_cut_before_a_write},
     {"replaced", [](Lab& lab) { tampered(lab, replace_file, "app.1.jfr"); }},
     {"deleted-before-stop", [](Lab& lab) { deleted_just_before_stop(lab, "app.jfr"); }},
     {"deleted-before-stop-collapsed", [](Lab& lab) { deleted_just_before_stop(lab, "app.collapsed"); }}}};

}  // namespace
}  // namespace belay::stress
