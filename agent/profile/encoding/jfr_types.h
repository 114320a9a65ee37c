#pragma once

// The JFR file format, and the types that Belay's recordings declare.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "agent/profile/model/model.h"

namespace belay::profile::jfr {

inline constexpr std::string_view kMagic{"FLR\0", 4};
inline constexpr size_t kHeaderBytes = 68;
inline constexpr uint64_t kTicksPerSecond = 1'000'000'000;

// A native function is a method of a class named after its library, with one of these descriptors.
inline constexpr std::string_view kNativeDescriptor = "()L;";
inline constexpr std::string_view kKernelDescriptor = "(Lk;)L;";

// By FrameType.
inline constexpr std::array<std::string_view, 7> kFrameTypeNames = {
    "Interpreted", "JIT compiled", "Inlined", "Native", "C++", "Kernel", "C1 compiled"};

// A setting of allocation events. If it is false, "JIT compiled" stands for any Java frame but the top one.
inline constexpr std::string_view kCallerTypesSetting = "callerTypes";
inline constexpr std::string_view kMakeupSetting = "mergedFrom";  // See Info::makeup.
// Events with the same time are an outline of the live objects. Only a recording that was never closed needs
// it.
inline constexpr std::string_view kLiveOutlineType = "belay.LiveOutline";
inline constexpr std::string_view kLeakOutlineType = "belay.LeakOutline";  // The same, of native memory.
inline constexpr std::string_view kFreeType = "profiler.Free";
// It gives the count, the weight and the detail of the next sample, whose event is then written only once.
inline constexpr std::string_view kSeveralType = "belay.Several";
// A type that only the empty chunks of a growing file declare.
inline constexpr std::string_view kSpareRoomType = "belay.SpareRoom";

// The JVM's pauses, safepoints and heap use. Those of Belay's own can stand for several.
inline constexpr std::string_view kGcPauseType = "jdk.GCPhasePause";
inline constexpr std::string_view kHeapSummaryType = "jdk.GCHeapSummary";
inline constexpr std::string_view kGcPausesType = "belay.GCPauses";
inline constexpr std::string_view kSafepointsType = "belay.Safepoints";
inline constexpr std::string_view kHeapUseType = "belay.HeapUse";
inline constexpr std::array<std::string_view, 2> kGcWhenNames = {"Before GC", "After GC"};

// A setting of chunks that the JDK's own are put between.
inline constexpr std::string_view kBesideJdkSetting = "jfrsync";
// In those it is added to the ids of event types. `jfr summary` and `jfr view` take an id for the same type
// in all of a file's chunks.
inline constexpr uint64_t kIdsBesideJdk = 2'000'000;

enum class StringEncoding : uint8_t { kNull, kEmpty, kPooled, kUtf8, kUtf16, kLatin1 };

// The format fixes the first two. Each chunk's metadata gives the meaning of the rest.
enum class TypeId : uint8_t {
  kMetadata,
  kCheckpoint,
  kBoolean = 4,
  kFloat,
  kShort,
  kInt,
  kLong,
  kString = 20,
  kClass,
  kThread,
  kClassLoader,
  kFrameType,
  kThreadState,
  kStackTrace,
  kStackFrame,
  kMethod,
  kPackage,
  kSymbol,
  kGcWhen = 40,
  kVirtualSpace,
  kTitle = 50,
  kContentType,
  kTimestamp,
  kTimespan,
  kDataAmount,
  kSpareRoom,
  kGcPause = 60,
  kHeapSummary,
  kGcPauses,
  kSafepoints,
  kHeapUse,
  kFree = 80,
  kLeakOutline,
  kSeveral = 97,
  kLiveOutline,
  kAllocationSum,
  kActiveSetting = 106,
  kRecording,
  kEngine,
  kQuality,
  kNote,
  kContext,
  kLabel,
};

// Those of samples are on both sides of the events above, and must fit in one byte of a varint.
constexpr TypeId type_of(record::Event event) {
  return static_cast<TypeId>(static_cast<int>(event) + (event <= record::Event::kPark ? 100 : 107));
}
static_assert(type_of(kEveryEvent.back()) < TypeId{128});

// Only some events can say how many samples they stand for.
constexpr uint64_t samples_per_event(record::Event event) {
  return traits_of(event).jfr_field(JfrField::Holds::kCount).empty() ? 1 : INT32_MAX;
}

struct ChunkHeader {
  uint64_t size = 0;
  uint64_t last_checkpoint = 0;  // Offsets are from the chunk's start.
  uint64_t metadata = kHeaderBytes;
  uint64_t start_wall_ns = 0;
  uint64_t duration_ns = 0;
  uint64_t start_ticks = 0;
  uint64_t ticks_per_second = kTicksPerSecond;

  std::string bytes() const;
};

void put_string(std::string& out, std::string_view text);
// The size and the type, which come before an event's fields.
std::string event_head(TypeId type, uint64_t field_bytes, uint64_t first_id = 0);
void put_event(std::string& out, TypeId type, std::string_view fields);

// Readers reuse the constants of the chunk before if its metadata has the same id, so each gets its own.
// `context_fields` adds Grafana's five fields to samples.
std::string metadata_event(uint64_t id, bool context_fields, bool beside_jdk = false);
// For a chunk that has no events yet.
std::string opening_metadata_event(uint64_t id);
std::string empty_metadata_event();

}  // namespace belay::profile::jfr
