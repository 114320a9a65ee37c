#include "agent/profile/encoding/jfr_types.h"

#include <utility>
#include <vector>

#include "agent/plumbing/varint.h"
#include "agent/profile/model/interner.h"
#include "agent/schema/process_fields.h"

namespace belay::profile::jfr {
namespace {

using enum TypeId;

enum class Form : uint8_t {
  kPlain,
  kPooled,
  kArray,
  kInstant,
  kTicks,
  kBytes,
  kJdkAddress,
  kEpochMillis,
  kJdkDeadline
};

constexpr TypeId kJdkAddressType{59};

struct Field {
  std::string_view name;
  TypeId type;
  Form form = Form::kPlain;
};

std::string id_text(TypeId type, uint64_t first_id = 0) {
  return std::to_string(first_id + static_cast<uint64_t>(type));
}

// Writes the metadata's tree of elements, each after its parent.
class MetadataWriter {
 public:
  using Attributes = std::vector<std::pair<std::string_view, std::string>>;

  explicit MetadataWriter(uint64_t first_event_id = 0) : first_event_id_(first_event_id) {}

  bool beside_jdk() const { return first_event_id_ != 0; }

  void value(TypeId id, std::string_view name, std::initializer_list<Field> fields = {}) {
    declare(id, name, {}, fields);
  }
  // Tools show it as its only field.
  void wrapper(TypeId id, std::string_view name, std::string_view field) {
    declare(id, name, {{"simpleType", "true"}}, {{field, kString}});
  }
  void annotation(TypeId id, std::string_view name, const std::vector<Field>& fields, bool is_unit) {
    declare(id, name, {{"superType", "java.lang.annotation.Annotation"}}, fields, is_unit ? 1 : 0);
    if (is_unit) element("annotation", {{"class", id_text(kContentType)}}, 0);
  }
  // Those that are only for Belay have no title.
  void event(TypeId id, std::string_view name, std::string_view title, std::vector<Field> fields) {
    fields.insert(fields.begin(), {"startTime", kLong, Form::kInstant});
    // Mission Control renames the JDK's type unless each field's unit is the same as in ours.
    for (Field& field : fields) {
      if (beside_jdk() && field.name == "address") field.form = Form::kJdkAddress;
      if (beside_jdk() && field.name == "until") field.form = Form::kJdkDeadline;
    }
    declare(id, name, {{"superType", "jdk.jfr.Event"}}, fields, title.empty() ? 0 : 1, first_event_id_);
    if (!title.empty()) annotate(kTitle, title);
  }

  std::string finish(uint64_t id) {
    const std::string classes = std::exchange(tree_, {});
    element("root", {}, 2);
    element("metadata", {}, class_count_);
    tree_ += classes;
    element("region", {{"locale", "en_US"}, {"gmtOffset", "0"}}, 0);
    std::string fields(2, '\0');  // Start and duration.
    put_varint(fields, id);
    put_varint(fields, strings_.size());
    for (uint32_t i = 0; i < strings_.size(); ++i) put_string(fields, strings_[i]);
    std::string bytes;
    put_event(bytes, kMetadata, fields + tree_);
    return bytes;
  }

 private:
  void element(std::string_view name, const Attributes& attributes, size_t children) {
    put_varint(tree_, strings_.intern(name));
    put_varint(tree_, attributes.size());
    for (const auto& [key, text] : attributes) {
      put_varint(tree_, strings_.intern(key));
      put_varint(tree_, strings_.intern(text));
    }
    put_varint(tree_, children);
  }

  void annotate(TypeId annotation, std::string_view text) {
    element("annotation", {{"class", id_text(annotation)}, {"value", std::string(text)}}, 0);
  }

