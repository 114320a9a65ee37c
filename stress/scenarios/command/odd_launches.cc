#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void require_profiles(Jvm& jvm) {
  jvm.require_cpu_profile();
  require(jvm.call("Traps.fault", 5) == "10", "the JVM no longer handles its own faults");
  jvm.belay({"start", "-e", "alloc", "--alloc", "64k"});
  jvm.call("Allocate.split", 200);
  jvm.stop().require_samples("Allocate.split", 20);
}

void preloaded(Lab& lab, const std::string& library) {
  require_profiles(lab.launch({.environment = {"LD_PRELOAD=" + library}}));
}

void copied_loader(Lab& lab) {
  const std::string loader = copy_path(system_loader(), lab.path("runtime/loader"));
  copy_path(find_system_library("libc.so.6"), lab.path("runtime/libc.so.6"));
  require_profiles(lab.launch({.prefix = {loader, "--library-path", lab.path("runtime")}}));
}

void libjsig(Lab& lab) {
  const std::string modular = lab.jdk().home + "/lib/libjsig.so";
  preloaded(lab, exists(modular) ? modular : lab.jdk().home + "/jre/lib/amd64/libjsig.so");
}

Jvm& launch_private_jdk(Lab& lab) {
  const std::string home = lab.path("jdk");
  for (const char* part : {"/bin", "/conf", "/jre", "/lib"}) {
    if (exists(lab.jdk().home + part)) copy_path(lab.jdk().home + part, home + part);
  }
  Jvm& jvm = lab.launch({.java = home + "/bin/java"});
  jvm.call("Cpu.burn", 1);  // Loads the last library that the workloads need.
  return jvm;
}

void jdk_deleted(Lab& lab) {
  Jvm& jvm = launch_private_jdk(lab);
  remove_path(lab.path("jdk"));
  jvm.require_cpu_profile();
}

// Symbols from the new file would be wrong. JDK 8's allocation hook needs them, so there alloc may be
// refused.
void jdk_upgraded(Lab& lab) {
  Jvm& jvm = launch_private_jdk(lab);
  const std::string mapping = line_with(read_file(jvm.proc("maps")), "/libjvm.so");
  const std::string libjvm = mapping.substr(mapping.find('/'));
  require(libjvm.starts_with(lab.path("jdk/")), "the copied launcher loaded ", libjvm);
  copy_path(lab.asset("plugin.so"), libjvm);
  jvm.require_cpu_profile();
  const Outcome started = jvm.try_belay({"start", "-e", "alloc", "--alloc", "64k"});
  if (started.status != 0 && lab.jdk().version == 8) {
    require_mention("the refusal", started.err, "libjvm");
    return;
  }
  jvm.call("Allocate.split", 200);
  jvm.stop().require_samples("Allocate.split", 20);
}

const Scenario kOddLaunches{
    "odd-launches",
    "JVMs that were started through a loader or with preloads, or whose JDK has gone, can be profiled.",
    {{"loader", [](Lab& lab) { require_profiles(lab.launch({.prefix = {system_loader()}})); }, Jdks::kOne,
      11},
     {"copied-loader", copied_loader, Jdks::kOne, 11},
     {"jemalloc", [](Lab& lab) { preloaded(lab, find_system_library("libjemalloc.so.2")); }},
     {"tcmalloc", [](Lab& lab) { preloaded(lab, find_system_library("libtcmalloc.so.4")); }},
     {"libjsig", libjsig, Jdks::kEvery},
     {"jdk-deleted", jdk_deleted},
     {"jdk-upgraded", jdk_upgraded}}};

}  // namespace
}  // namespace belay::stress
