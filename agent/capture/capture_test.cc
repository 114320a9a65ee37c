// Capture in a process with no JVM, where every frame is native. stress/walker has the Java frames.

#include "agent/capture/capture.h"

#include <gtest/gtest.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "agent/native/test_stepping.h"
#include "safety/standalone_fault_handler.h"

namespace belay::capture {
namespace {

using record::Break;
using record::Frame;
using record::FrameKind;
using record::Loss;

constexpr record::StoreShape kShape{.ring_count = 2, .ring_bytes = 8192, .dictionary_bytes = 8192};

struct Recorded {
  record::SampleRecord head;
  record::SampleContext context;
  std::vector<Frame> frames;
};

native::ModuleTable scan_modules() {
  install_standalone_fault_handler();
  return *native::ModuleTable::scan();
}

class CaptureTest : public testing::Test {
 protected:
  CaptureTest() {
    capture.publish(&modules);
    start({});
  }

  void start(Settings settings) {
    generation.emplace(*mapper.map(kShape.bytes()), 0, kShape, *mapper.map(65536), settings);
    capture.publish(&*generation);
  }

  template <typename Change = void (*)(ucontext_t&)>
  [[gnu::noinline]] void sample_here(const Sample& sample, Change change = [](ucontext_t&) {}) {
    ucontext_t context{};
    getcontext(&context);
    change(context);
    capture.from_signal(pin, sample, context);
  }

  template <typename Visit>
  void drain(Visit visit) {
    for (size_t i = 0; i < kShape.ring_count; ++i) {
      const record::Ring ring = generation->store().ring(pin, i);
      ring.consume(pin, ring.read(pin, ring.consumed(pin), visit).position);
    }
  }

  std::vector<Recorded> take() {
    std::vector<Recorded> samples;
    drain([&](std::span<const std::byte> bytes) {
      Recorded& sample = samples.emplace_back();
      std::memcpy(&sample.head, bytes.data(), sizeof sample.head);
      if (sample.head.header.type == record::RecordType::kSampleInContext) {
        std::memcpy(&sample.context, &bytes[sizeof sample.head], sizeof sample.context);
      }
      const auto* end = reinterpret_cast<const Frame*>(bytes.data() + bytes.size());
      sample.frames.assign(end - sample.head.header.item_count, end);
    });
    return samples;
  }

  std::string text(Dictionary::Id id) {
    const Dictionary& names = generation->store().dictionary();
    std::string value(names.value_size(pin, id).value_or(0), '\0');
    EXPECT_TRUE(names.read(pin, id, std::as_writable_bytes(std::span(value))));
    return value;
  }

  uint64_t attempted() { return generation->counters().attempted; }
  uint64_t lost(Loss reason) { return generation->counters().lost[static_cast<size_t>(reason)]; }

