#include "agent/profile/test_support.h"

#include <fcntl.h>
#include <ftw.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/formatted.h"
#include "agent/profile/views/spelling.h"
#include "agent/profile/writers/jfr/stream.h"

namespace belay::profile::test {
namespace {

using record::Event;
using namespace std::string_view_literals;

std::string padded(std::string record) {
  record.resize((record.size() + 7) / 8 * 8);
  const auto size = static_cast<uint32_t>(record.size());
  std::memcpy(record.data(), &size, sizeof size);
  return record;
}

std::span<std::byte> map_region(int descriptor, size_t offset) {
  const size_t size = Recorder::kShape.bytes();
  const int flags = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  const size_t slack = offset % getpagesize();
  void* mapped = mmap(nullptr, slack + size, PROT_READ | PROT_WRITE, flags, descriptor,
                      static_cast<off_t>(offset - slack));
  return {static_cast<std::byte*>(mapped) + slack, size};
}

}  // namespace

StackId stack_of(Profile& profile, const std::vector<std::string>& frames) {
  StackId stack = 0;
  for (const std::string& text : frames) {
    const size_t dot = text.rfind('.');
    const size_t colon = text.find(':');
    const Function function{.owner = profile.intern(text.substr(0, dot)),
                            .name = profile.intern(text.substr(dot + 1, colon - dot - 1)),
                            .signature = profile.intern("(Ljava/lang/String;)V"),
                            .source = profile.intern("App.java")};
    const auto line =
        static_cast<uint32_t>(colon == std::string::npos ? 0 : std::stoul(text.substr(colon + 1)));
    const Frame frame{.function = profile.intern(function), .line = line, .type = FrameType::kCompiled};
    stack = profile.intern(StackNode{stack, profile.intern(frame)});
  }
  return stack;
}

Info example_info() {
  return {.start_wall_ns = kStartWall,
          .start_monotonic_ns = kStart,
          .duration_ns = 1000 * kMillisecond,
          .pid = 42,
          .jvm = "TestVM 17",
          .service = "shop",
          .profiler = "Belay test",
          .events = {{Metric::kCpu, "ctimer", 10 * kMillisecond, "perf_event_open was refused"},
                     {Metric::kWall, "signal", 50 * kMillisecond},
                     {Metric::kAlloc, "jvmti", 1024},
                     {Metric::kLive, "jvmti", 1024},
                     {Metric::kLock, "jvmti", 10'000}}};
}

Profile example() {
  Profile profile;
  profile.info() = example_info();
  const ThreadId main = profile.name_thread(100, 1, "main", true);
  const ThreadId worker = profile.name_thread(101, 2, "worker", true);
  const auto add = [&](Sample sample, uint64_t at_ms, const std::vector<std::string>& frames,
                       std::string_view type = "") {
    sample.time = kStart + (at_ms * kMillisecond);
    sample.stack = stack_of(profile, frames);
    sample.class_name = profile.intern(type);
    profile.add(sample);
  };
  for (uint64_t i = 0; i < 100; ++i) {
    Sample tick{.thread = i < 90 ? main : worker, .weight = 10 * kMillisecond};
    if (i < 20) tick.labels = profile.intern("route\0/cart\0tier\0\0"sv);
    if (i >= 15 && i < 25) tick.trace = {0x6162636465666768, 2, 3, UINT64_MAX, 5};
    const char* leaf = "a/Io.write:70";
    if (i < 90) leaf = "a/App.parse:30";
    if (i < 60) leaf = i < 45 ? "a/App.hash:21" : "a/App.hash:22";
    add(tick, (10 * i) + 2, {"a/App.main:5", leaf});
  }
  add({.event = Event::kWall,
       .state = record::ThreadState::kSleeping,
       .thread = worker,
       .count = 20,
       .weight = 1000 * kMillisecond},
      1, {"a/App.main:6", "java/lang/Thread.sleep"});
  add({.event = Event::kAlloc, .thread = main, .weight = 3072, .detail = 64}, 2,
      {"a/App.main:5", "a/App.parse:31"}, "[B");
  add({.event = Event::kAlloc, .thread = main, .weight = 1024, .detail = 24}, 3, {"a/App.main:7"},
      "java/lang/String");
  add({.event = Event::kLive, .thread = main, .weight = 1 << 20, .detail = 1 << 20}, 4, {"a/App.main:7"},
      "[[Ljava/lang/Object;");
  add({.event = Event::kMonitor, .thread = worker, .weight = 5 * kMillisecond}, 5, {"a/App.main:8"},
      "java/lang/Object");
  add({.event = Event::kPark, .thread = worker, .weight = 15 * kMillisecond}, 6,
      {"a/App.main:5", "a/Io.write:71", "java/util/concurrent/locks/LockSupport.park"}, "a/Lock");
  profile.quality().lose(record::Loss::kRingsFull, 3);
  profile.quality().attempted = profile.quality().recorded + 3;
  return profile;
}

Profile hostile_example() {
  Profile profile;
  const std::string text(kHostile);
  profile.info() = {.start_wall_ns = kStartWall,
                    .start_monotonic_ns = kStart,
                    .jvm = text,
                    .service = text,
                    .profiler = text,
                    .events = {{Metric::kAlloc, text, 1, text}}};
  profile.quality().note(text);
  profile.add({.event = Event::kAlloc,
               .stack = stack_of(profile, {text + "." + text}),
               .thread = profile.name_thread(1, 1, text, true),
               .class_name = profile.intern(text),
               .time = kStart,
               .weight = 8,
               .labels = profile.intern(text + '\0' + text + '\0')});
  return profile;
}

std::string written(const Profile& profile, const OutputSettings& settings) {
  StringSink sink;
  const Result<Notes> notes = write_profile(profile, settings, sink);
  EXPECT_TRUE(notes) << notes.error().message;
  return sink.take();
}

std::vector<std::string> listing(const Profile& profile) {
  const OutputSettings settings{
      .format = Format::kCollapsed, .sig = true, .ann = true, .lib = true, .lines = true};
  const Spelling spelling(profile, settings);
  std::vector<std::string> lines;
  for (const Metric metric : profile.metrics()) {
    profile.for_each_sample(metric, [&](const Sample& sample) {
      std::string line =
          formatted("{} {}", spelling.of_thread(sample.thread), profile.strings()[sample.class_name]);
      for (const uint64_t number :
           {static_cast<uint64_t>(sample.event), static_cast<uint64_t>(sample.state),
            profile.info().wall_time_of(sample), sample.count, sample.weight, sample.detail}) {
        line += " " + std::to_string(number);
      }
      for (const auto& [name, id] : kTraceFields) line += " " + std::to_string(sample.trace.*id);
      line += formatted(" {} {}", sample.strand, profile.strings()[sample.labels]);
      for_each_shown_frame(profile, sample.stack,
                           [&](FrameId frame) { line += " " + spelling.of_frame(frame); });
      lines.push_back(line);
    });
  }
  std::ranges::sort(lines);
  return lines;
}

Directory::Directory() : path_(testing::TempDir() + "belay-profile-XXXXXX") {
  EXPECT_NE(mkdtemp(path_.data()), nullptr);
}

Directory::~Directory() {
  nftw(
      path_.c_str(), [](const char* path, const struct stat*, int, FTW*) { return remove(path); }, 16,
      FTW_DEPTH | FTW_PHYS);
}

std::string Directory::write(std::string_view name, std::string_view bytes) const {
  std::string path = formatted("{}/{}", path_, name);
  unlink(path.c_str());
  EXPECT_TRUE(write_at(Descriptor(creat(path.c_str(), S_IRWXU)).get(), 0, bytes));
  return path;
}

std::string contents_of(const std::string& path) {
  const Descriptor file(path, O_RDONLY);
  return std::string(StreamReader(file).peek(SIZE_MAX));
}

Recorder::Recorder(int descriptor, size_t offset)
    : region_(map_region(descriptor, offset)), store_(kShape, region_) {}
Recorder::~Recorder() {
  const uintptr_t slack = reinterpret_cast<uintptr_t>(region_.data()) % getpagesize();
  munmap(region_.data() - slack, slack + region_.size());
}

Dictionary::Id Recorder::entry(std::string_view bytes) {
  return *store_.dictionary().intern(pin_, {++entries_, 0, 0}, std::as_bytes(std::span(bytes)));
}

Dictionary::Id Recorder::method(std::string_view owner, std::string_view name,
                                const std::vector<record::LineStart>& lines) {
  const record::MethodEntry head{.class_size = static_cast<uint16_t>(owner.size()),
                                 .name_size = static_cast<uint16_t>(name.size()),
                                 .signature_size = 3,
                                 .line_count = static_cast<uint16_t>(lines.size())};
  std::string bytes(bytes_of(head));
  for (const record::LineStart& line : lines) bytes += bytes_of(line);
  return entry(formatted("{}{}{}()V", bytes, owner, name));
}

std::string Recorder::sample(record::SampleRecord fields, const std::vector<record::Frame>& frames) {
  fields.header = {.type = record::RecordType::kSample, .item_count = static_cast<uint16_t>(frames.size())};
  std::string bytes(bytes_of(fields));
  for (const record::Frame& frame : frames) bytes += bytes_of(frame);
  return padded(bytes);
}

std::string Recorder::thread(uint32_t os_id, std::string_view name, bool just_started) {
  const record::ThreadRecord fields{
      .header = {.type = record::RecordType::kThread, .item_count = static_cast<uint16_t>(name.size())},
      .thread = os_id,
      .just_started = just_started ? 1U : 0U};
  return padded(formatted("{}{}", bytes_of(fields), name));
}

void Recorder::push(size_t ring, std::string_view record) {
  const record::Ring to = store_.ring(pin_, ring);
  std::byte* room = to.try_claim(pin_, record.size());
  ASSERT_NE(room, nullptr);
  std::memcpy(room, record.data(), record.size());
  to.commit(pin_, record.size());
  to.release(pin_);
}

std::vector<Instant> every_instant_of_a_stream(const FilePart& inserted) {
  constexpr size_t kPage = 4096;
  Profile profile;
  profile.info() = example_info();
  JfrStream stream(
      profile,
      {.chunk_bytes = 20'000, .chunk_ns = 3000 * kMillisecond, .beside_jdk = inserted.file != nullptr});
  std::vector<Instant> instants;
  std::string file;
  uint64_t flushed = 0;
  const auto apply = [&](const std::vector<FileWrite>& writes) {
    for (const auto& [offset, once, times, copied] : writes) {
      std::string bytes = copied.file != nullptr ? copied.file->read_at(copied.offset, copied.size) : "";
      for (uint64_t i = 0; i < times; ++i) bytes += once;
      if (bytes.empty()) file.resize(offset);
      size_t done = 0;
      do {
        const size_t part = std::min(bytes.size() - done, kPage - ((offset + done) % kPage));
        file.resize(std::max<size_t>(file.size(), offset + done + part));
        file.replace(offset + done, part, bytes, done, part);
        done += part;
        instants.push_back({file, flushed, profile.quality().recorded});
      } while (done < bytes.size());
    }
    instants.back().least = flushed = profile.quality().recorded;
  };
  apply(stream.flush(kStart));
  constexpr uint64_t kRounds = 16;
  for (uint64_t round = 1; round <= kRounds; ++round) {
    const uint64_t now = kStart + (round * 400 * kMillisecond);
    const ThreadId thread = profile.name_thread(7, 1, "thread " + std::to_string(round / 2), false);
    for (uint64_t i = 0; i < (round * round * 7) % 190; ++i) {
      const Sample sample{
          .stack = stack_of(profile, {"a/App.main", "a/App.method" + std::to_string(round * i)}),
          .thread = thread,
          .time = now - i,
          .weight = 10 * kMillisecond};
      profile.add(sample);
      stream.add(sample);
    }
    if (inserted.file != nullptr && round % 8 == 0) stream.insert(inserted, now - kMillisecond);
    apply(round < kRounds ? stream.flush(now) : stream.finish(now));
  }
  return instants;
}

}  // namespace belay::profile::test