  void declare(TypeId id, std::string_view name, Attributes attributes, const std::vector<Field>& fields,
               size_t annotations = 0, uint64_t first_id = 0) {
    ++class_count_;
    attributes.insert(attributes.end(), {{"id", id_text(id, first_id)}, {"name", std::string(name)}});
    element("class", attributes, fields.size() + annotations);
    for (const Field& field : fields) {
      Attributes of_field = {{"name", std::string(field.name)}, {"class", id_text(field.type)}};
      if (field.form == Form::kPooled) of_field.emplace_back("constantPool", "true");
      if (field.form == Form::kArray) of_field.emplace_back("dimension", "1");
      element("field", of_field, field.form >= Form::kInstant ? 1 : 0);
      if (field.form == Form::kInstant) annotate(kTimestamp, "TICKS");
      if (field.form == Form::kTicks) annotate(kTimespan, "TICKS");
      if (field.form == Form::kBytes) annotate(kDataAmount, "BYTES");
      if (field.form == Form::kJdkDeadline) annotate(kTimestamp, "MILLISECONDS_SINCE_EPOCH");
      if (field.form == Form::kJdkAddress) element("annotation", {{"class", id_text(kJdkAddressType)}}, 0);
      if (field.form == Form::kEpochMillis) annotate(kTimestamp, "MILLISECONDS_SINCE_EPOCH");
    }
  }