  Budget budget{SIZE_MAX / 2};
  Mapper mapper{budget};
  Epochs epochs;
  const Pin pin = epochs.pin();
  hotspot::Layout layout;
  native::ModuleTable modules = scan_modules();
  std::optional<Generation> generation;
  Capture capture{epochs, layout};
};

TEST_F(CaptureTest, RecordsKernelFramesThenNativeOnesToTheRoot) {
  const std::array<uint64_t, 1> kernel = {0xffffffff81000010};
  sample_here({.time = 5, .weight = 7, .count = 3, .kernel_pcs = kernel});
  const Recorded sample = take().at(0);
  EXPECT_EQ(std::tuple(sample.head.time, sample.head.weight, sample.head.count), std::tuple(5, 7, 3));
  EXPECT_EQ(sample.head.thread, gettid());
  EXPECT_EQ(sample.frames.at(0).kernel_pc(), kernel[0]);
  EXPECT_TRUE(text(sample.frames.at(1).id()).ends_with("/capture_test"));
  EXPECT_EQ(sample.frames.back().kind(), FrameKind::kNative);
  EXPECT_EQ(attempted(), 3);
}

// It has no unwind tables on some processors, nor has the PLT on the way to it.
TEST_F(CaptureTest, LeavesTheVdsoFromEveryInstruction) {
  const auto ask_the_time = [] {
    timespec time{};
    timeval day{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    gettimeofday(&day, nullptr);
  };
  ask_the_time();  // So that the calls are bound.
  sample_here({});
  const Frame root = take().at(0).frames.back();
  int in_vdso = 0;
  native::single_step(ask_the_time, [&](ucontext_t& context) {
    // The kernel changes the time more often than we step, and the vDSO would read it again for ever.
    if (in_vdso > 400) return;
    const native::Module& module = *modules.find(machine::pc_of(context));
    in_vdso += module.path == "[vdso]" ? 1 : 0;
    capture.from_signal(pin, {}, context);
    EXPECT_EQ(take().at(0).frames.back(), root)
        << module.path << std::hex << "+" << machine::pc_of(context).value() - module.load_bias;
  });
  if (getauxval(AT_SYSINFO_EHDR) == 0) GTEST_SKIP() << "There is no vDSO, as under qemu-user";
  EXPECT_GT(in_vdso, 20);
}

TEST_F(CaptureTest, MarksAStackThatIsTooDeep) {
  start({.max_depth = 2});
  sample_here({});
  const std::vector<Frame> frames = take().at(0).frames;
  ASSERT_EQ(frames.size(), 3);
  EXPECT_EQ(frames.back(), Frame::broken(Break::kTruncated));
}

TEST_F(CaptureTest, MarksUnknownCodeAndAsksForModules) {
  sample_here({}, [](ucontext_t& context) { context.uc_mcontext = {}; });
  EXPECT_EQ(take().at(0).frames, std::vector{Frame::broken(Break::kUnknownCode)});
  EXPECT_TRUE(capture.take_modules_stale());
  EXPECT_FALSE(capture.take_modules_stale());
}

TEST_F(CaptureTest, KeepsTheClassAndTheContext) {
  const record::SampleContext context{.span_id = 11, .trace_low = 13};
  const std::string_view labels("tenant\0blue\0", 12);
  capture.from_callback(pin, {.class_name = "java/lang/String", .context = &context, .labels = labels});
  const Recorded sample = take().at(0);
  EXPECT_EQ(text(sample.head.class_id), "java/lang/String");
  EXPECT_EQ(std::tuple(sample.context.span_id, sample.context.trace_low), std::tuple(11, 13));
  EXPECT_EQ(text(sample.context.labels_id), labels);
  EXPECT_EQ(sample.frames, std::vector{Frame::broken(Break::kNoSavedFrame)});
}

TEST_F(CaptureTest, CountsWhatFullRingsRefuseAndWakesTheOwner) {
  Bell bell;
  capture.set_bell(bell);
  for (int i = 0; i < 1000; ++i) capture.from_callback(pin, {.count = 2});
  EXPECT_GT(lost(Loss::kRingsFull), 0);
  EXPECT_EQ((2 * take().size()) + lost(Loss::kRingsFull), 2000);
  EXPECT_EQ(attempted(), 2000);
  const timespec at_once{};
  EXPECT_TRUE(bell.wait(&at_once));
  EXPECT_FALSE(bell.wait(&at_once));
}

TEST_F(CaptureTest, AFileThatIsCutShortCostsItsSamplesAndIsNoFault) {
  const int file = memfd_create("store", 0);
  ASSERT_EQ(ftruncate(file, kShape.bytes()), 0);
  generation.emplace(*mapper.map(kShape.bytes(), file), 0, kShape, *mapper.map(65536), Settings{});
  ASSERT_EQ(ftruncate(file, 0), 0);
  close(file);
  capture.name_thread(9, 4, "first to notice", true);
  sample_here({.count = 3});
  capture.lose(Loss::kSignalUnanswered, 2);
  EXPECT_EQ(std::tuple(attempted(), lost(Loss::kBlackboxCut), capture.faults()), std::tuple(5, 3, 0));
}

TEST_F(CaptureTest, AFaultCostsOneSampleAndTripsTheBreaker) {
  sample_here({.kernel_pcs = {reinterpret_cast<const uint64_t*>(4096), 1}});
  sample_here({.count = 4});
  EXPECT_EQ(lost(Loss::kContainedFault), 1);
  EXPECT_EQ(lost(Loss::kBreakerTripped), 4);
  EXPECT_EQ(capture.faults(), 1);
  EXPECT_TRUE(take().empty());
}

TEST_F(CaptureTest, CountsSamplesThatFoundNoPin) {
  {
    std::vector<std::unique_ptr<Pin>> all;
    do {
      all.emplace_back(new Pin(epochs.pin()));
    } while (all.size() < 4 * Epochs::kSlots);
    capture.from_callback(*all.back(), {.count = 2});
  }
  capture.from_callback(pin, {});
  EXPECT_EQ(lost(Loss::kTooManyThreads), 2);
  EXPECT_EQ(attempted(), 3);
}

TEST_F(CaptureTest, CutsALongThreadNameBetweenCharacters) {
  capture.name_thread(9, 4, std::string(511, 'a') + "é", true);
  std::string name;
  drain([&](std::span<const std::byte> bytes) {
    const auto* head = reinterpret_cast<const record::ThreadRecord*>(bytes.data());
    name.assign(reinterpret_cast<const char*>(head + 1), head->header.item_count);
  });
  EXPECT_EQ(name, std::string(511, 'a'));
}

TEST_F(CaptureTest, ACallIsNeverReadHalfWritten) {
  constexpr Address kPc(0x1234);
  const CallCache& calls = generation->calls();
  std::atomic<int> torn = 0;
  const auto race = [&](int32_t id) {
    const std::vector<Frame> own(id, Frame(FrameKind::kC2, id, 0));
    for (int round = 0; round < 20000; ++round) {
      calls.put(pin, kPc, {.compile_id = id, .frame_bytes = 16}, own);
      hotspot::CallSite call{};
      std::array<Frame, CallCache::kMostFrames> room{};
      const size_t count = calls.find(pin, kPc, call, room.data());
      const auto matching = std::ranges::count(std::span(room).first(count), call.compile_id, &Frame::id);
      if (count != 0 && matching != call.compile_id) ++torn;
    }
  };
  std::thread other(race, 12);
  race(3);
  other.join();
  EXPECT_EQ(torn, 0);

  hotspot::CallSite call{};
  std::array<Frame, CallCache::kMostFrames> room{};
  EXPECT_NE(calls.find(pin, kPc, call, room.data()), 0);
  EXPECT_EQ(calls.find(pin, kPc + 1, call, room.data()), 0);
}

}  // namespace
}  // namespace belay::capture
