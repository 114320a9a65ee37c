#include "agent/wire/codec.h"

#include <bit>
#include <type_traits>

#include "agent/plumbing/varint.h"

namespace belay::wire {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are in memory");

template <typename T, typename Wanted>
concept Is = std::is_same_v<std::remove_const_t<T>, Wanted>;

// Each layout is stated once, for writing and for reading.
void fields(auto& io, Is<Item> auto& m) { io.all(m.key, m.value); }
void fields(auto& io, Is<FileId> auto& m) { io.all(m.device, m.inode); }
void fields(auto& io, Is<Hello> auto& m) { io.all(m.protocol, m.build); }
void fields(auto& io, Is<Command> auto& m) { io.all(m.items, m.user, m.pid, m.lease, m.destination); }
void fields(auto& io, Is<Output> auto& m) { io.all(m.bytes); }
void fields(auto& io, Is<Log> auto& m) { io.all(m.level, m.text); }
void fields(auto& io, Is<Done> auto& m) { io.all(m.status, m.text, m.streamed); }
void fields(auto& io, Is<Ended> auto& m) { io.all(m.by); }
void fields(auto& io, Is<perf::Opening> auto& m) {
  io.all(m.what, m.thread, m.period, m.address, m.with_kernel, m.by_trap);
}
void fields(auto& io, Is<Grant> auto& m) { io.all(m.error); }

class Writer {
 public:
  void all(const auto&... values) { (put(values), ...); }
  std::string finish() { return std::move(bytes_); }

 private:
  template <typename T>
  void put(const T& value) {
    if constexpr (std::is_class_v<T>) {
      fields(*this, value);
    } else {
      bytes_ += bytes_of(value);
    }
  }
  void put(std::chrono::milliseconds time) { put(int64_t{time.count()}); }
  void put(const std::string& text) {
    put(static_cast<uint32_t>(text.size()));
    bytes_ += text;
  }
  template <typename T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  void put(const std::vector<Item>& items) {
    put(static_cast<uint32_t>(items.size()));
    for (const Item& item : items) put(item);
  }

  std::string bytes_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : in_(bytes) {}

  void all(auto&... values) { (get(values), ...); }
  bool read_exactly() const { return in_.ok() && in_.remaining() == 0; }

 private:
  template <typename T>
  T at_most(T most) {
    T value{};
    get(value);
    if (value > most) in_.fail();
    return in_.ok() ? value : T{};
  }

  template <typename T>
  void get(T& value) {
    if constexpr (std::is_class_v<T>) {
      fields(*this, value);
    } else {
      in_.take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    }
  }
  void get(bool& value) { value = at_most<uint8_t>(1) == 1; }
  void get(LogLevel& level) { level = static_cast<LogLevel>(at_most(static_cast<uint8_t>(LogLevel::kNone))); }
  // The bound keeps a lease, in nanoseconds, safe to add to a clock reading.
  void get(std::chrono::milliseconds& time) {
    time = std::chrono::milliseconds(at_most(uint64_t{5'000'000'000'000}));
  }
  void get(std::string& text) { text = in_.take(at_most(uint32_t{kMaxPayload})); }
  template <typename T>
  void get(std::optional<T>& value) {
    if (at_most<uint8_t>(1) == 1) get(value.emplace());
  }
  void get(std::vector<Item>& items) {
    for (uint32_t left = at_most(uint32_t{kMaxPayload}); left > 0 && in_.ok(); --left)
      get(items.emplace_back());
  }

  ByteCursor in_;
};

template <size_t kIndex = 0>
std::optional<Message> decode_as(uint8_t type, std::string_view payload) {
  if constexpr (kIndex == std::variant_size_v<Message>) {
    return std::nullopt;
  } else {
    if (type != kIndex) return decode_as<kIndex + 1>(type, payload);
    std::variant_alternative_t<kIndex, Message> message;
    Reader reader(payload);
    reader.all(message);
    if (!reader.read_exactly()) return std::nullopt;
    return Message(std::move(message));
  }
}

}  // namespace

std::string encode(const Message& message) {
  Writer writer;
  std::visit([&](const auto& alternative) { writer.all(alternative); }, message);
  return writer.finish();
}

std::optional<Message> decode(uint8_t type, std::string_view payload) { return decode_as(type, payload); }

}  // namespace belay::wire
