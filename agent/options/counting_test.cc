#include "agent/options/counting.h"

#include <gmock/gmock.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include <filesystem>
#include <fstream>

#include "agent/perf/event.h"

namespace belay::options {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Result<Options> started_with(const std::string& text) { return parse(split("start," + text)); }

TEST(Counting, TheIntervalIsACountWithADefaultForEachEvent) {
  for (const auto& [text, interval] :
       std::vector<std::pair<std::string, uint64_t>>{{"event=page-faults", 1},
                                                     {"event=cycles", 1'000'000},
                                                     {"event=cycles,interval=0", 1'000'000},
                                                     {"event=r01a2", 1000},
                                                     {"event=malloc,interval=250", 250},
                                                     {"wall,interval=2m,event=llc-load-misses", 2'000'000},
                                                     {"event=cpu,event=cycles,interval=5ms", 1'000'000},
                                                     {"event=cpu,event=Heap::allocate,counter=2k", 2048}}) {
    const Result<Options> options = started_with(text);
    ASSERT_TRUE(options) << options.error().message;
    EXPECT_EQ(options->interval_of(Metric::kCounter), interval) << text;
  }
}

TEST(Counting, RefusesWhatCannotBeMeant) {
  for (const auto& [text, reason] : std::vector<std::pair<std::string, std::string>>{
           {"counter=5", "needs a perf event"},
           {"event=page-faults,interval=10ms", "count between samples"},
           {"event=cache-mises", "Did you mean 'cache-misses'?"},
           {"event=cycles,event=malloc", "cycles came first"},
           {"event=cycles:u", "no modifier"},
           {"event=context-switches,alluser", "only in the kernel"},
           {"event=mem:0x10/3", "1, 2, 4 or 8"},
           {"event=mem:0x10:q", "r, w, rw or x"},
           {"event=trace:open", "trace:ID"},
           {"event=uprobe:/lib/libc.so", "OFFSET"},
           {"event=uretprobe:/jdk/libjvm.so+0x10", "return addresses"}}) {
    EXPECT_THAT(started_with(text).error().message, HasSubstr(reason)) << text;
  }
}

TEST(Counting, ReadsBreakpoints) {
  const auto parts = [](std::string_view text) {
    const perf::EventName name = *perf::parse_event_name(text);
    return std::tuple(name.subject, name.offset, name.length, name.access);
  };
  EXPECT_EQ(parts("mem:0x1000+8/4:w"), std::tuple("", 0x1008, 4, HW_BREAKPOINT_W));
  EXPECT_EQ(parts("mem:Heap::top"), std::tuple("Heap::top", 0, 1, HW_BREAKPOINT_RW));
  EXPECT_EQ(parts("Heap::allocate+0x10"), std::tuple("Heap::allocate", 16, sizeof(void*), HW_BREAKPOINT_X));
  EXPECT_EQ(parts("read"), std::tuple("read", 0, sizeof(void*), HW_BREAKPOINT_X));
}

TEST(Counting, OnlyAPmusCommasAreJoined) {
  EXPECT_EQ(join_pmu_terms("alloc,cpu/event=1,umask=2/,lock"), "alloc,cpu/event=1:umask=2/,lock");
  EXPECT_EQ(join_pmu_terms("mem:a/4,cpu,file=/x/"), "mem:a/4,cpu,file=/x/");
}

// The files are laid out as the kernel's sysfs-bus-event_source-devices documents them.
class KernelFiles : public testing::Test {
 protected:
  void SetUp() override {
    for (const auto& [path, text] : std::vector<std::pair<std::string, std::string>>{
             {"pmus/cpu/type", "4"},
             {"pmus/cpu/format/event", "config:0-7,32-35"},
             {"pmus/cpu/format/umask", "config:8-15"},
             {"pmus/cpu/format/ldlat", "config1:0-15"},
             {"pmus/cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
             {"pmus/kprobe/type", "8"},
             {"pmus/kprobe/format/retprobe", "config:0"},
             {"tracing/events/syscalls/sys_enter_open/id", "631"}}) {
      std::filesystem::create_directories((root_ / path).parent_path());
      std::ofstream(root_ / path) << text << "\n";
    }
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  Result<perf::Event> event(std::string_view name) const {
    return perf::Event::of(*perf::parse_event_name(name), -1,
                           {root_ / "pmus", {root_ / "none", root_ / "tracing"}});
  }

 private:
  std::filesystem::path root_ = testing::TempDir() + "belay-kernel-" + std::to_string(getpid());
};

TEST_F(KernelFiles, GiveAnEventsNumbers) {
  EXPECT_EQ(event("cpu/mem-loads/")->type, 4);
  EXPECT_THAT(event("cpu/mem-loads:ldlat=30/")->configs, ElementsAre(0x1cd, 30, 0));
  EXPECT_THAT(event("cpu/event=0x2c0:umask/")->configs, ElementsAre(0x2000001c0, 0, 0));
  EXPECT_THAT(event("cpu/config2=7/")->configs, ElementsAre(0, 0, 7));
  EXPECT_EQ(event("syscalls:sys_enter_open")->configs[0], 631);
  EXPECT_EQ(event("kprobe:vfs_read")->configs[0], 0);
  EXPECT_EQ(event("kretprobe:vfs_read")->configs[0], 1);
}

TEST_F(KernelFiles, SayWhatIsMissing) {
  EXPECT_THAT(event("cpu/mem-load/").error().message, HasSubstr("Did you mean 'mem-loads'?"));
  EXPECT_THAT(event("cpu/umask=0x100/").error().message, HasSubstr("does not fit"));
  EXPECT_THAT(event("syscalls:sys_enter_opne").error().message, HasSubstr("Did you mean 'sys_enter_open'?"));
  EXPECT_THAT(event("uprobe:/a+1").error().message, HasSubstr("CONFIG_UPROBE_EVENTS"));
}

}  // namespace
}  // namespace belay::options
