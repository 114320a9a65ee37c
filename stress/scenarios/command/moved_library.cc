#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void start_from(Lab& lab, Jvm& jvm, const std::string& folder) {
  jvm.use_command(lab.install(folder, lab.library()).command);
  jvm.belay({"start", "-e", "alloc", "--alloc", "256k", "--nativemem", "16k", "--nativelock", "0"});
}

void require_allocations(Jvm& jvm) {
  jvm.call("Allocate.split", 200);
  jvm.stop().require_samples("Allocate.split", 50);
}

void stopped_and_running(Lab& lab) {
  Jvm& jvm = lab.launch({.flags = fixed_heap()});
  start_from(lab, jvm, "first");
  require_allocations(jvm);
  remove_path(lab.path("first"));

  start_from(lab, jvm, "second");
  jvm.call("Bits.allocateEverywhere", 2000);
  remove_path(lab.path("second"));

  jvm.use_command(lab.install("third", lab.library()).command);
  require(jvm.profiling(), "a new copy does not see the running session");
  require_mention("a second start", jvm.try_belay({"start", "-e", "alloc"}).err, "already started");
  require_allocations(jvm);
  jvm.dump().require_samples("Bits.allocateEverywhere", 50);
}

// `cp` truncates the file and writes it again, which takes away even the pages that the loader had relocated.
void overwritten(Lab& lab) {
  lab.skip_under_sanitizer("it reads the library's file");
  const std::string content = read_file(lab.library());
  const Distribution installed = lab.install("installed", lab.library());
  Jvm& jvm = lab.launch();
  jvm.use_command(installed.command);
  jvm.call("Locks.background");
  jvm.start_all_events(
      Words{"--trace", "Cpu.burn", "--ttsp", "--nostop", "--proc", "1", "-F", "comptask,vtable"} +
      counter_flags());
  write_file(installed.library, "");
  jvm.call("Cpu.burn", 200);
  write_file(installed.library, content);
  jvm.stop().require_samples("Cpu.burn", 30);
  write_file(installed.library, content);
  jvm.require_cpu_profile();
}

void jcmd(Lab& lab) {
  Jvm& jvm = lab.launch({.flags = fixed_heap()});
  const std::string file = lab.path("alloc.collapsed");
  const auto load = [&](const std::string& folder, const std::string& options) {
    const std::string library = copy_path(lab.library(), lab.path(folder + "/" + file_name(lab.library())));
    require_mention("jcmd's reply", jvm.jcmd({"JVMTI.agent_load", library, text("\"", options, "\"")}),
                    "return code: 0");
    remove_path(lab.path(folder));
  };
  load("first", "start,event=alloc,alloc=256k");
  require(jvm.profiling(), "the command does not see the session that jcmd started");
  jvm.call("Allocate.split", 200);
  load("second", "stop,file=" + file);
  require(!jvm.profiling(), "a second copy did not stop the session");
  Profile(read_file(file)).require_samples("Allocate.split", 50);
}

void class_loaders(Lab& lab) {
  Jvm& jvm = lab.launch({.flags = fixed_heap()});
  Words copies;
  for (const char* folder : {"first/", "second/", "third/"}) {
    copies.push_back(copy_path(lab.library(), lab.path(folder + file_name(lab.library()))));
    jvm.call("Loaders.load", copies.back());
    remove_path(copies.back());
  }
  jvm.call("Loaders.execute", copies[0], "start,event=alloc,alloc=256k");
  require_mention("the second copy's status", jvm.call("Loaders.execute", copies[1], "status"), "is running");
  jvm.call("Loaders.drop", copies[0]);
  jvm.call("Loaders.drop", copies[1]);
  jvm.call("Allocate.split", 200);
  Profile(jvm.call("Loaders.execute", copies[2], "stop,collapsed")).require_samples("Allocate.split", 50);
}

void reloads(Lab& lab) {
  const int count = lab.size(30, 200);
  Jvm& jvm = lab.launch({.flags = fixed_heap()});
  const auto reload = [&](int copy) {
    start_from(lab, jvm, text("copy-", copy));
    jvm.belay({"stop"});
    remove_path(lab.path(text("copy-", copy)));
  };
  reload(0);
  // The pages that a copy has read from its file count too, since they stay for as long as it is loaded.
  const std::string before = read_file(jvm.proc("status"));
  for (int copy = 1; copy <= count; ++copy) reload(copy);
  const std::string after = read_file(jvm.proc("status"));
  const auto kb_each = [&](const char* field) {
    return (number_after(after, field) - number_after(before, field)) / count;
  };
  const double cost = kb_each("VmRSS:");
  lab.note(text(count, " reloads, ", cost, " KB each, of which ", kb_each("RssAnon:"), " anonymous"));
  if (!lab.sanitized()) require_at_most("KB per reload", cost, 256);
  start_from(lab, jvm, "last");
  require_allocations(jvm);
}

void repeated_attach(Lab& lab) {
  const int attaches = lab.size(200, 1000);
  Jvm& jvm = lab.launch({.flags = fixed_heap()});
  const auto attach = [&](int count) {
    for (int i = 0; i < count; i += 2) {
      jvm.belay({"start", "-e", "alloc"});
      jvm.belay({"stop", "-o", "collapsed"});
    }
  };
  jvm.usage();
  attach(20);
  const Usage before = jvm.usage();
  attach(attaches);
  lab.note(text(attaches, " attaches: ", require_flat(before, jvm.usage(), {.memory_kb = 1024})));
}

const Scenario kMovedLibrary{
    "moved-library",
    "Copies of the library that were moved, deleted or overwritten all reach one session, and cost little.",
    {{"command", stopped_and_running, Jdks::kEvery},
     {"overwritten", overwritten},
     {"jcmd", jcmd, Jdks::kEvery, 11},
     {"class-loaders", class_loaders, Jdks::kEvery},
     {"reloads", reloads},
     {"repeated-attach", repeated_attach}}};

}  // namespace
}  // namespace belay::stress
