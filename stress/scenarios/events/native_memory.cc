#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr double kNativeMegabyte = 1 << 20;

Jvm& launch_native_work(Lab& lab, const Words& environment = {}) {
  lab.only_for_belay();
  lab.skip_under_sanitizer("the allocator is the sanitizer's");
  Jvm& jvm = lab.launch({.environment = environment, .prepare = drop_privileges, .default_heap = true});
  jvm.call("NativeMemory.prepare");
  return jvm;
}

// The JVM's own allocations can have the same Java frames, as when it links a method or grows its heap.
double megabytes_under(const Profile& profile, std::string_view method, std::string_view native) {
  return profile.under(method).count(native) / kNativeMegabyte;
}

struct NativeViews {
  Profile allocated;
  Profile unfreed;

  void require(std::string_view method, std::string_view native, double all, double left,
               double share = 0) const {
    require_near(text("megabytes allocated in ", method), megabytes_under(allocated, method, native), all,
                 all * share);
    require_near(text("megabytes unfreed in ", method), megabytes_under(unfreed, method, native), left,
                 share == 0 ? 0 : std::max(left * share, 1.0));
  }
};

NativeViews views_of(Lab& lab, const std::string& action, const std::string& path) {
  const auto read = [&](const Words& view) {
    return Profile(lab.belay(Words{action, "--total", "-o", "collapsed", path} + view));
  };
  return {read({"-e", "nativemem"}), read({"--leak"})};
}

// Blocks of a megabyte are all sampled, at their own size.
void require_known_bytes(Lab& lab, const Words& environment) {
  Jvm& jvm = launch_native_work(lab, environment);
  const std::string copy = copy_path(lab.asset("native_memory.so"), lab.path("copy.so"));
  const std::string file = lab.path("native.jfr");
  jvm.belay({"start", "-e", "nativemem", "-f", file});
  jvm.call("NativeMemory.keepEachWay", 2);
  jvm.call("NativeMemory.dropEachWay", 3);
  jvm.call("NativeMemory.keepBuffers", 30);
  jvm.call("NativeMemory.dropBuffers", 40);
  jvm.call("NativeMemory.map");
  for (int load = 0; load < 3; ++load) jvm.call("NativeMemory.runCopy", copy);
  jvm.call("NativeMemory.keepSmall", 8000, 64 << 10);
  jvm.call("NativeMemory.dropSmall", 500 << 10, 1 << 10);
  const NativeViews running{jvm.dump({"-e", "nativemem", "--total"}), jvm.dump({"--leak", "--total"})};
  jvm.stop();

  for (const NativeViews& views : {running, views_of(lab, "convert", file)}) {
    views.require("keepEachWay", "Java_NativeMemory_allocate", 16, 16);
    views.require("dropEachWay", "Java_NativeMemory_allocate", 24, 0);
    views.require("keepBuffers", "Unsafe.allocateMemory", 30, 30, 0.05);
    views.require("NativeMemory.map", "Java_NativeMemory_map", 180, 112);
    views.require("runCopy", "keep_one_of_two", 6, 3);
    views.require("keepSmall", "Java_NativeMemory_allocateMany", 500, 500, 0.05);
    views.require("dropSmall", "Java_NativeMemory_allocateMany", 500, 0, 0.05);
    views.require("dropBuffers", "Unsafe.allocateMemory", 40, 0, 0.05);
  }
  lab.note(text(running.unfreed.count("keepSmall") / kNativeMegabyte, " of 500 MB unfreed"));
}

void odd_places(Lab& lab) {
  Jvm& jvm = launch_native_work(lab);
  jvm.belay({"start", "--leak", "--blackbox", make_directory(lab.path("boxes"))});
  require(jvm.call("NativeMemory.allocateInOddPlaces") == "true", "errno changed, or the child failed");
  const Profile unfreed = jvm.stop({"--total"});
  require_near("megabytes of a signal handler", megabytes_under(unfreed, "NativeMemory.", "leak_in_handler"),
               1, 0);
  require_near("those with the function that the signal interrupted",
               megabytes_under(unfreed, "Java_NativeMemory_allocateInOddPlaces", "leak_in_handler"), 1, 0);
  require_near("megabytes of a thread's end", unfreed.count("leak_at_thread_end") / kNativeMegabyte, 1, 0);
  // The child shares the blackbox's rings.
  double megabytes = 0;
  const Profile all = jvm.dump({"-e", "nativemem", "--total"});
  for (const Stack& stack : all.stacks()) {
    if (join(stack.frames, ";").ends_with("_allocateInOddPlaces;malloc"))
      megabytes += stack.count / kNativeMegabyte;
  }
  require_near("megabytes of the parent", megabytes, 1, 0);

  jvm.belay({"start", "-e", "nativemem", "--nofree"});
  jvm.call("NativeMemory.keepEachWay", 1);
  require_near("megabytes with nofree", megabytes_under(jvm.stop({"--total"}), "keepEachWay", "Java_"), 8, 0);
  require_mention("the leak view", jvm.try_belay({"dump", "--leak"}).err, "no leak event");
}

// As when a container runs out of memory.
void killed_with_leak(Lab& lab) {
  Jvm& jvm = launch_native_work(lab);
  const std::string folder = make_directory(lab.path("files"));
  const std::string boxes = make_directory(lab.path("boxes"));
  jvm.belay({"start", "-e", "nativemem", "--blackbox", boxes, "-f", folder + "/native.jfr"});
  jvm.call("NativeMemory.keepEachWay", 4);
  jvm.call("NativeMemory.dropEachWay", 2);
  const auto is_saved = [&](const std::string& action, const std::string& path) {
    const Profile unfreed(lab.run({lab.command(), action, "--leak", "--total", "-o", "collapsed", path}).out);
    return unfreed.count("keepEachWay") >= 31 * kNativeMegabyte && unfreed.count("dropEachWay") == 0;
  };
  wait_until("an outline of the leak",
             [&] { return is_saved("convert", folder) && is_saved("recover", boxes); });
  jvm.kill();
  for (const auto& [action, path] : {std::pair("convert", folder), {"recover", boxes}}) {
    views_of(lab, action, path).require("keepEachWay", "Java_NativeMemory_allocate", 32, 32, 0.05);
    require_mention("the post-mortem", line_with(lab.belay({action, path}), "  unfreed "),
                    "NativeMemory.allocate");
  }
}

const Scenario kNativeMemory{
    "native-memory",
    "Native bytes, allocated and unfreed, read within 5% for each allocator, for mappings and for late "
    "libraries.",
    {{"default-malloc", [](Lab& lab) { require_known_bytes(lab, {}); }, Jdks::kEvery},
     {"jemalloc",
      [](Lab& lab) { require_known_bytes(lab, {"LD_PRELOAD=" + find_system_library("libjemalloc.so.2")}); }},
     {"tcmalloc",
      [](Lab& lab) { require_known_bytes(lab, {"LD_PRELOAD=" + find_system_library("libtcmalloc.so.4")}); }},
     {"odd-places", odd_places},
     {"killed", killed_with_leak}}};

}  // namespace
}  // namespace belay::stress
