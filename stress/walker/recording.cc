#include "stress/walker/recording.h"

#include <fmt/format.h>

#include <cstring>

#include "agent/record/entries.h"

namespace belay::walker {
namespace {

template <typename T>
T take_from(std::string_view& bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

std::string describe_method(std::string_view bytes, uint32_t bytecode_index) {
  const auto entry = take_from<record::MethodEntry>(bytes);
  int line = -1;
  int best_start = -1;
  for (int i = 0; i < entry.line_count; ++i) {
    const auto start = take_from<record::LineStart>(bytes);
    if (start.bytecode_index <= static_cast<int32_t>(bytecode_index) && start.bytecode_index > best_start) {
      best_start = start.bytecode_index;
      line = start.line;
    }
  }
  return fmt::format("{}.{}:{}", bytes.substr(0, entry.class_size),
                     bytes.substr(entry.class_size, entry.name_size), line);
}

}  // namespace

Recording::Recording(const hotspot::Vm& vm)
    : modules_(*native::ModuleTable::scan()), generation_(make_generation()), capture_(epochs_, vm.layout()) {
  capture_.publish(&modules_);
  capture_.publish(generation_.get());
  std::thread([this] {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) drain();
  }).detach();
}

std::unique_ptr<capture::Generation> Recording::make_generation() {
  using capture::Generation;
  constexpr record::StoreShape kShape{16, 4 * Generation::kRingBytes, 16 << 20};
  return std::make_unique<Generation>(*mapper_.map(kShape.bytes()), 0, kShape, *mapper_.map(8 << 20),
                                      capture::Settings{});
}

void Recording::drain() {
  const std::lock_guard lock(mutex_);
  const Pin pin = epochs_.pin();
  for (size_t i = 0; i < generation_->store().shape().ring_count; ++i) {
    const record::Ring ring = generation_->store().ring(pin, i);
    const auto progress = ring.read(pin, ring.consumed(pin), [&](std::span<const std::byte> bytes) {
      record::SampleRecord sample;
      std::memcpy(&sample, bytes.data(), sizeof sample);
      const auto* frames = reinterpret_cast<const uint64_t*>(bytes.data() + sizeof sample);
      Stack stack{{frames, frames + sample.header.item_count}, 0};
      // A detail is kept only where it helps to explain a break.
      if (std::bit_cast<record::Frame>(stack.first.back()).kind() == record::FrameKind::kBreak) {
        stack.second = sample.detail;
      }
      ++stacks_[std::move(stack)];
      ++recorded_;
    });
    ring.consume(pin, progress.position);
  }
}

std::string Recording::take() {
  drain();
  const std::lock_guard lock(mutex_);
  const Pin pin = epochs_.pin();
  std::string text;
  std::map<uint64_t, std::string> described;
  for (const auto& [stack, count] : std::exchange(stacks_, {})) {
    text += fmt::format("{} {:016x} ", count, stack.second);
    for (const uint64_t bits : std::vector(stack.first.rbegin(), stack.first.rend())) {
      std::string& frame = described[bits];
      if (frame.empty()) frame = describe(pin, std::bit_cast<record::Frame>(bits));
      text += frame + ";";
    }
    text.back() = '\n';
  }
  return text + std::to_string(generation_->counters().attempted - recorded_);
}

std::string Recording::describe(const Pin& pin, record::Frame frame) const {
  constexpr std::array kKinds = {"interpreted", "c1", "c2", "inlined", "jni", "stub", "native"};
  if (frame.kind() == record::FrameKind::kBreak)
    return fmt::format("break:{}:0", record::kBreakNames[frame.position()]);
  const Dictionary& names = generation_->store().dictionary();
  std::string value(names.value_size(pin, frame.id()).value(), '\0');
  if (!names.read(pin, frame.id(), std::as_writable_bytes(std::span(value)))) std::abort();
  const char* kind = kKinds.at(static_cast<size_t>(frame.kind()));
  if (frame.is_java()) return fmt::format("{}:{}", kind, describe_method(value, frame.position()));
  if (frame.kind() == record::FrameKind::kStub) return fmt::format("{}:{}:0", kind, value);
  const std::string path = value.substr(sizeof(record::ModuleEntry));
  return fmt::format("{}:{}:{}", kind, path.substr(path.rfind('/') + 1), frame.position());
}

}  // namespace belay::walker
