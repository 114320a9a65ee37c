#include "agent/profile/readers/decoder.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/varint.h"
#include "agent/plumbing/words.h"
#include "agent/profile/symbols/names.h"
#include "agent/record/entries.h"

namespace belay::profile {
namespace {

using record::FrameKind;

constexpr uint32_t kMostCachedFrames = 1U << 16;
constexpr size_t kMostEntryBytes = size_t{1} << 20;
// The library runs from a copy in memory. All its frames get one name, and adjacent ones are merged.
constexpr std::string_view kOwnModule = "/memfd:libbelay";
constexpr std::string_view kOwnCode = "[belay]";
// By FrameKind.
constexpr std::array kJavaFrameTypes = {FrameType::kInterpreted, FrameType::kC1, FrameType::kCompiled,
                                        FrameType::kInlined, FrameType::kCompiled};

ByteCursor cursor_over(std::span<const std::byte> bytes) {
  return ByteCursor({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

// Zeros if the bytes run out.
template <typename T>
T take(ByteCursor& in) {
  T value{};
  if (const std::string_view bytes = in.take(sizeof value); in.ok())
    std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

bool is_own_code(const Profile& profile, FrameId id) {
  return profile.strings()[profile.function_in(id).name] == kOwnCode;
}

// Without the frames of sources/trace/BelayProbe.java.
StackId below_probe(const Profile& profile, StackId stack) {
  for (; stack != 0; stack = profile.stacks()[stack].caller) {
    const std::string_view owner =
        profile.strings()[profile.function_in(profile.stacks()[stack].frame).owner];
    if (owner != "BelayProbeSink" && owner != "java/lang/BelayProbe") break;
  }
  return stack;
}

// See Sample::span. A sample that stands for several unmounted threads weighs more than the time it covers.
uint64_t detail_of(const record::SampleRecord& raw) {
  const MetricTraits& metric = traits_of(metric_of(raw.event));
  if (raw.event == record::Event::kTrace) return raw.count > 1 ? raw.weight / raw.count : 0;  // See Latency.
  if (!metric.lasts) return raw.detail;
  if (raw.thread != record::kUnmountedThreads) return 0;
  const uint64_t covered = metric.is_timer() ? raw.detail : raw.weight / raw.count;
  return covered < raw.weight ? covered : 0;
}

uint32_t take_line(ByteCursor& in, size_t line_count, uint32_t bytecode_index) {
  record::LineStart best{};
  for (size_t i = 0; i < line_count; ++i) {
    const auto start = take<record::LineStart>(in);
    if (start.bytecode_index <= bytecode_index && start.bytecode_index >= best.bytecode_index) best = start;
  }
  return bytecode_index == record::kNoBytecodeIndex ? 0 : best.line;
}

}  // namespace

std::optional<record::SampleRecord> sample_in(std::span<const std::byte> bytes) {
  ByteCursor in = cursor_over(bytes);
  const auto raw = take<record::SampleRecord>(in);
  const bool in_context = raw.header.type == record::RecordType::kSampleInContext;
  if (!in_context && raw.header.type != record::RecordType::kSample) return std::nullopt;
  in.take((in_context ? sizeof(record::SampleContext) : 0) + (raw.header.item_count * sizeof(record::Frame)));
  const bool whole = in.ok() && raw.count != 0 && static_cast<size_t>(raw.event) < kEvents.size() &&
                     raw.state <= record::ThreadState::kSleeping;
  return whole ? std::optional(raw) : std::nullopt;
}

Decoded Decoder::decode(const Pin& pin, std::span<const std::byte> bytes, bool keep) {
  if (std::optional<record::SampleRecord> raw = sample_in(bytes)) {
    if (reweigher_ != nullptr && !reweigher_->takes(*raw)) return {};
    if (raw->event == record::Event::kTrace) {
      // Its class tells only which sessions it is for.
      const Dictionary::Id method = std::exchange(raw->class_id, 0);
      if (reweigher_ != nullptr && !reweigher_->takes_call(*raw, method_key(pin, method))) return {};
    }
    return decode_sample(pin, *raw, bytes.subspan(sizeof *raw), keep);
  }
  ByteCursor in = cursor_over(bytes);
  if (take<record::RecordHeader>(in).type != record::RecordType::kThread) return {.lost = 1};
  in = cursor_over(bytes);
  const auto thread = take<record::ThreadRecord>(in);
  const std::string_view name = in.take(thread.header.item_count);
  if (in.ok()) profile_.name_thread(thread.thread, thread.java_id, name, thread.just_started != 0);
  return {};
}

Decoded Decoder::decode_sample(const Pin& pin, record::SampleRecord raw, std::span<const std::byte> bytes,
                               bool keep) {
  ByteCursor in = cursor_over(bytes);
  const auto context = raw.header.type == record::RecordType::kSampleInContext
                           ? take<record::SampleContext>(in)
                           : record::SampleContext{};
  const std::string_view frames = in.take(raw.header.item_count * sizeof(record::Frame));
  Sample sample{.event = raw.event,
                .state = raw.state,
                .thread = profile_.thread_with(raw.thread),
                .class_name = traits_of(metric_of(raw.event)).has_classes() ? class_of(pin, raw.class_id)
                                                                            : text_of(pin, raw.class_id),
                .time = raw.time,
                .count = raw.count,
                .weight = raw.weight,
                .detail = detail_of(raw),
                .labels = text_of(pin, context.labels_id),
                .trace = {context.span_id, context.span_name, context.context_id, context.trace_high,
                          context.trace_low},
                .strand = context.strand == 0 ? 0 : ((context.strand - 1 + strand_offset_) % UINT32_MAX) + 1};
  const Path::Step leaf = follow(pin, frames, paths_[raw.thread % paths_.size()]);
  sample.stack = raw.event == record::Event::kTrace ? below_probe(profile_, leaf.stack) : leaf.stack;

  if (keep) profile_.add(sample);
  auto& broken = profile_.quality().broken;
  if (leaf.first_break < broken.size()) broken[leaf.first_break] += raw.count;
  return {.sample = sample, .first_break = leaf.first_break};
}

Decoder::Path::Step Decoder::follow(const Pin& pin, std::string_view frames, Path& path) {
  const size_t depth = frames.size() / sizeof(record::Frame);
  const auto from_root = [&](size_t index) {
    record::Frame frame;
    std::memcpy(&frame, frames.data() + ((depth - 1 - index) * sizeof frame), sizeof frame);
    return frame;
  };
  size_t shared = 0;
  for (const size_t most = std::min(depth, path.frames.size());
       shared < most && path.frames[shared] == from_root(shared);)
    ++shared;
  path.frames.resize(shared);
  path.steps.resize(shared);

  Path::Step step = shared == 0 ? Path::Step{} : path.steps.back();
  for (size_t index = shared; index < depth; ++index) {
    const record::Frame frame = from_root(index);
    if (frame.kind() == FrameKind::kBreak && step.first_break == Decoded::kWhole)
      step.first_break = frame.position();
    const FrameId id = frame_of(pin, frame);
    if (std::exchange(step.frame, id) != id || !is_own_code(profile_, id))
      step.stack = profile_.intern(StackNode{step.stack, id});
    path.frames.push_back(frame);
    path.steps.push_back(step);
  }
  return step;
}

FrameId Decoder::frame_of(const Pin& pin, record::Frame frame) {
  if (const FrameId* known = frames_.find(frame.bits()); known != nullptr && *known != 0) return *known;
  const std::optional<Frame> resolved = resolve(pin, frame);
  const FrameId id = profile_.intern(resolved ? *resolved : plain_frame(Origin::kProblem, "unknown"));
  if (frames_.size() == kMostCachedFrames) frames_ = {};
  frames_[frame.bits()] = id;
  return id;
}

std::optional<Frame> Decoder::resolve(const Pin& pin, record::Frame frame) {
  if (frame.is_java()) return java_frame(pin, frame);
  switch (frame.kind()) {
    case FrameKind::kStub:
      if (const auto name = entry(pin, frame.id())) return plain_frame(Origin::kStub, *name);
      return std::nullopt;
    case FrameKind::kNative:
      return native_frame(pin, frame);
    case FrameKind::kKernel:
      return plain_frame(Origin::kKernel,
                         symbols_.kernel_function_at(frame.kernel_pc()).value_or("[kernel]"));
    case FrameKind::kBreak:
      if (frame.position() >= record::kBreakNames.size()) return std::nullopt;
      return plain_frame(Origin::kProblem, record::kBreakNames[frame.position()]);
    case FrameKind::kNoStack:
      if (frame.position() >= record::kNoStackNames.size()) return std::nullopt;
      return plain_frame(Origin::kProblem, record::kNoStackNames[frame.position()]);
    default:
      return std::nullopt;
  }
}

std::optional<Frame> Decoder::java_frame(const Pin& pin, record::Frame frame) {
  const std::optional<std::string> bytes = entry(pin, frame.id());
  if (!bytes) return std::nullopt;
  ByteCursor in(*bytes);
  const auto method = take<record::MethodEntry>(in);
  const uint32_t line = take_line(in, method.line_count, frame.position());
  const std::string_view owner = in.take(method.class_size);
  const std::string_view name = in.take(method.name_size);
  const std::string_view signature = in.take(method.signature_size);
  const std::string_view source = in.take(method.source_file_size);
  if (!in.ok()) return std::nullopt;
  const Function function{.owner = profile_.intern(stored_class_name(owner)),
                          .name = profile_.intern(name),
                          .signature = profile_.intern(signature),
                          .source = profile_.intern(source),
                          .modifiers = method.access_flags};
  return Frame{.function = profile_.intern(function),
               .line = line,
               .bytecode_index = frame.position() == record::kNoBytecodeIndex ? 0 : frame.position(),
               .type = kJavaFrameTypes[static_cast<size_t>(frame.kind())]};
}

std::optional<Frame> Decoder::native_frame(const Pin& pin, record::Frame frame) {
  const std::optional<std::string> bytes = entry(pin, frame.id());
  if (!bytes) return std::nullopt;
  ByteCursor in(*bytes);
  const auto loaded = take<record::ModuleEntry>(in);
  if (!in.ok() || loaded.build_id_size > loaded.build_id.size()) return std::nullopt;
  Module module{.path = std::string(in.take(in.remaining())),
                .load_bias = loaded.load_bias,
                .header = loaded.header,
                .inode = loaded.inode,
                .build_id = {loaded.build_id.begin(), loaded.build_id.begin() + loaded.build_id_size}};
  if (module.build_id.empty())
    std::memcpy(static_cast<void*>(&module.head), loaded.build_id.data(), sizeof module.head);
  if (module.path.starts_with(kOwnModule)) return plain_frame(Origin::kStub, kOwnCode);
  const std::string library = base_name(symbols_.path_of(module));
  const std::optional<std::string> symbol = symbols_.function_at(module, frame.position());
  const NativeName name =
      symbol ? demangle(*symbol) : NativeName{formatted("{}+0x{:x}", library, frame.position())};
  const Function function{.owner = profile_.intern(library),
                          .name = profile_.intern(name.name),
                          .signature = profile_.intern(name.parameters),
                          .origin = Origin::kNative};
  return Frame{.function = profile_.intern(function),
               .type = name.is_cpp ? FrameType::kCpp : FrameType::kNative};
}

Frame Decoder::plain_frame(Origin origin, std::string_view name) {
  return {.function = profile_.intern(Function{.name = profile_.intern(name), .origin = origin}),
          .type = origin == Origin::kKernel ? FrameType::kKernel : FrameType::kNative};
}

const std::string& Decoder::method_key(const Pin& pin, Dictionary::Id id) {
  if (id != last_method_.first) last_method_ = {id, id == 0 ? "" : entry(pin, id).value_or("")};
  return last_method_.second;
}

StringId Decoder::class_of(const Pin& pin, Dictionary::Id id) {
  if (id == 0) return 0;
  if (const StringId* known = classes_.find(id)) return *known;
  const StringId name = profile_.intern(stored_class_name(entry(pin, id).value_or("unknown")));
  if (classes_.size() == kMostCachedFrames) classes_ = {};
  classes_[id] = name;
  return name;
}

StringId Decoder::text_of(const Pin& pin, Dictionary::Id id) {
  return id == 0 ? 0 : profile_.intern(entry(pin, id).value_or(""));
}

std::optional<std::string> Decoder::entry(const Pin& pin, Dictionary::Id id) const {
  const std::optional<size_t> size = dictionary_.value_size(pin, id);
  if (!size || *size > kMostEntryBytes) return std::nullopt;
  std::string bytes(*size, '\0');
  if (!dictionary_.read(pin, id, std::as_writable_bytes(std::span(bytes)))) return std::nullopt;
  return bytes;
}

}  // namespace belay::profile