  uint64_t first_event_id_;
  StringTable strings_;
  std::string tree_;
  size_t class_count_ = 0;
};

constexpr Field pooled(std::string_view name, TypeId type) { return {name, type, Form::kPooled}; }

void declare_values(MetadataWriter& out) {
  out.value(kBoolean, "boolean");
  out.value(kFloat, "float");
  out.value(kShort, "short");
  out.value(kInt, "int");
  out.value(kLong, "long");
  out.value(kString, "java.lang.String");
  out.value(kClass, "java.lang.Class",
            {pooled("classLoader", kClassLoader),
             pooled("name", kSymbol),
             pooled("package", kPackage),
             {"modifiers", kInt}});
  out.value(kThread, "java.lang.Thread",
            {{"osName", kString}, {"osThreadId", kLong}, {"javaName", kString}, {"javaThreadId", kLong}});
  out.value(kClassLoader, "jdk.types.ClassLoader", {pooled("type", kClass), pooled("name", kSymbol)});
  out.value(kStackTrace, "jdk.types.StackTrace",
            {{"truncated", kBoolean}, {"frames", kStackFrame, Form::kArray}});
  out.value(
      kStackFrame, "jdk.types.StackFrame",
      {pooled("method", kMethod), {"lineNumber", kInt}, {"bytecodeIndex", kInt}, pooled("type", kFrameType)});
  out.value(kMethod, "jdk.types.Method",
            {pooled("type", kClass),
             pooled("name", kSymbol),
             pooled("descriptor", kSymbol),
             {"modifiers", kInt},
             {"hidden", kBoolean}});
  out.value(kPackage, "jdk.types.Package", {pooled("name", kSymbol)});
  out.wrapper(kFrameType, "jdk.types.FrameType", "description");
  out.wrapper(kThreadState, "jdk.types.ThreadState", "name");
  out.wrapper(kSymbol, "jdk.types.Symbol", "string");
  out.annotation(kContentType, "jdk.jfr.ContentType", {}, false);
  out.annotation(kTitle, "jdk.jfr.Label", {{"value", kString}}, false);
  out.annotation(kTimestamp, "jdk.jfr.Timestamp", {{"value", kString}}, true);
  out.annotation(kTimespan, "jdk.jfr.Timespan", {{"value", kString}}, true);
  out.annotation(kDataAmount, "jdk.jfr.DataAmount", {{"value", kString}}, true);
  if (out.beside_jdk()) out.annotation(kJdkAddressType, "jdk.jfr.MemoryAddress", {}, true);
}

Field declared(const JfrField& field, std::string_view unit) {
  using Holds = JfrField::Holds;
  const auto [holds, name] = field;
  if (holds == Holds::kThread || holds == Holds::kNoThread) return pooled(name, kThread);
  if (holds == Holds::kState || holds == Holds::kNoState) return pooled(name, kThreadState);
  if (holds == Holds::kStack) return pooled(name, kStackTrace);
  if (holds == Holds::kClass) return pooled(name, kClass);
  if (holds == Holds::kMethod) return pooled(name, kMethod);
  if (holds == Holds::kText) return pooled(name, kString);
  if (holds == Holds::kCount) return {name, kInt};
  if (holds == Holds::kTime) return {name, kLong, Form::kInstant};
  if (holds == Holds::kTimeSpan || holds == Holds::kNoTimeout) return {name, kLong, Form::kTicks};
  if (holds == Holds::kWeight && unit == "ns") return {name, kLong, Form::kTicks};
  const bool bytes = holds == Holds::kSize || (holds == Holds::kWeight && unit == "bytes");
  return {name, kLong, bytes ? Form::kBytes : Form::kPlain};
}

std::vector<Field> declared_process_fields() {
  constexpr std::array<Field, 6> kByKind = {{{"", kString},
                                             {"", kInt},
                                             {"", kLong},
                                             {"", kLong, Form::kBytes},
                                             {"", kLong, Form::kEpochMillis},
                                             {"", kFloat}}};
  std::vector<Field> fields;
  for (const auto& [name, kind] : kProcessFields)
    fields.emplace_back(kByKind[static_cast<size_t>(kind)]).name = name;
  return fields;
}

// jfrconv reads the fields of samples by position, so it rejects a recording that has context fields.
void declare_samples(MetadataWriter& out, bool context_fields) {
  std::vector<Field> trace;
  for (const auto& [name, id] : kTraceFields) trace.push_back({name, kLong});
  for (const record::Event event : kEveryEvent) {
    const EventTraits& traits = traits_of(event);
    std::vector<Field> fields;
    if (event == record::Event::kProcess) fields = declared_process_fields();
    for (const JfrField& field : traits.jfr_fields) {
      if (!field.name.empty()) fields.push_back(declared(field, traits_of(traits.metric).unit));
      if (field.holds == JfrField::Holds::kContext && context_fields)
        fields.insert(fields.end(), trace.begin(), trace.end());
    }
    out.event(type_of(event), traits.jfr_name, traits.jfr_title, fields);
  }
  // `jfr view` finds this by the last part of its name. Other readers go by the whole name, so they do not
  // count these bytes a second time.
  out.event(kAllocationSum, "belay.ObjectAllocationSample", "",
            {pooled("eventThread", kThread),
             pooled("stackTrace", kStackTrace),
             pooled("objectClass", kClass),
             {"weight", kLong, Form::kBytes}});
  for (const auto& [id, name] :
       {std::pair(kLiveOutline, kLiveOutlineType), {kLeakOutline, kLeakOutlineType}}) {
    out.event(id, name, "",
              {pooled("eventThread", kThread),
               pooled("stackTrace", kStackTrace),
               pooled("objectClass", kClass),
               {"allocationSize", kLong, Form::kBytes},
               {"weight", kLong, Form::kBytes},
               {"samples", kInt}});
  }
  out.event(kFree, kFreeType, "free",
            {pooled("eventThread", kThread), pooled("stackTrace", kStackTrace), {"address", kLong}});
  // An event for each label, because `jfr print` fails on arrays.
  out.event(kLabel, "belay.Label", "", {pooled("key", kSymbol), pooled("value", kSymbol)});
  trace.push_back({"strand", kLong});
  out.event(kContext, "belay.Context", "", trace);
  out.event(kSeveral, kSeveralType, "", {{"samples", kLong}, {"weight", kLong}, {"timeSpan", kLong}});
}

void declare_recording(MetadataWriter& out) {
  out.event(kRecording, "belay.Recording", "",
            {{"pid", kLong}, {"jvm", kString}, {"service", kString}, {"profiler", kString}});
}

// async-profiler's reader takes the fields of a heap summary by position.
void declare_jvm_events(MetadataWriter& out) {
  const auto ticks = [](std::string_view name) { return Field{name, kLong, Form::kTicks}; };
  const auto bytes = [](std::string_view name) { return Field{name, kLong, Form::kBytes}; };
  out.wrapper(kGcWhen, "jdk.types.GCWhen", "when");
  out.value(kVirtualSpace, "jdk.types.VirtualSpace",
            {{"start", kLong},
             {"committedEnd", kLong},
             bytes("committedSize"),
             {"reservedEnd", kLong},
             bytes("reservedSize")});
  if (!out.beside_jdk()) {
    out.event(kHeapSummary, kHeapSummaryType, "Heap Summary",
              {{"gcId", kInt}, pooled("when", kGcWhen), {"heapSpace", kVirtualSpace}, bytes("heapUsed")});
    out.event(kGcPause, kGcPauseType, "GC Phase Pause",
              {ticks("duration"), {"gcId", kInt}, {"name", kString}});
  }
  const std::vector<Field> stops = {ticks("duration"), {"count", kLong}, ticks("stopped"), ticks("longest")};
  out.event(kGcPauses, kGcPausesType, "GC Pauses", stops);
  out.event(kSafepoints, kSafepointsType, "Safepoints", stops);
  out.event(kHeapUse, kHeapUseType, "Heap Use",
            {ticks("duration"), bytes("leastUsed"), bytes("mostUsed"), bytes("committed")});
}

void declare_descriptions(MetadataWriter& out) {
  out.event(kActiveSetting, "jdk.ActiveSetting", "Setting",
            {{"id", kLong}, {"name", kString}, {"value", kString}});
  declare_recording(out);
  out.event(kEngine, "belay.Engine", "",
            {{"event", kString}, {"engine", kString}, {"interval", kLong}, {"fallback", kString}});
  out.event(kQuality, "belay.Quality", "", {{"name", kString}, {"increase", kLong}});
  out.event(kNote, "belay.Note", "", {{"text", kString}, {"fault", kBoolean}});
}

}  // namespace

std::string ChunkHeader::bytes() const {
  constexpr uint32_t kVersion = 0x00020000;
  constexpr uint32_t kFinishedWithVarints = 1;
  std::string out = std::string(kMagic) + big_endian(kVersion);
  for (const uint64_t field :
       {size, last_checkpoint, metadata, start_wall_ns, duration_ns, start_ticks, ticks_per_second}) {
    out += big_endian(field);
  }
  return out + big_endian(kFinishedWithVarints);
}

void put_string(std::string& out, std::string_view text) {
  out += static_cast<char>(StringEncoding::kUtf8);
  put_varint(out, text.size());
  out += text;
}

std::string event_head(TypeId type, uint64_t field_bytes, uint64_t first_id) {
  std::string id;
  put_varint(id, first_id + static_cast<uint64_t>(type));
  // The size includes its own bytes.
  uint64_t size_bytes = 1;
  while ((size_bytes + id.size() + field_bytes) >> (7 * size_bytes) != 0) ++size_bytes;
  std::string head;
  put_varint(head, size_bytes + id.size() + field_bytes);
  return head + id;
}

void put_event(std::string& out, TypeId type, std::string_view fields) {
  out.append(event_head(type, fields.size())).append(fields);
}

std::string metadata_event(uint64_t id, bool context_fields, bool beside_jdk) {
  MetadataWriter out(beside_jdk ? kIdsBesideJdk : 0);
  declare_values(out);
  declare_samples(out, context_fields);
  declare_jvm_events(out);
  declare_descriptions(out);
  return out.finish(id);
}

std::string opening_metadata_event(uint64_t id) {
  MetadataWriter out;
  declare_values(out);
  declare_recording(out);
  return out.finish(id);
}

std::string empty_metadata_event() {
  MetadataWriter out;
  declare_values(out);  // Grafana's parser wants these in every chunk.
  out.value(kSpareRoom, kSpareRoomType);
  // Not an id that the JDK gives, such as zero: its chunk after this one would be read by these types.
  return out.finish(uint64_t{1} << 34);
}

}  // namespace belay::profile::jfr
