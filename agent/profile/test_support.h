#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/profile/model/profile.h"
#include "agent/profile/writers/jfr/growing_file.h"
#include "agent/profile/writers/output.h"
#include "agent/record/entries.h"
#include "agent/record/frame.h"
#include "agent/record/store.h"

namespace belay::profile::test {

inline constexpr uint64_t kMillisecond = 1'000'000;
inline constexpr uint64_t kStart = 5000 * kMillisecond;
inline constexpr uint64_t kStartWall = 1'700'000'000'000 * kMillisecond;
// Markup, separators, terminal escapes, and characters within and beyond the BMP.
inline constexpr std::string_view kHostile = "</script><b>\"\\;\n\x1b[2J \xc3\xa9\xf0\x9f\x98\x80";

// From Java frames, root first, each written as pkg/Class.method or pkg/Class.method:LINE.
StackId stack_of(Profile& profile, const std::vector<std::string>& frames);
Info example_info();
// One second of every event. CPU is split 60/30/10 among hash, parse and write, in that order of time.
Profile example();
// One sample, with kHostile in every name and text.
Profile hostile_example();

std::string written(const Profile& profile, const OutputSettings& settings);
// Every sample with its names, lines, thread and time, sorted.
std::vector<std::string> listing(const Profile& profile);

class Directory {
 public:
  Directory();
  Directory(const Directory&) = delete;
  ~Directory();

  const std::string& path() const { return path_; }
  // Returns the file's path.
  std::string write(std::string_view name, std::string_view bytes) const;

 private:
  std::string path_;
};
std::string contents_of(const std::string& path);

// Puts names and records into a store, as capture does.
class Recorder {
 public:
  static constexpr record::StoreShape kShape{.ring_count = 2, .ring_bytes = 8192, .dictionary_bytes = 65536};

  // In the first kShape.bytes() at `offset` of a file, or else in private memory.
  explicit Recorder(int descriptor = -1, size_t offset = 0);
  Recorder(const Recorder&) = delete;
  ~Recorder();

  Dictionary::Id entry(std::string_view bytes);
  Dictionary::Id method(std::string_view owner, std::string_view name,
                        const std::vector<record::LineStart>& lines = {});
  static std::string sample(record::SampleRecord fields, const std::vector<record::Frame>& frames);
  static std::string thread(uint32_t os_id, std::string_view name, bool just_started);
  void push(size_t ring, std::string_view record);

  const record::Store& store() const { return store_; }
  const Pin& pin() const { return pin_; }

 private:
  std::span<std::byte> region_;
  record::Store store_;
  std::unique_ptr<Epochs> epochs_ = std::make_unique<Epochs>();
  Pin pin_ = epochs_->owner_pin();
  uint64_t entries_ = 0;
};

// A file at some instant of a JfrStream's writes, and the samples that it must and may hold.
struct Instant {
  std::string bytes;
  uint64_t least;
  uint64_t most;
};
// Every state in which a kill can leave a recording that grows and rotates; the last is the finished file.
// It takes in the `inserted` chunk twice.
std::vector<Instant> every_instant_of_a_stream(const FilePart& inserted = {});

}  // namespace belay::profile::test
